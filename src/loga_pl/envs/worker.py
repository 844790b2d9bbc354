"""Run an actor here or in a process of its own, behind the same `ask` and `answer`."""

import multiprocessing
import signal
import traceback
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

from loga_pl.envs.actor import Actor, Plan
from loga_pl.processes import STOP_SIGNALS


class ActorLostError(Exception):
    """The actor's process has died."""


class LocalActor:
    def __init__(self, plan: Plan) -> None:
        self._actor = Actor(plan)

    def ask(self, method: str, *arguments: Any) -> None:
        self._answer = getattr(self._actor, method)(*arguments)

    def answer(self) -> Any:
        return self._answer

    def close(self) -> None:
        pass


def _serve(connection: Connection) -> None:
    # Terminals and Slurm signal every process of a job, and the learner still needs this one to
    # save. It leaves when its pipe closes, however the learner ends.
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    with suppress(EOFError, ConnectionError):
        plan = connection.recv()
        actor = None
        while True:
            method, arguments = connection.recv()
            try:
                actor = actor or Actor(plan)
                answer = getattr(actor, method)(*arguments)
            except Exception:
                answer = RuntimeError(f"An actor failed:\n{traceback.format_exc()}")
            connection.send(answer)


class RemoteActor:
    def __init__(self, plan: Plan) -> None:
        context = multiprocessing.get_context("spawn")  # a fork would copy torch and its threads
        self._connection, theirs = context.Pipe()
        self.process = context.Process(target=_serve, args=(theirs,), daemon=True)
        self.process.start()
        theirs.close()
        self._send(plan)

    def _send(self, message: object) -> None:
        with suppress(ConnectionError):  # `answer` reports it
            self._connection.send(message)

    def ask(self, method: str, *arguments: Any) -> None:
        self._send((method, arguments))

    def answer(self) -> Any:
        try:
            answer = self._connection.recv()
        except (EOFError, OSError) as error:
            raise ActorLostError from error
        if isinstance(answer, RuntimeError):
            raise answer
        return answer

    def close(self) -> None:
        self._connection.close()
        self.process.kill()
        self.process.join()
