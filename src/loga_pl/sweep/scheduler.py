"""Run a list of jobs, several at once, and show how they are going."""

import signal
import time
from collections.abc import Sequence

from rich.console import Console
from rich.live import Live
from rich.text import Text

from loga_pl.processes import stop_signals
from loga_pl.sweep.jobs import LOG, Job, Launcher, Running

LINE_EVERY = 60  # seconds, where the output is a file and not a terminal


class Sweep:
    def __init__(self, jobs: Sequence[Job], launcher: Launcher) -> None:
        self._launcher, self._total = launcher, len(jobs)
        self._waiting = [job for job in jobs if not job.ended()]
        self._running: dict[int, tuple[Job, Running]] = {}
        self._finished, self._failed = self._total - len(self._waiting), 0
        self._signal = 0
        self._console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)

    def _status(self) -> Text:
        lines = [f"  {job.folder.name}  {job.last_line()}" for job, _ in self._running.values()]
        tally = f"{self._finished} of {self._total} runs finished, {self._failed} failed"
        return Text("\n".join([tally, *lines]), no_wrap=True, overflow="ellipsis")

    def _stop(self, number: int, frame: object) -> None:
        self._signal = number

    def _reap(self) -> None:
        for slot, (job, running) in list(self._running.items()):
            if (status := running.poll()) is None:
                continue
            del self._running[slot]
            if ended := job.ended():
                self._finished += 1
                early = "" if ended == "budget" else f" ({ended.replace('_', ' ')})"
                self._console.print(f"Finished {job.folder.name}{early}")
            elif not self._signal:
                self._failed += 1
                self._console.print(
                    f"FAILED {job.folder.name}, with status {status}: {job.last_line()}\n"
                    f"  See {job.folder / LOG}"
                )

    def _fill(self) -> None:
        for slot in range(self._launcher.slots):
            if self._waiting and slot not in self._running:
                job = self._waiting.pop(0)
                self._running[slot] = (job, self._launcher.start(job, slot))

    def _watch(self) -> None:
        printed = time.monotonic()
        with Live(console=self._console, transient=True, auto_refresh=False) as live:
            while (self._waiting or self._running) and not self._signal:
                self._fill()
                live.update(self._status(), refresh=True)
                if not self._console.is_terminal and time.monotonic() - printed > LINE_EVERY:
                    printed = time.monotonic()
                    self._console.print(self._status())
                time.sleep(0.25)
                self._reap()

    def run(self) -> int:
        """Returns the exit status: 0 if all runs have finished, 1 if any failed."""
        before = {number: signal.signal(number, self._stop) for number in stop_signals()}
        try:
            self._watch()
        finally:
            for _, running in self._running.values():
                running.terminate()
            while self._running:
                time.sleep(0.1)
                self._reap()
            for number, handler in before.items():
                signal.signal(number, handler)
        self._console.print(self._status())
        if self._signal:
            self._console.print("Stopped. The same command goes on from here.")
            return 128 + self._signal
        return int(self._failed > 0)
