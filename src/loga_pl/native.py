"""Open the C libraries that `setup.py` builds."""

import ctypes
from importlib.util import find_spec


def load(module: str) -> ctypes.CDLL:
    """Open a library by its dotted name: `a/b.c` is built as `a._b`."""
    spec = find_spec(module)
    if spec is None:
        raise ImportError(f"{module} is not built. Install the package: pip install -e .")
    return ctypes.CDLL(spec.origin)
