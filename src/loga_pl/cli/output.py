"""Standard streams whose loss does not end a run."""

import os
import sys
from collections.abc import Callable
from typing import Any, TextIO


class _Forgiving:
    """Once the terminal or the pipe is gone, what is written goes nowhere."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def _try(self, method: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return method(*arguments)
        except OSError:
            with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
                os.dup2(nowhere.fileno(), self._stream.fileno())
            return method(*arguments)

    def write(self, text: str) -> Any:
        return self._try(self._stream.write, text)

    def flush(self) -> None:
        self._try(self._stream.flush)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def outlive_the_terminal() -> None:
    sys.stdout, sys.stderr = (stream and _Forgiving(stream) for stream in (sys.stdout, sys.stderr))
