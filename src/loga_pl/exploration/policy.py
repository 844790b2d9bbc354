"""From values to probabilities to actions."""

import numpy as np


def boltzmann(q: np.ndarray, temperature: float) -> np.ndarray:
    """softmax(q / temperature); at temperature 0, all on the first best action."""
    if not temperature:
        return np.eye(1, len(q), int(q.argmax())).ravel()
    with np.errstate(invalid="ignore"):  # a diverged run is reported by its loss
        weights: np.ndarray = np.exp((q.astype(np.float64) - q.max()) / temperature)
    weights /= weights.sum()
    return weights


def draw(probabilities: np.ndarray, rng: np.random.Generator) -> int:
    return int(np.searchsorted(probabilities.cumsum()[:-1], rng.random(), side="right"))


def entropy(probabilities: np.ndarray) -> float:
    likely = probabilities[probabilities > 0]
    return float(-(likely * np.log(likely)).sum())
