"""The format of saved environments and finders: JSON and raw bytes, so loading runs no code."""

import json
import zlib
from typing import Any

from loga_pl.errors import UserError

VERSION = 1
# Once decompressed. A full finder has 384 MiB of memory, and its answers beside that.
MAX_BYTES = {"episode": 2**28, "finder": 2**30}

_COUNT = range(2**63)
_GENERATOR = {
    "bit_generator": "PCG64",
    "state": {"state": range(2**128), "inc": range(2**128)},
    "has_uint32": range(2),
    "uinteger": range(2**32),
}
# What the header of each kind must hold, as `_fits` reads it.
_FIELDS: dict[str, dict[str, Any]] = {
    "episode": {
        "story": str,
        "scene": (None, [str, int]),
        "steps": _COUNT,
        "over": bool,
        "generator": (None, [(None, int), _GENERATOR]),
        "graph": dict,
        "state_hash": object,
    },
    "finder": {
        "layout": int,
        "stats": {"calls": _COUNT, "hits": _COUNT, "faults": _COUNT},
        "answers": list,
    },
}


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
    if not _fits(fields, {"kind": str, "version": int}):
        raise damaged(kind, "its header gives no kind and version")
    if fields["kind"] != kind:
        raise UserError(f"Expected a saved {kind}, but this is a saved {fields['kind']}.")
    if fields["version"] > VERSION:
        raise UserError(f"The saved {kind} is from a newer loga-pl. Upgrade to load it.")
    for name, shape in _FIELDS[kind].items():
        if name not in fields or not _fits(fields[name], shape):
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


def _fits(value: Any, shape: Any) -> bool:
    """A shape is a type, a range, a constant, a dict or list of shapes, or a tuple of choices."""
    match shape:
        case type():
            return isinstance(value, shape)
        case range():
            return type(value) is int and value in shape
        case dict():
            return type(value) is dict and all(
                name in value and _fits(value[name], part) for name, part in shape.items()
            )
        case list():
            same_length = type(value) is list and len(value) == len(shape)
            return same_length and all(map(_fits, value, shape))
        case tuple():
            return any(_fits(value, choice) for choice in shape)
    return bool(value == shape)
