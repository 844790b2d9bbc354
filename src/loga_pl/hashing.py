"""The paper's h: an integer for a value, the same in every process and release."""

from hashlib import blake2b


def stable_hash(data: str | bytes) -> int:
    """A 63-bit hash, so that it fits a signed 64-bit tensor."""
    raw = data.encode() if isinstance(data, str) else data
    return int.from_bytes(blake2b(raw, digest_size=8).digest()) >> 1
