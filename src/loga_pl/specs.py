"""Between objects and specs, the `{class_path, init_args}` data that configs name them by."""

import dataclasses
import inspect
import os
import sys
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from copy import deepcopy
from enum import Enum
from functools import cache
from pkgutil import resolve_name
from typing import Any, TypeVar

import numpy as np
from jsonargparse import ArgumentError, ArgumentParser

from loga_pl.configurable import Configurable
from loga_pl.errors import UserError

T = TypeVar("T")
Spec = Mapping[str, Any]


def class_path(cls: Any) -> str:
    """The shortest dotted name that imports `cls`, as jsonargparse spells it."""
    parts = cls.__module__.split(".")
    modules = (".".join(parts[:n]) for n in range(1, len(parts)))
    exports = (m for m in modules if getattr(sys.modules.get(m), cls.__name__, None) is cls)
    return f"{next(exports, cls.__module__)}.{cls.__qualname__}"


def find_class(path: str, kind: type[T]) -> type[T]:
    try:
        found = resolve_name(path)
    except (ImportError, AttributeError, ValueError) as error:
        raise UserError(
            f"Cannot import {path}: {error}. Define it at the top level of a module on PYTHONPATH."
        ) from None
    if not (isinstance(found, type) and issubclass(found, kind)):
        raise UserError(f"{path} is not a subclass of {class_path(kind)}.")
    return found


def _parser(cls: type, skip: Collection[str] = ()) -> ArgumentParser:
    parser = ArgumentParser(exit_on_error=False)
    parser.add_class_arguments(
        cls, "args", skip=set(skip), instantiate=False, fail_untyped=False, sub_configs=False
    )
    return parser


@cache
def defaults(cls: Any) -> dict[str, Any]:
    """Each argument of the constructor with its default, those behind `**kwargs` included."""
    found: dict[str, Any] = _parser(cls).get_defaults(skip_validation=True).as_dict()
    return dict(found.get("args") or {})


def _positional_names(cls: type) -> Iterator[str]:
    """In order, following `*args` into the parent's constructor."""
    for parent in cls.__mro__:
        if "__init__" in vars(parent):
            _, *own = inspect.signature(vars(parent)["__init__"]).parameters.values()
            yield from (each.name for each in own if each.kind < each.VAR_POSITIONAL)
            if all(each.kind != each.VAR_POSITIONAL for each in own):
                return


def arguments_of(part: Configurable) -> dict[str, Any]:
    """What `part` was built with, defaults included, as plain data."""
    cls: Any = type(part)
    args, kwargs = part._arguments
    named = dict(zip(_positional_names(cls), args, strict=False))
    return dict(describe({**defaults(cls), **named, **kwargs}))


def describe(value: Any) -> Any:
    """`value` as a config would give it. What no config could give becomes its type's name."""
    if isinstance(value, Configurable):
        return {"class_path": class_path(type(value)), "init_args": arguments_of(value)}
    if isinstance(value, Enum):
        return value.name
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, bool | int | float | str | None):
        return value
    if isinstance(value, Mapping):
        return {key: describe(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [describe(item) for item in value]
    if inspect.isclass(value) or inspect.isroutine(value):
        return class_path(value)
    if dataclasses.is_dataclass(value):
        return {f.name: describe(getattr(value, f.name)) for f in dataclasses.fields(value)}
    return f"<{class_path(type(value))}>"


@contextmanager
def as_user_error(*kinds: type[Exception]) -> Iterator[None]:
    """Constructors refuse bad settings, and jsonargparse wraps that in lines of its own."""
    caught: tuple[type[Exception], ...] = (ValueError, ArgumentError, *kinds)
    try:
        yield
    except caught as error:
        cause: BaseException | None = error
        while cause is not None and not isinstance(cause, UserError):
            cause = cause.__cause__
        raise UserError(str(cause or error)) from None


def construct(cls: type[T], settings: Mapping[str, Any], **objects: Any) -> T:
    """`cls` from plain settings, and from `objects`, which are passed as they are.

    A spec among the settings is built only if its class is of the type that its argument takes.
    """
    parser = _parser(cls, skip=objects)
    plain = {name: deepcopy(value) for name, value in settings.items() if name not in objects}
    with as_user_error():
        built = parser.instantiate(parser.parse_object({"args": plain} if plain else {}))
    return cls(**vars(built.args) if "args" in built else {}, **objects)


def build(kind: type[T], spec: Spec, **objects: Any) -> T:
    """The object that a spec names, which must be of `kind`."""
    return construct(find_class(spec["class_path"], kind), spec.get("init_args", {}), **objects)
