"""Say in words what an experiment's scores were measured under."""

from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import fmean

from loga_pl.analysis.cells import rows_of
from loga_pl.analysis.experiments import Experiment
from loga_pl.analysis.metrics import AVG
from loga_pl.analysis.published import BASELINES, PAPER_GAMES, PAPER_STEPS, departures
from loga_pl.analysis.records import UNRECORDED, folders
from loga_pl.analysis.settings import differences
from loga_pl.analysis.wording import count, steps_text

UNCOUNTED = (
    "Game steps leave out validation, the look and inventory read at each step, the trial commands "
    "that find valid actions, and LoG's probes of the exits, which reveal deadly moves for free."
)


def protocol_text(experiment: Experiment) -> str:
    protocol = experiment.protocol
    budget, seed = protocol["env_steps"], protocol["game_seed"]
    if budget is None:
        steps = "no limit on game steps"
    else:
        steps = f"{'up to ' * any(run.stopped for run in experiment.runs)}{budget:,} game steps"
    if games := protocol.get("games"):
        steps += f" shared among {len(games)} games"
    if search := protocol.get("free_returns"):
        updates = f" for {search['updates']:,} updates" if search["updates"] else ""
        steps = (
            f"a search by {count(search['scouts'], 'scout')}{updates} that restores states for free"
        )
    steps += " from trained weights" * ("init_from" in protocol)
    seeds = {"None": "the standard game seed", "random": "random game seeds"}
    episodes = f"{protocol['step_limit']}-step episodes"
    if limit := protocol.get("invalid_limit"):
        episodes = f"episodes of {protocol['step_limit']} valid steps or {limit} invalid in a row"
    return (
        f"Recipe {protocol['recipe']}, {steps}, {episodes}, "
        f"{protocol['action_set']} actions, {seeds.get(str(seed), f'game seed {seed}')}."
    )


def origins(experiment: Experiment, name: str, game: str | None = None) -> Counter[str]:
    """How many of the runs have each code, accelerator or story."""
    runs = experiment.counted or experiment.runs
    return Counter(run.origin[name] for run in runs if game in (None, run.game))


def pooled(experiment: Experiment) -> dict[str, str]:
    """Each kind of difference that `--pool` let through, with the runs on each side of it."""
    found = {}
    for name in ("code", "accelerator", "story"):
        games: Sequence[str | None] = experiment.games if name == "story" else [None]
        counts = [(game, origins(experiment, name, game)) for game in games]
        sides = [
            f"{f'{game} ' if game else ''}{value} ({count(number, 'run')})"
            for game, values in counts
            if len(values) > 1
            for value, number in sorted(values.items())
        ]
        if sides:
            found[name] = ", ".join(sides)
    return found


def _provenance(experiment: Experiment) -> Iterator[str]:
    runs, codes = experiment.counted, sorted(origins(experiment, "code"))
    accelerators = " or ".join(sorted(origins(experiment, "accelerator")))
    devices = count(experiment.protocol["devices"], "device")
    minutes = (
        f", of {fmean(run.seconds for run in runs) / 60:.1f} minutes on average" if runs else ""
    )
    code = f" Code: {codes[0]}." if len(codes) == 1 else ""
    yield f"{count(folders(runs), 'run')} on {devices} ({accelerators}){minutes}.{code}"
    if any("+" in code for code in codes):
        yield "A + joins the codes of a run that was resumed under other code."
    for name, sides in pooled(experiment).items():
        yield f"Unlike runs are pooled, as --pool {name} asked: {sides}."
    for library in sorted({name for run in runs for name in run.libraries}):
        if len(found := {run.libraries[library] for run in runs if library in run.libraries}) > 1:
            yield f"The runs used several versions of {library}: {', '.join(sorted(found))}."


def _apart(experiment: Experiment, experiments: Sequence[Experiment]) -> Iterator[str]:
    """What tells it from others with the same protocol."""
    alike = [e for e in experiments if e.protocol == experiment.protocol and e is not experiment]
    if own := differences(experiment.recipe, [other.recipe for other in alike]):
        yield f"With {', '.join(own)}."
    for other in alike:
        if other.recipe != experiment.recipe:
            continue
        number = experiments.index(other) + 1
        for name in ("code", "accelerator"):
            if not origins(experiment, name).keys() & origins(other, name).keys():
                yield f"Experiment {number} has another {name}. To join them, add --pool {name}."
        for game in experiment.games:
            ours, theirs = (
                {(r.origin["story"], r.game_max_score) for r in e.runs if r.game == game}
                for e in (experiment, other)
            )
            if theirs and not ours & theirs:
                story, maximum = min(ours)
                unknown = UNRECORDED in (story, min(theirs)[0])
                yield (
                    f"Experiment {number} {'may have' if unknown else 'has'} another story file or "
                    f"profile for {game}. Here its fingerprint is {story[:12]} and its maximum "
                    f"{maximum:g}."
                )
                if maximum == min(theirs)[1]:
                    yield "To join them, add story to --pool."


def _stopping(experiment: Experiment) -> Iterator[str]:
    if stopped := [run for run in experiment.counted if run.stopped]:
        rules = stopped[0].settings.stopping.items()
        rule = ", ".join(name if value is None else f"{name} {value}" for name, value in rules)
        share = f"{folders(stopped)} of {count(folders(experiment.counted), 'run')}"
        under = f", under {rule}" if rule else ""
        yield f"{share} stopped early on purpose, after {steps_text(stopped)} game steps{under}."


def _paper(experiment: Experiment) -> Iterator[str]:
    shown = {cell.agent for (cell,) in rows_of(experiment, [AVG]) if cell.paper is not None}
    if shown - set(BASELINES):
        yield (
            f"The paper's figures are means of three runs of {PAPER_STEPS:,} game steps, with "
            "100-step episodes, Jericho's own valid actions and a fixed game seed."
        )
    if "log" in shown:
        yield (
            "The figures beside log are of its authors' code, which has log-joint's one hash where "
            "log has the two of Eq. 6."
        )
    for agent in (agent for agent in BASELINES if agent in shown):
        yield f"The paper's figures for {agent} are of its own authors' code and budget."
    why = departures(experiment.protocol, experiment.agents[0])
    if not shown and set(experiment.games) & set(PAPER_GAMES) and why:
        yield f"The paper's figures are not shown, since it did not use {' or '.join(why)}."


def describe(experiment: Experiment, experiments: Sequence[Experiment]) -> list[str]:
    """The caption of all its tables, a sentence or two at a time."""
    protocol = experiment.protocol
    actions = "greedy" if protocol["validation_greedy"] else "sampled"
    lines = [
        protocol_text(experiment),
        UNCOUNTED,
        f"Validation plays {count(protocol['validation_episodes'], 'episode')} with {actions} "
        "actions, and has no published counterpart.",
    ]
    if games := protocol.get("games"):
        lines.append(f"Each run trains one agent on {', '.join(games)}, which share its steps.")
    if source := protocol.get("init_from"):
        lines.append(f"Each run starts from the weights of {source}, whose steps are not counted.")
        lines.append("Sources may differ in their agent and seed.")
    if experiment.explores:
        lines.append("Agents are judged by Validation, since training episodes are explorations.")
    elif experiment.recipe.get("data.frontier.closing_episodes"):
        alike = protocol["validation_greedy"] and protocol["game_seed"] != "random"
        lines.append(
            "Avg is the mean of the closing episodes, which the network plays as in validation"
            f"{' and which are all alike' * alike}."
        )
    if protocol["changes"]:
        lines.append(f"Changed on a resume: {'; '.join(protocol['changes'])}.")
    return [
        *lines,
        *_stopping(experiment),
        *_provenance(experiment),
        *_apart(experiment, experiments),
        *_paper(experiment),
    ]
