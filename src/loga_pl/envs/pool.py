"""Many games, shared out among actors that play while the learner updates."""

import logging
import weakref
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import cycle, pairwise
from typing import Any, NamedTuple

from loga_pl.envs.actor import ActorSpec, Troupe
from loga_pl.envs.experience import Order, Step
from loga_pl.envs.worker import ActorLostError, LocalActor, RemoteActor
from loga_pl.errors import UserError
from loga_pl.hashing import stable_hash

log = logging.getLogger(__name__)

DEATHS_IN_A_ROW = 5


def _close(actors: Sequence[LocalActor | RemoteActor]) -> None:
    for actor in actors:
        actor.close()


class Cast(NamedTuple):
    """The games of one story."""

    settings: Mapping[str, Any]  # TextGameEnv's arguments
    seeds: Sequence[int]  # one for each game
    state: Mapping[str, Any] | None = None  # it may come from another number of games or workers


class ActorPool:
    """Alternate `receive` and `send`, starting with `receive`. The casts' games stand end to end.

    With no workers the games are played in this process, exactly as one worker would.
    """

    def __init__(self, casts: Sequence[Cast], workers: int) -> None:
        self.games, count = sum(len(cast.seeds) for cast in casts), max(workers, 1)
        bounds = [self.games * i // count for i in range(count + 1)]
        self._shares = [slice(*pair) for pair in pairwise(bounds)]
        # For each process, by cast.
        self._specs: list[dict[int, ActorSpec]] = [{} for _ in range(count)]
        self._casts, first = len(casts), 0
        for number, (settings, seeds, state) in enumerate(casts):
            finders, games = (state["finders"], state["games"]) if state else ([None], [])
            finder = cycle(finders)
            for specs, share in zip(self._specs, self._shares, strict=True):
                own = slice(max(0, share.start - first), max(0, share.stop - first))
                if seeds[own]:
                    specs[number] = ActorSpec(settings, seeds[own], next(finder), games[own])
            first += len(seeds)
        self.replaced: int = sum(cast.state["replaced"] for cast in casts if cast.state)
        kind = RemoteActor if workers else LocalActor
        self.actors = [kind(partial(Troupe, [*specs.values()])) for specs in self._specs]
        self._state: list[dict[str, Any]] | None = None  # as last saved, if no game has moved since
        self.close = weakref.finalize(self, _close, self.actors)
        self._reports: list[Any] = [None] * count
        for actor in self.actors:
            actor.ask("report")

    def _replace(self, i: int) -> None:
        """Start new episodes in a new process, with the finder's memory as last saved."""
        self.actors[i].close()
        self.replaced += 1
        log.warning("An actor died and is being replaced. Its unfinished episodes are dropped.")
        specs = [
            spec._replace(seeds=[stable_hash(f"{s} {self.replaced}") for s in spec.seeds], games=())
            for spec in self._specs[i].values()
        ]
        self.actors[i] = RemoteActor(partial(Troupe, specs))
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

    def state_dict(self) -> list[dict[str, Any]]:
        """Each cast's state once the steps under way are done. `receive` still returns those steps.

        It can be asked for again after `close`.
        """
        self._state = self._state or self._save()
        return self._state

    def _save(self) -> list[dict[str, Any]]:
        casts: list[dict[str, Any]] = [
            {"finders": [], "games": [], "replaced": 0} for _ in range(self._casts)
        ]
        for i, specs in enumerate(self._specs):
            for number, state in zip(specs, self._finish(i, then="state_dict"), strict=True):
                specs[number] = specs[number]._replace(finder=state["finder"])
                casts[number]["finders"].append(state["finder"])
                casts[number]["games"] += state["games"]
        casts[0]["replaced"] = self.replaced
        return casts
