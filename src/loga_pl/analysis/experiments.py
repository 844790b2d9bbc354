"""Sort runs into experiments, within which scores may be pooled and compared."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from loga_pl.analysis.metrics import AVG, MAX, VALIDATION, Metric
from loga_pl.analysis.published import DEVELOPMENT_GAMES, PAPER_AGENTS, PAPER_GAMES, in_order
from loga_pl.analysis.records import Run


@dataclass(eq=False)
class Experiment:
    """Runs that differ only in game, agent and seed, and in whatever the user asked to pool."""

    protocol: Mapping[str, Any]
    recipe: Mapping[str, Any]
    runs: list[Run] = field(default_factory=list)
    repeats: list[Run] = field(default_factory=list)  # of a seed that is already in `runs`

    @property
    def games(self) -> list[str]:
        return in_order({run.game for run in self.runs}, PAPER_GAMES)

    @property
    def agents(self) -> list[str]:
        return in_order({run.agent for run in self.runs}, PAPER_AGENTS)

    @property
    def counted(self) -> list[Run]:
        return [run for run in self.runs if run.counts]

    @property
    def explores(self) -> bool:
        return any(run.explores for run in self.runs)

    @property
    def judged_by(self) -> Metric:
        """One metric for all its agents, even if only some of them explore."""
        return VALIDATION if self.explores else AVG

    @property
    def drawn_by(self) -> Metric:
        """Validation has no curve."""
        return MAX if self.explores else AVG

    def in_sample(self, game: str) -> bool:
        """Whether the game shaped these settings. Only the `paper` recipe's are not ours."""
        theirs = self.protocol["recipe"] in ("paper", "paper-modified") and not self.explores
        if "free_returns" in self.protocol or self.protocol["action_set"] == "full":
            return game in DEVELOPMENT_GAMES
        return game in PAPER_GAMES and not (theirs and self.protocol["action_set"] == "default")

    def add(self, run: Run) -> None:
        same = [
            r for r in self.runs if (r.game, r.agent, r.seed) == (run.game, run.agent, run.seed)
        ]
        (self.repeats if same else self.runs).append(run)


def _place(value: Any, known: list[Any]) -> int:
    """Its index in `known`, which gains it if need be. Settings hold lists, so cannot be hashed."""
    if value not in known:
        known.append(value)
    return known.index(value)


def _split(runs: Iterable[Run], key: Callable[[Run], Any]) -> list[list[Run]]:
    known: list[Any] = []
    groups: dict[int, list[Run]] = {}
    for run in runs:
        groups.setdefault(_place(key(run), known), []).append(run)
    return list(groups.values())


def _by_stopping(runs: Sequence[Run]) -> list[list[Run]]:
    """Runs under a rule that stopped any of them stay together, and apart from all others.

    To part those it stopped from those it let finish would sort the seeds by how well they did.
    """
    fired = [run.settings.stopping for run in runs if run.stopped and run.settings.stopping]

    def rule(run: Run) -> Any:
        if run.settings.stopping in fired:
            return run.settings.stopping
        return run.ended if run.stopped else None  # a rule that its config does not show

    return _split(runs, rule)


def _by_story(runs: Sequence[Run], pool: Collection[str]) -> list[list[Run]]:
    """Each game's first story goes to the first group, its second to the second, and so on."""
    stories: dict[str, list[Any]] = {}

    def version(run: Run) -> int:
        story = None if "story" in pool else run.origin["story"]
        return _place((story, run.game_max_score), stories.setdefault(run.game, []))

    return _split(runs, version)


def _experiment(runs: Sequence[Run]) -> Experiment:
    experiment = Experiment(runs[0].protocol, runs[0].settings.recipe)
    variants: dict[str, list[Any]] = {}
    for run in runs:
        number = _place((run.settings.agent, run.oracle), variants.setdefault(run.agent, []))
        # One name may have been used for two agents.
        experiment.add(replace(run, agent=f"{run.agent} ({number + 1})") if number else run)
    return experiment


def group(runs: Iterable[Run], pool: Collection[str] = ()) -> list[Experiment]:
    """`pool` names the parts of `Run.origin` in which an experiment's runs may differ."""

    def conditions(run: Run) -> Any:
        origin = [run.origin[name] for name in ("code", "accelerator") if name not in pool]
        return run.protocol, run.settings.recipe, origin

    # Of two runs with one seed the first is kept, so the more complete ones go first.
    ordered = sorted(runs, key=lambda run: (not run.counts, run.stopped))
    return [
        _experiment(same_story)
        for alike in _split(ordered, conditions)
        for same_rule in _by_stopping(alike)
        for same_story in _by_story(same_rule, pool)
    ]
