"""A text space that works in Gymnasium's asynchronous vector environment.

That environment reads its shared memory once, and expects a live view. For `Text` it gets a copy,
so every observation would be the blank that was there at the start.
"""

from collections.abc import Sequence
from typing import Any

from gymnasium.spaces import Text
from gymnasium.vector.utils import read_from_shared_memory


class GameText(Text):
    """Anything that the emulator can print in one turn."""

    def __init__(self) -> None:
        printable = bytes([10, *range(32, 127), *range(160, 256)]).decode("latin-1")
        super().__init__(8192, min_length=0, charset=printable)


@read_from_shared_memory.register(GameText)
class _SharedTexts(Sequence[str]):
    def __init__(self, space: GameText, shared_memory: Any, n: int = 1) -> None:
        self._space, self._memory, self._count = space, shared_memory, n

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: Any) -> Any:
        return self.__deepcopy__({})[index]

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        return read_from_shared_memory.dispatch(Text)(self._space, self._memory, self._count)
