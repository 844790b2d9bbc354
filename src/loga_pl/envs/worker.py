"""Run an actor or a scout, here or in a process of its own, behind the same `ask` and `answer`."""

import os
import signal
import subprocess
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from typing import Any

import cloudpickle

from loga_pl.errors import UserError
from loga_pl.processes import STOP_SIGNALS


class ActorLostError(Exception):
    """The actor's process has died."""


class LocalActor:
    def __init__(self, build: Callable[[], Any]) -> None:
        self._actor = build()

    def ask(self, method: str, *arguments: Any) -> None:
        self._answer = getattr(self._actor, method)(*arguments)

    def answer(self) -> Any:
        return self._answer

    def close(self) -> None:
        pass


def _serve(connection: Connection) -> None:
    """Leaves when the pipe closes, however the learner ends."""
    with suppress(EOFError, ConnectionError):
        build = connection.recv()
        actor = None
        while True:
            method, arguments = connection.recv()
            try:
                actor = actor or build()
                answer = getattr(actor, method)(*arguments)
            except UserError as error:
                answer = UserError(str(error))
            except Exception:
                answer = RuntimeError(f"An actor failed:\n{traceback.format_exc()}")
            connection.send(answer)


class RemoteActor:
    """A new interpreter, and not one of `multiprocessing`'s.

    A fork would copy torch and its threads, and a spawn would run the user's script again.
    """

    def __init__(self, build: Callable[[], Any]) -> None:
        pickled = cloudpickle.dumps(build)  # it carries a class that the script itself defines
        self._connection, theirs = Pipe()
        # Terminals and Slurm signal every process of a job, and the learner still needs this one
        # to save. So it is born with those signals blocked.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
        try:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                env={**os.environ, "PYTHONPATH": os.pathsep.join(map(str, sys.path))},
            )
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
            theirs.close()
        with suppress(ConnectionError):  # `answer` reports it
            self._connection.send_bytes(pickled)

    def ask(self, method: str, *arguments: Any) -> None:
        with suppress(ConnectionError):
            self._connection.send((method, arguments))

    def answer(self) -> Any:
        try:
            answer = self._connection.recv()
        except (EOFError, OSError) as error:
            raise ActorLostError from error
        if isinstance(answer, RuntimeError | UserError):
            raise answer
        return answer

    def close(self) -> None:
        self._connection.close()
        self.process.kill()
        self.process.wait()


if __name__ == "__main__":
    os.nice(5)  # so that it plays mostly in the gaps between the learner's kernels
    _serve(Connection(int(sys.argv[1])))
