"""Stock Jericho, as the finder's benchmarks and tests compare with it."""

import ctypes
import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

import jericho

from loga_pl.games.catalog import Story

HANG_SECONDS = 60


class Stock:
    def __init__(self, story: Story) -> None:
        self.env = jericho.FrotzEnv(str(story.path))

    def replay(self, commands: list[str]) -> None:
        self.env.reset()
        for command in commands:
            self.env.step(command)

    def effects(self, commands: list[str]) -> dict[tuple[int, ...], list[str]]:
        """The commands that Jericho finds valid here, grouped by the change each makes."""
        with self._guarded():
            return dict(self.env._filter_candidate_actions(commands, use_ctypes=True))

    def valid_actions(self) -> tuple[list[str], float] | None:
        """Jericho's answer and its CPU seconds, or None if it hung. Needs spaCy's English model."""
        with self._guarded() as hung:
            start = time.process_time()
            actions = self.env.get_valid_actions(use_parallel=False)
            seconds = time.process_time() - start
        return None if hung.is_set() else (actions, seconds)

    @contextmanager
    def _guarded(self) -> Iterator[threading.Event]:
        """Halts a command that hangs, and hides what Jericho prints when one halts."""
        hung = threading.Event()

        def halt() -> None:
            hung.set()
            ctypes.c_int.in_dll(self.env.frotz_lib, "emulator_halted").value = 1

        timer = threading.Timer(HANG_SECONDS, halt)
        sys.stdout.flush()
        stdout, nowhere = os.dup(1), os.open(os.devnull, os.O_WRONLY)
        os.dup2(nowhere, 1)
        timer.start()
        try:
            yield hung
        finally:
            timer.cancel()
            ctypes.CDLL(None).fflush(None)
            os.dup2(stdout, 1)
            os.close(stdout)
            os.close(nowhere)
