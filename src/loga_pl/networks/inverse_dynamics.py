"""The inverse-dynamics losses: spell out the action that led from one state to the next."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from loga_pl.networks.attention import Attending, Attention
from loga_pl.networks.encoded import Encoded, Texts, offsets_of, take
from loga_pl.networks.kernels.cross_entropy import cross_entropy
from loga_pl.networks.kernels.linear import through
from loga_pl.networks.kernels.tree import distinct
from loga_pl.networks.recurrence import Packing, Recurrence, plan_grus, run_grus
from loga_pl.networks.transfer import to_device

CLASSES = 1024  # words are predicted modulo this; a game's commands use a few hundred


class Spelling(NamedTuple):
    """Some actions, laid out for the decoder."""

    recurrence: Recurrence
    path: np.ndarray | None  # [tokens] each one's row among the states, unless that is its own
    wanted: np.ndarray  # [tokens] the class of the next word
    action: np.ndarray  # [tokens]
    lengths: np.ndarray  # [actions]


class Surprise(NamedTuple):
    change: Attending | np.ndarray  # without attention, the last rows of both states' texts
    spelling: Spelling


class Losses(NamedTuple):
    surprise: Surprise  # its spelling goes on to each distinct action
    kinds: np.ndarray  # [distinct actions] their last rows
    kind: np.ndarray  # [batch] each action's among them


class InverseDynamics(nn.Module):
    """Plans take indices into `texts`: states [batch, 3] and actions [batch]."""

    def __init__(self, size: int, attention: bool) -> None:
        super().__init__()
        self.attention = Attention(size) if attention else None
        self.mlp = nn.Sequential(
            nn.Linear(size if attention else 6 * size, 2 * size),
            nn.ReLU(),
            nn.Linear(2 * size, size),
        )
        self.decoder = nn.GRU(size, size, batch_first=True)
        self.logits = nn.Linear(size, CLASSES)

    def _plan_spelling(self, texts: Texts, actions: np.ndarray) -> Spelling:
        lengths = texts.offsets[actions + 1] - texts.offsets[actions] + 1
        offsets, action = offsets_of(lengths), np.arange(len(actions)).repeat(lengths)
        # Each action is read after word 0, the boundary, so the next one's boundary is its end.
        positions = np.arange(len(action)) + (texts.offsets[actions] - offsets[:-1] - 1)[action]
        words = texts.words[positions]
        words[offsets[:-1]] = 0
        bounds = np.array([0, len(actions)])
        recurrence, path = plan_grus(self.logits.weight, words, offsets, bounds, started=True)
        wanted = texts.ids[np.append(words[1:], 0)] % CLASSES
        if isinstance(recurrence, Packing):  # a row for each token, so follow the rows' order
            order = np.argsort(path)
            return Spelling(recurrence, None, wanted[order], action[order], lengths)
        return Spelling(recurrence, path, wanted, action, lengths)

    def plan_surprise(
        self, texts: Texts, before: np.ndarray, actions: np.ndarray, after: np.ndarray
    ) -> Surprise:
        spelling = self._plan_spelling(texts, actions)
        if self.attention is None:
            return Surprise(texts.last(np.hstack([before, after])), spelling)
        return Surprise(self.attention.plan(texts, before[:, 0], after[:, 0]), spelling)

    def plan_losses(
        self, texts: Texts, before: np.ndarray, actions: np.ndarray, after: np.ndarray
    ) -> Losses:
        kinds, kind = distinct(actions)
        surprise = self.plan_surprise(texts, before, np.concatenate([actions, kinds]), after)
        return Losses(surprise, texts.last(kinds), kind)

    def _guess(self, encoded: Encoded, plan: Surprise) -> Tensor:
        """The decoder's first state, from the change alone: [batch, size]."""
        if isinstance(plan.change, np.ndarray):
            return through(self.mlp, take(encoded.vectors, plan.change).flatten(1))
        assert self.attention is not None
        return through(self.mlp, self.attention(encoded, plan.change))

    def _decoding_loss(self, encoded: Encoded, start: Tensor, plan: Spelling) -> Tensor:
        """Cross-entropy per token of each action and its end, with teacher forcing: [actions]."""
        states = run_grus([self.decoder], encoded.embedded, plan.recurrence, start)
        logits = through(self.logits, states if plan.path is None else take(states, plan.path))
        losses = cross_entropy(logits, plan.wanted)
        totals = losses.new_zeros(len(start)).index_add(0, to_device(plan.action, losses), losses)
        return totals / to_device(plan.lengths, totals)

    def surprise(self, encoded: Encoded, plan: Surprise) -> Tensor:
        """The inverse-dynamics loss of each transition, which is also its curiosity: [batch]."""
        return self._decoding_loss(encoded, self._guess(encoded, plan), plan.spelling)

    def losses(self, encoded: Encoded, plan: Losses) -> dict[str, Tensor]:
        """The mean surprise, and the mean loss of rebuilding each action from its own encoding."""
        starts = torch.cat([self._guess(encoded, plan.surprise), take(encoded.vectors, plan.kinds)])
        losses = self._decoding_loss(encoded, starts, plan.surprise.spelling)
        surprise, rebuild = losses.split([len(plan.kind), len(plan.kinds)])
        return {
            "inverse_dynamics": surprise.mean(),
            "rebuild_action": take(rebuild, plan.kind).mean(),
        }
