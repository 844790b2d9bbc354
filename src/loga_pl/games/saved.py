"""The format of saved environments and finders: JSON and raw bytes, so loading runs no code."""

import json
import zlib
from collections.abc import Callable
from typing import Any

from loga_pl.errors import UserError

VERSION = 1
# Once decompressed. A full finder has 256 MiB of memory.
MAX_BYTES = {"episode": 2**28, "finder": 2**30}


def pack(kind: str, fields: dict[str, Any], raw: bytes | memoryview) -> bytes:
    header = json.dumps({"kind": kind, "version": VERSION, **fields}).encode()
    packer = zlib.compressobj(level=1)
    return packer.compress(header + b"\n") + packer.compress(raw) + packer.flush()


def unpack(kind: str, data: bytes) -> tuple[dict[str, Any], memoryview]:
    """The header's fields, each of the right type, and the raw bytes, which are unchecked."""
    plain = _decompress(kind, data)
    try:
        end = plain.index(b"\n")
        fields = json.loads(plain[:end])
    except (ValueError, RecursionError) as error:
        raise damaged(kind, "its header is not a line of JSON") from error
    if type(fields) is not dict or "kind" not in fields or not _is_whole(fields.get("version")):
        raise damaged(kind, "its header gives no kind and version")
    if fields["kind"] != kind:
        raise UserError(f"Expected a saved {kind}, but this is a saved {fields['kind']}.")
    if fields["version"] > VERSION:
        raise UserError(f"The saved {kind} is from a newer loga-pl. Upgrade to load it.")
    for name, check in _FIELDS[kind].items():
        try:
            is_sound = check(fields[name])
        except (KeyError, TypeError, ValueError):
            is_sound = False
        if not is_sound:
            raise damaged(kind, f"its field {name!r} is missing or malformed")
    return fields, memoryview(plain)[end + 1 :]


def damaged(kind: str, cause: str) -> UserError:
    return UserError(f"The saved {kind} is damaged: {cause}.")


def _decompress(kind: str, data: bytes) -> bytes:
    unpacker, limit = zlib.decompressobj(), MAX_BYTES[kind]
    try:
        plain = unpacker.decompress(data, limit + 1)
    except (zlib.error, TypeError) as error:
        raise damaged(kind, str(error)) from error
    if len(plain) > limit:
        raise damaged(kind, f"it expands to over {limit >> 20:,} MiB")
    if not unpacker.eof:
        raise damaged(kind, "it is cut short")
    return plain


def _is_whole(value: Any, bits: int = 63) -> bool:
    return type(value) is int and not value >> bits


def _is_scene(value: Any) -> bool:
    """A reply and a status."""
    return type(value) is list and [*map(type, value)] == [str, int]


def _is_generator(value: Any) -> bool:
    """A seed, and the state of NumPy's default generator."""
    seed, generator = value
    return (
        (seed is None or type(seed) is int)
        and generator["bit_generator"] == "PCG64"
        and _is_whole(generator["state"]["state"], 128)
        and _is_whole(generator["state"]["inc"], 128)
        and _is_whole(generator["has_uint32"], 1)
        and _is_whole(generator["uinteger"], 32)
    )


# What the header of each kind must hold. A check may also fail by raising.
_FIELDS: dict[str, dict[str, Callable[[Any], bool]]] = {
    "episode": {
        "story": lambda value: type(value) is str,
        "scene": lambda value: value is None or _is_scene(value),
        "steps": _is_whole,
        "over": lambda value: type(value) is bool,
        "generator": lambda value: value is None or _is_generator(value),
        "graph": lambda value: type(value) is dict,
        "state_hash": lambda _: True,  # Only the hash itself can tell.
    },
    "finder": {
        "layout": lambda value: type(value) is int,
        "stats": lambda value: all(_is_whole(value[name]) for name in ("calls", "hits", "faults")),
        "answers": lambda value: type(value) is list,
    },
}
