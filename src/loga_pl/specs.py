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

from loga_pl.config_files import flatten
from loga_pl.configurable import Configurable
from loga_pl.errors import UserError

T = TypeVar("T")
Spec = Mapping[str, Any]
NOT_SAVED = "not saved: "
ADVICE = (
    "give it to load_from_checkpoint again, or make it plain data, or give it a type hint that "
    "says how to rebuild it."
)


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
    arguments = {**defaults(cls), **named, **kwargs}
    return {name: describe(value, _is_typed(cls, name)) for name, value in arguments.items()}


def _is_typed(cls: type, name: str) -> bool:
    constructors = (vars(each)["__init__"] for each in cls.__mro__ if "__init__" in vars(each))
    found = (inspect.signature(each).parameters.get(name) for each in constructors)
    return next((each.annotation is not each.empty for each in found if each), False)


def describe(value: Any, typed: bool = True) -> Any:
    """`value` as a config would give it, or else a note of what it was.

    Without a type hint, nothing could turn a name or a dict back into what it stands for.
    """
    if isinstance(value, Configurable):
        return {"class_path": class_path(type(value)), "init_args": arguments_of(value)}
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, bool | int | float | str | None) and not isinstance(value, Enum):
        return value
    if isinstance(value, Mapping):
        return {key: describe(item, typed) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [describe(item, typed) for item in value]
    if typed and isinstance(value, Enum):
        return value.name
    if typed and isinstance(value, os.PathLike):
        return os.fspath(value)
    if typed and (inspect.isclass(value) or inspect.isroutine(value)):
        path = class_path(value)
        return NOT_SAVED + path if "<" in path else path  # a lambda, or one inside a function
    if typed and dataclasses.is_dataclass(value):
        return {f.name: describe(getattr(value, f.name)) for f in dataclasses.fields(value)}
    return NOT_SAVED + class_path(type(value))


def not_saved(settings: Mapping[str, Any]) -> list[str]:
    """The names of the settings that `describe` could only make a note of."""
    return [name for name, value in flatten(settings).items() if NOT_SAVED in str(value)]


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
    if lost := not_saved(plain):
        raise UserError(f"{cls.__name__}'s {lost[0]} could not be saved: {ADVICE}")
    with as_user_error():
        built = parser.instantiate(parser.parse_object({"args": plain} if plain else {}))
    return cls(**vars(built.args) if "args" in built else {}, **objects)


def build(kind: type[T], spec: Spec, **objects: Any) -> T:
    """The object that a spec names, which must be of `kind`."""
    return construct(find_class(spec["class_path"], kind), spec.get("init_args", {}), **objects)
