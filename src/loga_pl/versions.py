"""Which code and libraries made a run."""

import json
import platform
from functools import cache
from hashlib import sha256
from importlib import metadata
from pathlib import Path

_SOURCES = (".py", ".c", ".h", ".csv")
# `configs` is in the package only once installed, and a run records its settings anyway.
_NO_PART_IN_A_RUN = ("analysis", "cli", "configs", "sweep")


@cache
def code_version() -> str:
    """A hash of the source that decides results. A commit misses edits, and a wheel has none."""
    root, digest = Path(__file__).parent, sha256()
    for file in sorted(root.rglob("*")):
        name = file.relative_to(root)
        if file.suffix in _SOURCES and name.parts[0] not in _NO_PART_IN_A_RUN:
            digest.update(f"{name}\0".encode() + file.read_bytes())
    return digest.hexdigest()[:10]


def library_versions() -> dict[str, str]:
    names = ("loga-pl", "torch", "pytorch-lightning", "jericho", "numpy")
    found = {"python": platform.python_version(), **{n: metadata.version(n) for n in names}}
    source = json.loads(metadata.distribution("loga-pl").read_text("direct_url.json") or "{}")
    if "vcs_info" in source:  # pip notes it when installing from a git URL
        found["commit"] = source["vcs_info"]["commit_id"]
    return found
