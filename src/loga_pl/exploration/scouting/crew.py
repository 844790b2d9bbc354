"""A rank's scouts: one in this process and one in each further worker, who meet to share news."""

import json
import logging
import weakref
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from loga_pl.envs.worker import ActorLostError, RemoteActor
from loga_pl.exploration.explorer import Context
from loga_pl.exploration.scouting.scout import Report, Scout

log = logging.getLogger(__name__)

ROUNDS_A_LEG = 4  # between meetings; enough for their times to even out


def _close(others: Sequence[RemoteActor]) -> None:
    for other in others:
        other.close()


class Crew:
    """They meet at fixed updates, so timing never changes a result."""

    def __init__(self, context: Context, patience: int) -> None:
        self._context, self._patience = context, patience
        self.leader = self._scout(0)()
        self._others = [RemoteActor(self._scout(i)) for i in range(1, context.workers)]
        self._is_alone = len(context.gather(None)) == 1 and not self._others
        self._reports: list[Report] | None = []  # None while the others are out
        self._states: list[dict[str, Any]] | None = None  # theirs, if they have not been out since
        self.close = weakref.finalize(self, _close, self._others)

    def _scout(self, number: int) -> "partial[Scout]":
        context = self._context
        return partial(Scout, context.env, context.seed + number, self._patience)

    def search(self, update: int, effort: int) -> int:
        """One round. Returns the game steps that have come to be known."""
        steps = 0
        if update % ROUNDS_A_LEG == 0 and not self._is_alone:
            reports = self._await_reports()
            steps, own = sum(each.steps for each in reports), [self.leader.news()]
            own += [each.news for each in reports]
            ranks = self._context.gather(own)
            foreign = [n for i, news in enumerate(ranks) if i != self._context.rank for n in news]
            for number, other in enumerate(self._others, 1):
                other.ask(
                    "leg", own[:number] + own[number + 1 :] + foreign, [effort] * ROUNDS_A_LEG
                )
            self._reports = self._states = None
            for news in own[1:] + foreign:
                self.leader.hear(news)
        return steps + self.leader.search(effort)

    def _await_reports(self) -> list[Report]:
        if self._reports is None:
            self._reports = [self._answer(i) or Report(0, []) for i in range(len(self._others))]
        return self._reports

    def _answer(self, i: int) -> Any:
        """None from one that has died. A copy of the leader takes its place."""
        try:
            return self._others[i].answer()
        except ActorLostError:
            log.warning("A scout died and is being replaced. What it had not told is lost.")
            self._others[i].close()
            self._others[i] = RemoteActor(self._scout(i + 1))
            self._others[i].ask("load_state_dict", self.leader.state_dict(), True)
            return self._others[i].answer()

    def debriefed(self) -> tuple[Scout, int]:
        """A copy of the leader that has heard the others, and the steps that they had not told."""
        scout, reports = self._scout(0)(), self._await_reports()
        scout.load_state_dict(self.leader.state_dict())
        for report in reports:
            scout.hear(report.news)
        return scout, sum(report.steps for report in reports)

    def rest(self) -> list[dict[str, Any]]:
        """Wait for the others, and keep their states."""
        self._await_reports()
        if self._states is None:
            for other in self._others:
                other.ask("state_dict")
            answers = map(self._answer, range(len(self._others)))
            self._states = [state or self.leader.state_dict() for state in answers]
        return self._states

    def state_dict(self) -> dict[str, Any]:
        scouts = [self.leader.state_dict(), *self.rest()]
        return {"scouts": scouts, "reports": json.dumps(self._await_reports()).encode()}

    def restore(self, states: Sequence[Mapping[str, Any]], is_copy: bool) -> None:
        """New scouts start as copies. Those that there is no room for tell the leader all."""
        own, count = states[0]["scouts"], 1 + len(self._others)
        for number, other in enumerate(self._others, 1):
            other.ask("load_state_dict", own[number % len(own)], is_copy or number >= len(own))
        self.leader.load_state_dict(own[0], is_copy)
        for other in self._others:
            other.answer()
        reports = [] if is_copy else [json.loads(state["reports"]) for state in states]
        self._reports = [Report(*report) for each in reports for report in each]
        for state in [*own[count:], *(each for other in states[1:] for each in other["scouts"])]:
            leaving = self._scout(0)()
            leaving.load_state_dict(state)
            self.leader.hear(leaving.news(is_whole=True))
        if self._is_alone:  # there will be no meeting
            for report in self._reports:
                self.leader.hear(report.news)
