"""Eq. 2's four GRUs: one each for the feedback, the inventory, the look and the action."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence

from loga_pl.networks.encoded import Encoded, offsets_of, padding, take
from loga_pl.networks.kernels import gru as kernel
from loga_pl.networks.kernels import library
from loga_pl.networks.words import BOUNDARY, WordEmbedding, tokenize


def run_gru(
    gru: nn.GRU, embedded: Tensor, words: np.ndarray, offsets: np.ndarray
) -> tuple[Tensor, np.ndarray]:
    """Run `gru` over the texts `embedded[words[offsets[i]:offsets[i + 1]]]`.

    Returns its states [tokens, size], and the row of each token among them. The texts are packed,
    which is the form that cuDNN takes.
    """
    positions, mask = padding(offsets, np.argsort(-np.diff(offsets), kind="stable"))
    order = positions.T[mask.T]
    states, _ = gru(PackedSequence(take(embedded, words[order]), torch.from_numpy(mask.sum(0))))
    return states.data, np.argsort(order)


@dataclass(frozen=True)
class EncodedWords(Encoded):
    """Encoded texts, with the words that the action decoder reads and predicts."""

    ids: np.ndarray  # [distinct words] sorted
    embedded: Tensor  # [distinct words, size]
    words: np.ndarray  # [tokens] indices into both


class TextEncoder(nn.Module):
    def __init__(self, size: int) -> None:
        super().__init__()
        self.embedding = WordEmbedding(size)
        self.grus = nn.ModuleList(nn.GRU(size, size) for _ in range(4))

    def forward(self, groups: Sequence[Sequence[str]]) -> EncodedWords:
        """Encode four groups of texts, each with its own GRU, and number them in that order."""
        tokens = [tokenize(text) for group in groups for text in group]
        offsets = offsets_of([len(ids) for ids in tokens])
        ids, words = np.unique(np.concatenate([*tokens, [BOUNDARY]]), return_inverse=True)
        embedded = self.embedding(ids)
        run = kernel.run_gru if library.handles(embedded) else run_gru
        bounds = offsets_of([len(group) for group in groups])
        vectors: list[Tensor] = []
        paths = []
        for gru, first, end in zip(self.grus, bounds[:-1], bounds[1:], strict=True):
            assert isinstance(gru, nn.GRU)
            own = offsets[first : end + 1]
            states, path = run(gru, embedded, words[own[0] : own[-1]], own - own[0])
            paths.append(path + sum(map(len, vectors)))
            vectors.append(states)
        return EncodedWords(
            torch.cat(vectors), np.concatenate(paths), offsets, ids, embedded, words[:-1]
        )
