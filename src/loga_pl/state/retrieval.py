"""MPRC-DQN's retrieval: the past looks that last had to do with the objects now at hand."""

from typing import Any

from loga_pl.errors import require_within
from loga_pl.state.base import ObservationBuilder, View

RETRIEVED = 2


class Retrieval(ObservationBuilder):
    """Adds two past looks of this episode, the older first. At its start they are empty.

    An object is active at a step if a valid action names it. Each active object brings the last
    earlier step at which it was active, and the latest two of these steps are kept. If there are
    fewer, the most recent other steps make up the number.

    Args:
        most_words: Keep only this many of a past look's words, from the first; null for all.
    """

    names = ("retrieved_older", "retrieved_newer")
    needs_actions = True

    def __init__(self, most_words: int | None = None) -> None:
        require_within("data.fields.most_words", 1 if most_words is None else most_words, 1, 10_000)
        self.most_words = most_words
        self.reset()

    def reset(self) -> None:
        self._looks: list[str] = []
        self._last_active: dict[str, int] = {}

    def update(self, view: View) -> dict[str, str]:
        now, active = len(self._looks), {name for each in view.actions for name in each.objects}
        steps = {self._last_active[name] for name in active if name in self._last_active}
        others = (step for step in reversed(range(now)) if step not in steps)
        while len(steps) < min(RETRIEVED, now):
            steps.add(next(others))
        looks = [""] * RETRIEVED + [self._looks[step] for step in sorted(steps)]
        self._looks.append(" ".join(view.look.split()[: self.most_words]))
        self._last_active |= dict.fromkeys(sorted(active), now)
        return dict(zip(self.names, looks[-RETRIEVED:], strict=True))

    def state_dict(self) -> dict[str, Any]:
        return {"looks": self._looks, "last_active": self._last_active}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._looks, self._last_active = list(state["looks"]), dict(state["last_active"])
