"""From observations to Q-values to actions."""

from collections.abc import Sequence

import numpy as np
import torch

from loga_pl.envs.actor import Observation, Transition
from loga_pl.networks.base import QNetwork
from loga_pl.replay.batch import Layout


@torch.no_grad()
def appraise(
    network: QNetwork, observations: Sequence[Observation], transitions: Sequence[Transition] = ()
) -> tuple[list[np.ndarray], np.ndarray]:
    """Q of each observation's valid actions, and each transition's curiosity, from one encoding."""
    layout = Layout()
    menus, moves = layout.menus(observations), layout.moves(transitions)
    encoding = network.encode(layout.inputs())
    q = network.q_values(encoding, menus.state, menus.action).float()
    curiosity = network.curiosity(encoding, moves) if transitions else None
    if curiosity is None:
        curiosity = q.new_zeros(len(transitions))
    values = torch.cat([q, curiosity.float()]).cpu().numpy()  # the step's one wait for the device
    *menu_values, bonuses = np.split(values, np.cumsum([len(o.actions) for o in observations]))
    return menu_values, bonuses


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
