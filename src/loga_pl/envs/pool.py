"""Many games, shared out among actors that play while the learner updates."""

import logging
import weakref
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

from loga_pl.envs.actor import ActorSpec
from loga_pl.envs.experience import Order, Step
from loga_pl.envs.worker import ActorLostError, LocalActor, RemoteActor
from loga_pl.errors import UserError
from loga_pl.hashing import stable_hash

log = logging.getLogger(__name__)

DEATHS_IN_A_ROW = 5


def _close(actors: Sequence[LocalActor | RemoteActor]) -> None:
    for actor in actors:
        actor.close()


class ActorPool:
    """Alternate `receive` and `send`, starting with `receive`.

    With no workers one actor plays in this process, exactly as one worker would. A saved `state`
    may come from another number of games or workers.
    """

    def __init__(
        self,
        settings: Mapping[str, Any],
        seeds: Sequence[int],
        workers: int,
        state: Mapping[str, Any] | None = None,
    ) -> None:
        self.settings = settings
        self.games, count = len(seeds), max(workers, 1)
        bounds = [len(seeds) * i // count for i in range(count + 1)]
        self._shares = [slice(*pair) for pair in pairwise(bounds)]
        finders, games = (state["finders"], state["games"]) if state else ([None], [])
        self._specs = [
            ActorSpec(settings, seeds[share], finders[i % len(finders)], games[share])
            for i, share in enumerate(self._shares)
        ]
        self.replaced: int = state["replaced"] if state else 0
        self.actors = [(RemoteActor if workers else LocalActor)(spec) for spec in self._specs]
        self._state: dict[str, Any] | None = None  # as last saved, if no game has moved since
        self.close = weakref.finalize(self, _close, self.actors)
        self._reports: list[Any] = [None] * count
        for actor in self.actors:
            actor.ask("report")

    def _replace(self, i: int) -> None:
        """Start new episodes in a new process, with the finder's memory as last saved."""
        self.actors[i].close()
        self.replaced += 1
        log.warning("An actor died and is being replaced. Its unfinished episodes are dropped.")
        seeds = [stable_hash(f"{seed} {self.replaced}") for seed in self._specs[i].seeds]
        self.actors[i] = RemoteActor(self._specs[i]._replace(seeds=seeds, games=()))
        self.actors[i].ask("report")
        self._reports[i] = None

    def _finish(self, i: int, then: str | None = None) -> Any:
        """Wait for actor i's step, and then for its answer to the method `then`."""
        for _ in range(DEATHS_IN_A_ROW):
            try:
                self._reports[i] = self._reports[i] or self.actors[i].answer()
                if then is None:
                    return self._reports[i]
                self.actors[i].ask(then)
                return self.actors[i].answer()
            except ActorLostError:
                self._replace(i)
        raise UserError(
            f"An actor died {DEATHS_IN_A_ROW} times in a row. The machine may be out of memory; "
            "--data.workers 0 plays in the learner's process and shows the cause."
        )

    def receive(self) -> tuple[list[Step], Counter[str]]:
        """Every game's latest step, and the finders' counts added up."""
        steps: list[Step] = []
        counts: Counter[str] = Counter()
        for i in range(len(self.actors)):
            share, finder = self._finish(i)
            steps += share
            counts.update(finder)
        return steps, counts

    def send(self, orders: Sequence[Order]) -> None:
        self._reports, self._state = [None] * len(self.actors), None
        for actor, share in zip(self.actors, self._shares, strict=True):
            actor.ask("step", orders[share])

    def state_dict(self) -> dict[str, Any]:
        """The state once the steps under way are done. `receive` still returns those steps.

        It can be asked for again after `close`.
        """
        self._state = self._state or self._save()
        return self._state

    def _save(self) -> dict[str, Any]:
        states = [self._finish(i, then="state_dict") for i in range(len(self.actors))]
        finders = [state["finder"] for state in states]
        self._specs = [p._replace(finder=f) for p, f in zip(self._specs, finders, strict=True)]
        games = [game for state in states for game in state["games"]]
        return {"finders": finders, "games": games, "replaced": self.replaced}
