"""The format of saved environments and finders: JSON and raw bytes, so loading runs no code."""

import json
import zlib
from typing import Any

from loga_pl.errors import UserError

VERSION = 1


def pack(kind: str, fields: dict[str, Any], raw: bytes | memoryview) -> bytes:
    header = json.dumps({"kind": kind, "version": VERSION, **fields}).encode()
    packer = zlib.compressobj(level=1)
    return packer.compress(header + b"\n") + packer.compress(raw) + packer.flush()


def unpack(kind: str, data: bytes) -> tuple[dict[str, Any], memoryview]:
    try:
        plain = zlib.decompress(data)
        end = plain.index(b"\n")
        fields = json.loads(plain[:end])
    except (zlib.error, ValueError) as error:
        raise UserError(f"The saved {kind} is damaged: {error}") from error
    if fields["kind"] != kind:
        raise UserError(f"Expected a saved {kind}, but this is a saved {fields['kind']}.")
    if fields["version"] > VERSION:
        raise UserError(f"The saved {kind} is from a newer loga-pl. Upgrade to load it.")
    return fields, memoryview(plain)[end + 1 :]
