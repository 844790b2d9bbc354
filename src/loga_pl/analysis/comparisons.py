"""How far `log` is ahead of each other agent. The paper's claims are about these differences."""

from loga_pl.analysis.cells import Cell, Lead
from loga_pl.analysis.experiments import Experiment
from loga_pl.analysis.published import PAPER_AGENTS
from loga_pl.analysis.settings import differences
from loga_pl.analysis.wording import agent_notes, game_notes, interval_text, paper_text, score_notes
from loga_pl.tables import NOTES, Table

BASELINE = "log"


def _verdict(cell: Cell, lead: Lead) -> str:
    _, low, high = lead.ours
    if low is None or high is None:
        return "unresolved" if min(cell.seeds, lead.rival.seeds) < 2 else "no spread to test"
    if low <= 0 <= high:
        return "unresolved"
    return f"{BASELINE} is {'ahead' if low > 0 else 'behind'}"


def _notes(cell: Cell, rival: Cell) -> str:
    own = [f"{BASELINE}: {note}" for note in (*agent_notes(cell), *score_notes(cell))]
    return "; ".join([*game_notes(cell), *agent_notes(rival), *score_notes(rival), *own])


def leads(experiment: Experiment) -> list[Table]:
    """One table, or none if `log` has no rival in any game."""
    cells = [Cell(experiment, experiment.judged_by, BASELINE, game) for game in experiment.games]
    found = [
        (cell, lead)
        for cell in cells
        for agent in experiment.agents
        if agent != BASELINE and (lead := cell.lead_over(agent))
    ]
    published = any(lead.paper is not None for _, lead in found)
    rows = [
        [
            *(cell.name, lead.rival.agent, _verdict(cell, lead), interval_text(lead.ours, cell)),
            *[paper_text(lead.paper)] * published,
            _notes(cell, lead.rival),
        ]
        for cell, lead in found
    ]
    title = f"{BASELINE}'s lead in {experiment.judged_by.label}, with Welch's 95% interval"
    figures = [f"{BASELINE}'s lead", *["In the paper"] * published]
    return [Table(title, ["Game", "Agent", "Verdict", *figures, NOTES], rows, 3)] if rows else []


def own_agents(experiment: Experiment) -> list[Table]:
    """What each agent that is not the paper's changes, since its name may not say."""
    settings = {run.agent: run.settings.agent for run in experiment.runs}
    base = BASELINE if BASELINE in settings else experiment.agents[0]
    rows = [
        [agent, ", ".join(differences(settings[agent], [settings[base]])) or "no setting"]
        for agent in experiment.agents
        if agent not in (base, *PAPER_AGENTS)
    ]
    return [Table(f"How agents differ from {base}", ["Agent", "Settings"], rows, 2)] if rows else []
