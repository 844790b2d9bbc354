"""The engine for the Z-machine versions that our loop does not run: Jericho, under a timer."""

import ctypes
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from jericho import FrotzEnv, UnsupportedGameWarning

from loga_pl.envs.frotz.engine import Engine
from loga_pl.envs.frotz.moment import RAM, Moment, from_state, to_state
from loga_pl.errors import UserError
from loga_pl.games.catalog import Story, bundled
from loga_pl.games.commands import encode
from loga_pl.games.zmachine import Status

HANG_SECONDS = 10.0
_READ, _VARIABLE = 0xE4, 2  # an opcode, and a kind of operand


class StockEngine(Engine):
    def __init__(self, story: Story) -> None:
        # Jericho's constructor runs an opening before there is a library to halt.
        with warnings.catch_warnings(action="ignore", category=UnsupportedGameWarning):
            self._env = FrotzEnv(str(next(iter(bundled().values()))))
        super().__init__(story, self._env.frotz_lib)
        self._halted = ctypes.c_int.in_dll(self.library, "emulator_halted")
        self._blank = bytes(RAM + story.file.memory_bytes)
        self.start(1)

    def start(self, seed: int) -> Moment:
        data = self.story.file.data
        self.library.shutdown()
        with self._timer():
            self.library.setup(bytes(self.story.path), seed, data, len(data))
        if self._halted.value:
            raise UserError(f"{self.story.path} hangs or halts before its first prompt.")
        return self._moment()

    def play(self, moment: Moment, command: str, trial: bool = False) -> Moment:
        if self.fit(moment, command) != command:
            raise UserError(f"The command {command!r} is too long for {self.story.name}.")
        self.show(moment)
        with self._timer():
            self.library.step(encode(command) + b"\n")
        return moment.halt() if self._halted.value else self._moment()

    def fit(self, moment: Moment, command: str) -> str:
        """Frotz would write past the story's buffer, which is its `read`'s first operand."""
        file = self.story.file
        ram, stack, pc, sp, fp, _, opcode, *_ = to_state(moment, file.data)
        if opcode != _READ:
            return command
        kind, byte, words = file.data[pc] >> 6, file.data[pc + 1], stack.view(np.uint16)
        buffer = byte if kind else file.word(pc + 1)
        if kind == _VARIABLE and byte < 16:
            buffer = int(words.take(fp - byte if byte else sp, mode="clip"))
        elif kind == _VARIABLE:
            buffer = int.from_bytes(ram[file.globals_address + 2 * (byte - 16) :][:2].tobytes())
        size, typed = ram[buffer:][:2].tobytes().ljust(2, b"\0")
        return command[: max(0, size - (typed if file.version >= 5 else 1))]

    def show(self, moment: Moment) -> ctypes.CDLL:
        self._halted.value = 0
        self._env.set_state(to_state(moment, self.story.file.data))
        return self.library

    def judge(self, moment: Moment) -> Moment:
        self.show(moment)
        return self._moment()

    def check(self, moment: Moment) -> None:
        """Only our own loop knows what a sound stack looks like."""

    def _moment(self) -> Moment:
        env = self._env
        snapshot, text, *_ = from_state(env.get_state(), self._blank)[0]
        won, lost = env.victory(), env.game_over()
        status = Status.ENDED if won or lost else Status.WAITING
        return Moment(snapshot, text, status, env.get_score(), env.get_moves(), won, lost)

    @contextmanager
    def _timer(self) -> Iterator[None]:
        timer = threading.Timer(HANG_SECONDS, setattr, (self._halted, "value", 1))
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
