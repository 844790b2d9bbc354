"""A cell's numbers as text, and the warnings that must travel with them."""

from collections.abc import Iterable

from loga_pl.analysis.cells import Cell
from loga_pl.analysis.metrics import AVG, WINDOW
from loga_pl.analysis.records import Run, folders
from loga_pl.analysis.statistics import Estimate


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def steps_text(runs: Iterable[Run]) -> str:
    """The range of the game steps that they really played."""
    steps = [run.env_steps for run in runs]
    return " to ".join(f"{number:,}" for number in sorted({min(steps), max(steps)}))


def _places(value: float, cell: Cell) -> int:
    return 2 if cell.game is None or abs(value) < 10 else 1


def spread_text(cell: Cell) -> str:
    if cell.mean is None:
        return "-"
    places = _places(cell.mean.value, cell)
    return " ± ".join(f"{x:.{places}f}" for x in (cell.mean.value, cell.std) if x is not None)


def interval_text(figure: Estimate | None, cell: Cell) -> str:
    if figure is None:
        return "-"
    value, *ends = (f"{x:.{_places(figure.value, cell)}f}" for x in figure if x is not None)
    return f"{value} [{', '.join(ends)}]" if ends else value


def paper_text(value: float | None) -> str:
    return "-" if value is None else f"{round(value, 2):g}"


def game_notes(cell: Cell) -> list[str]:
    if not cell.in_sample:
        return []
    return ["in-sample" if cell.in_sample == cell.games else "partly in-sample"]


def agent_notes(cell: Cell) -> list[str]:
    notes = {
        "oracle": cell.oracle,
        "Avg of explorations": cell.metric == AVG and any(run.explores for run in cell.runs),
    }
    return [note for note, holds in notes.items() if holds]


def score_notes(cell: Cell) -> list[str]:
    notes = []
    if cell.episodes is not None and cell.episodes < WINDOW:
        notes.append(f"Avg of only {count(cell.episodes, 'episode')}")
    if cell.stopped:
        share = f"{folders(cell.stopped)} of {folders(cell.runs)}"
        notes.append(f"{share} stopped early, at {steps_text(cell.stopped)} steps")
    # A metric that no run has shows as a dash, and needs no note.
    if cell.left_out and (cell.mean or cell.metric == AVG):
        lacking = any(run.counts for run in cell.started if run not in cell.runs)
        notes.append(f"{cell.left_out} left out{f' of {cell.metric.label}' * lacking}")
    return notes


def all_notes(cells: Iterable[Cell]) -> str:
    notes = (
        n for cell in cells for n in (*game_notes(cell), *agent_notes(cell), *score_notes(cell))
    )
    return "; ".join(dict.fromkeys(notes))


def noted(text: str, notes: Iterable[str]) -> str:
    return f"{text} ({words})" if (words := "; ".join(notes)) else text
