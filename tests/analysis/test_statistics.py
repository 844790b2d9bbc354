"""Intervals, and the published figures."""

import numpy as np
import pytest

from loga_pl.analysis.metrics import AVG, VALIDATION
from loga_pl.analysis.published import PAPER_MAXIMA, published
from loga_pl.analysis.statistics import difference, estimate, interquartile_mean
from loga_pl.games.catalog import suite


def test_the_bootstrap_resamples_seeds_within_games():
    assert estimate([[0, 0, 0], [1, 1]]) == (0.5, 0.5, 0.5)
    scores = np.random.default_rng(0).normal(size=200)
    mean, low, high = estimate([scores])
    assert [mean - low, high - mean] == pytest.approx(
        [1.96 * scores.std() / 200**0.5] * 2, rel=0.05
    )
    assert estimate([[1, 2, 3, 4], [5, 6, 7, 100]], interquartile_mean).value == 4.5


@pytest.mark.filterwarnings("error")
def test_welchs_interval_needs_a_spread_on_one_side_only():
    margin = 4.303 / 3**0.5  # Student's t with two degrees of freedom
    assert difference([9, 9, 9], [1, 2, 3]) == pytest.approx((7, 7 - margin, 7 + margin), abs=1e-3)
    assert difference([9, 9], [2, 2]) == difference([9], [1, 3]) == (7, None, None)


@pytest.mark.parametrize("agent", ["drrn", "log", "gt-state", "gt-room", "mprc-dqn", "kg-a2c"])
def test_published_scores_add_up_to_the_published_average(agent):
    shares = [published(AVG, game, agent) / top for game, top in PAPER_MAXIMA.items()]
    assert np.mean(shares) == pytest.approx(published(AVG, "normalised", agent), abs=0.006)
    assert published(VALIDATION, "normalised", agent) is None


def test_the_papers_maxima_are_the_suites():
    assert {game: suite()[game].max_score for game in PAPER_MAXIMA} == PAPER_MAXIMA
