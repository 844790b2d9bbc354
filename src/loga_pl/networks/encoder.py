"""Eq. 2's four GRUs: one each for the feedback, the inventory, the look and the action."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from torch import Tensor, nn

from loga_pl.networks.encoded import Encoded, offsets_of
from loga_pl.networks.kernels.tree import distinct
from loga_pl.networks.recurrence import run_grus
from loga_pl.networks.words import BOUNDARY, WordEmbedding, tokenize


@dataclass(frozen=True)
class EncodedWords(Encoded):
    """Encoded texts, with the words that the action decoder reads and predicts."""

    ids: np.ndarray  # [distinct words] with BOUNDARY first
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
        ids, words = distinct(np.concatenate([[BOUNDARY], *tokens]))
        embedded, words = self.embedding(ids), words[1:]
        bounds = offsets_of([len(group) for group in groups])
        vectors, path = run_grus(list(self.grus), embedded, words, offsets, bounds)
        return EncodedWords(vectors, path, offsets, ids, embedded, words)
