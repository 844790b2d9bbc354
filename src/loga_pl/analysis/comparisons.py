"""How far `log` is ahead of each other agent. The paper's claims are about these differences."""

from loga_pl.analysis.records import Experiment
from loga_pl.analysis.scores import PAPER_AGENTS, PAPER_GAMES, in_order, interval_text, published
from loga_pl.analysis.statistics import Estimate, difference
from loga_pl.analysis.tables import Table


def _verdict(lead: Estimate) -> str:
    if lead.low is None or lead.high is None or lead.low <= 0 <= lead.high:
        return "unresolved"
    return "log is ahead" if lead.low > 0 else "log is behind"


def _paper_lead(game: str, agent: str) -> str:
    ours, theirs = (published().get((game, name), (None, None))[0] for name in ("log", agent))
    return "-" if ours is None or theirs is None else f"{round(ours - theirs, 2):g}"


def comparisons(experiment: Experiment) -> list[Table]:
    """One table, or none if `log` has no rival in any game."""
    name, figure = (
        ("Validation", "validation_score") if experiment.explores else ("Avg", "final_score")
    )
    rows = []
    for game in in_order(experiment.games, PAPER_GAMES):
        scores = {
            agent: [getattr(run, figure) for run in experiment.counted(game, agent)]
            for agent in in_order(experiment.agents, PAPER_AGENTS)
        }
        scores = {agent: [s for s in found if s is not None] for agent, found in scores.items()}
        ours = scores.pop("log", [])
        for agent, theirs in scores.items():
            if ours and theirs:
                lead = difference(ours, theirs)
                figures = interval_text(lead, game), _paper_lead(game, agent)
                rows.append([game, agent, _verdict(lead), *figures])
    header = ["Game", "Agent", "Verdict", "log's lead", "In the paper"]
    return (
        [Table(f"log's lead in {name}, with Welch's 95% interval", header, rows, 3)] if rows else []
    )
