"""The transfer experiment's tables, worked out again from its records."""

import numpy as np
import pytest
from scipy import stats

from tests.test_results import PAGE, records

MAXIMUM, AGENTS = {"deephome": 300, "enchanter": 400, "ztuu": 100}, ("log", "obs-hash")
ROWS = (*MAXIMUM, "normalised")


def by_seed(kind, agent, game):
    """`kind` begins the names of the runs' folders."""
    if game == "normalised":
        return np.mean([by_seed(kind, agent, g) / most for g, most in MAXIMUM.items()], 0)
    if kind in ("fresh", "tuned"):
        runs = records(f"transfer/{kind}-{game}-{agent}-seed*")
        return np.array([run["final_score"] for run in runs])
    runs = records(f"transfer/{'-'.join(filter(None, (kind, agent)))}-seed*")
    return np.array([run["other_games"][game]["validation_score"] for run in runs])


def places(game):
    return 3 if game == "normalised" else 1


def spread(scores, game):
    return f"{scores.mean():.{places(game)}f} ± {scores.std(ddof=1):.{places(game)}f}"


def lead(one, other, game):
    value, n = one.mean() - other.mean(), places(game)
    if not (one.std() or other.std()):
        return f"{value:.{n}f}"
    low, high = stats.ttest_ind(one, other, equal_var=False).confidence_interval()
    return f"{value:.{n}f} [{low:.{n}f}, {high:.{n}f}]"


def zero_shot(game):
    chance, both = by_seed("random", "", game), [by_seed("eight", agent, game) for agent in AGENTS]
    spreads = (spread(scores, game) for scores in (chance, *both))
    return [game, *spreads, *(lead(scores, chance, game) for scores in both), lead(*both, game)]


def fine_tuned(game):
    cells, gains = [game], []
    for agent in AGENTS:
        fresh, tuned = (by_seed(kind, agent, game) for kind in ("fresh", "tuned"))
        cells += [spread(fresh, game), spread(tuned, game), lead(tuned, fresh, game)]
        gains.append(tuned - fresh)
    return [*cells, lead(*gains, game)]


@pytest.mark.filterwarnings("ignore:Precision loss")  # SciPy's, where seeds score alike
@pytest.mark.parametrize("row", [zero_shot, fine_tuned])
@pytest.mark.parametrize("game", ROWS)
def test_the_results_page_gives_what_the_records_do(row, game):
    assert f"| {' | '.join(row(game))} |" in PAGE.read_text()
