"""The inverse-dynamics losses: spell out the action that led from one state to the next."""

import numpy as np
import torch
from torch import Tensor, nn

from loga_pl.networks.attention import Attention
from loga_pl.networks.encoded import offsets_of, take, to_device
from loga_pl.networks.encoder import EncodedWords
from loga_pl.networks.kernels.cross_entropy import cross_entropy
from loga_pl.networks.kernels.linear import through
from loga_pl.networks.kernels.tree import distinct
from loga_pl.networks.recurrence import run_grus

CLASSES = 1024  # words are predicted modulo this; a game's commands use a few hundred


class InverseDynamics(nn.Module):
    """All methods take indices into `encoded`: states [batch, 3] and actions [batch]."""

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

    def guess(self, encoded: EncodedWords, before: np.ndarray, after: np.ndarray) -> Tensor:
        """The decoder's first state, from the change alone: [batch, size]."""
        if self.attention is None:
            change = encoded.last(np.hstack([before, after])).flatten(1)
        else:
            change = self.attention(encoded, before[:, 0], after[:, 0])
        return through(self.mlp, change)

    def decoding_loss(self, encoded: EncodedWords, start: Tensor, actions: np.ndarray) -> Tensor:
        """Cross-entropy per token of each action and its end, with teacher forcing: [batch]."""
        lengths = encoded.offsets[actions + 1] - encoded.offsets[actions] + 1
        offsets, rows = offsets_of(lengths), np.arange(len(actions)).repeat(lengths)
        # Each action is read after word 0, the boundary, so the next one's boundary is its end.
        positions = np.arange(len(rows)) + (encoded.offsets[actions] - offsets[:-1] - 1)[rows]
        words = encoded.words[positions]
        words[offsets[:-1]] = 0
        bounds = np.array([0, len(actions)])
        states, path = run_grus([self.decoder], encoded.embedded, words, offsets, bounds, start)
        logits = through(self.logits, take(states, path))
        losses = cross_entropy(logits, encoded.ids[np.append(words[1:], 0)] % CLASSES)
        totals = losses.new_zeros(len(actions)).index_add(0, to_device(rows, losses), losses)
        return totals / to_device(lengths, totals)

    def surprise(
        self, encoded: EncodedWords, before: np.ndarray, actions: np.ndarray, after: np.ndarray
    ) -> Tensor:
        """The inverse-dynamics loss of each transition, which is also its curiosity: [batch]."""
        return self.decoding_loss(encoded, self.guess(encoded, before, after), actions)

    def losses(
        self, encoded: EncodedWords, before: np.ndarray, actions: np.ndarray, after: np.ndarray
    ) -> dict[str, Tensor]:
        """The mean surprise, and the mean loss of rebuilding each action from its own encoding."""
        kinds, index = distinct(actions)
        starts = torch.cat([self.guess(encoded, before, after), encoded.last(kinds)])
        losses = self.decoding_loss(encoded, starts, np.concatenate([actions, kinds]))
        surprise, rebuild = losses.split([len(actions), len(kinds)])
        return {"inverse_dynamics": surprise.mean(), "rebuild_action": take(rebuild, index).mean()}
