"""Means over seeds and games, with stratified bootstrap intervals, and Welch's for a difference."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

RESAMPLES = 10_000


class Estimate(NamedTuple):
    """A figure and its 95% interval. One seed gives no interval."""

    value: float
    low: float | None
    high: float | None


def mean_of_games(*games: np.ndarray, axis: int = -1) -> Any:
    """Each game counts once, however many seeds it has."""
    return np.mean([scores.mean(axis) for scores in games], axis=0)


def interquartile_mean(*games: np.ndarray, axis: int = -1) -> Any:
    """The mean of the middle half of all runs."""
    return stats.trim_mean(np.concatenate(games, axis), 0.25, axis)


def estimate(
    games: Sequence[Sequence[float]], statistic: Callable[..., Any] = mean_of_games
) -> Estimate:
    """`statistic` of [games][seeds] scores. Seeds are resampled within each game."""
    samples = [np.sort(np.array(scores, float)) for scores in games]
    value = float(statistic(*samples))
    if min(map(len, samples)) < 2:
        return Estimate(value, None, None)
    result = stats.bootstrap(samples, statistic, n_resamples=RESAMPLES, method="percentile", rng=0)
    return Estimate(value, *map(float, result.confidence_interval))


def difference(ours: Sequence[float], theirs: Sequence[float]) -> Estimate:
    """The difference of two means, with Welch's interval where the seeds give a spread for one."""
    value = float(np.mean(ours) - np.mean(theirs))
    if min(len(ours), len(theirs)) < 2 or len(set(ours)) == len(set(theirs)) == 1:
        return Estimate(value, None, None)
    with warnings.catch_warnings():
        # Seeds that all reach one score are common, and scipy takes them for lost precision.
        warnings.filterwarnings("ignore", "Precision loss", RuntimeWarning)
        interval = stats.ttest_ind(ours, theirs, equal_var=False).confidence_interval()
    return Estimate(value, *map(float, interval))
