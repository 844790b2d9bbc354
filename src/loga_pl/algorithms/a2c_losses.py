"""KG-A2C's returns and losses. Each loss is a mean over the games, summed over the steps."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from loga_pl.envs.experience import Observation
from loga_pl.games.actions import marked, parse_action
from loga_pl.networks.decoder import Grammar
from loga_pl.networks.encoded import take
from loga_pl.networks.transfer import to_device
from loga_pl.replay.rollout import Rollout

NEARLY_ONE = 1 - 1e-6  # the logarithm of what a softmax leaves over must stay finite


class Returns(NamedTuple):
    """A step's return is `rewards` plus `discounts` times the value after its stretch: [steps]."""

    rewards: np.ndarray
    discounts: np.ndarray  # 0 if the game ended; a step limit bootstraps
    stretch: np.ndarray

    @classmethod
    def of(cls, rollout: Rollout, discount: float, reward_exponent: float) -> "Returns":
        rows: list[tuple[float, float, int]] = []
        for number, stretch in enumerate(rollout.stretches):
            total, left, own = 0.0, float(not stretch.transitions[-1].terminated), []
            for each in reversed(stretch.transitions):
                reward = np.sign(each.reward) * abs(each.reward) ** reward_exponent + each.bonus
                total, left = reward + discount * total, discount * left
                own.append((total, left, number))
            rows += reversed(own)
        rewards, discounts, stretches = zip(*rows, strict=True)
        return cls(
            np.array(rewards, np.float32), np.array(discounts, np.float32), np.array(stretches)
        )

    def given(self, last_values: Tensor) -> Tensor:
        values = take(last_values, self.stretch)
        return to_device(self.rewards, values) + to_device(self.discounts, values) * values


@lru_cache(maxsize=1 << 12)
def _valid_parts(actions: tuple[str, ...], grammar: Grammar) -> tuple[list[int], list[int]]:
    parsed = [parse_action(marked(action)) for action in actions]
    templates = {grammar.numbers.get(action.template) for action in parsed}
    words = {grammar.object_number(name) for action in parsed for name in action.objects}
    return [n for n in templates if n is not None], [n for n in words if n is not None]


class Labels(NamedTuple):
    valid_templates: np.ndarray  # [steps, templates] whether it is in a valid action
    valid_words: np.ndarray  # [steps, words] the same of objects
    allowed: np.ndarray  # [steps, words] the graph's mask

    @classmethod
    def of(cls, seen: Sequence[Observation], grammar: Grammar) -> "Labels":
        templates = np.zeros((len(seen), len(grammar.templates)), bool)
        words, allowed = np.zeros((2, len(seen), grammar.words), bool)
        for row, each in enumerate(seen):
            valid_templates, valid_words = _valid_parts(each.actions, grammar)
            templates[row, valid_templates] = words[row, valid_words] = True
            allowed[row, grammar.allowed(each.fields["mask"])[1]] = True
        return cls(templates, words, allowed)


def slot_shares(slots: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """[2, steps] for each slot, 1 over the number of that step's commands that fill it, or 0."""
    filled = slots > np.arange(2)[:, None]
    counts = np.stack([np.bincount(steps, row)[steps] for row in filled])
    return np.asarray(filled / np.maximum(counts, 1), np.float32)


def log_chance(logits: Tensor, chosen: np.ndarray, allowed: np.ndarray | None = None) -> Tensor:
    """Of each row's choice, under the softmax of what is allowed: [rows]."""
    if allowed is not None:
        logits = logits.where(to_device(allowed, logits), -torch.inf)
    return logits.log_softmax(1).gather(1, to_device(chosen, logits)[:, None])[:, 0]


def validity_and_entropy(logits: Tensor, valid: np.ndarray) -> tuple[Tensor, Tensor]:
    """The softmax's binary cross-entropy with `valid`, and its entropy.

    Each is divided by the number of classes, and summed over the rows.
    """
    logs = logits.log_softmax(1)
    chances = logs.exp()
    fits = logs.where(to_device(valid, logs), (-chances.clamp(max=NEARLY_ONE)).log1p())
    return -fits.sum() / logits.shape[1], -(chances * logs).sum() / logits.shape[1]
