"""Eq. 2's four GRUs: one each for the feedback, the inventory, the look and the action."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from torch import nn

from loga_pl.networks.encoded import Encoded, Texts, offsets_of
from loga_pl.networks.kernels.tree import distinct
from loga_pl.networks.recurrence import Recurrence, plan_grus, run_grus
from loga_pl.networks.words import BOUNDARY, WordEmbedding, rows_of, tokenize


class Reading(NamedTuple):
    rows: np.ndarray  # of the embedding table
    recurrence: Recurrence


class TextEncoder(nn.Module):
    def __init__(self, size: int) -> None:
        super().__init__()
        self.embedding = WordEmbedding(size)
        self.grus = nn.ModuleList(nn.GRU(size, size) for _ in range(4))

    def plan(self, groups: Sequence[Sequence[str]]) -> tuple[Texts, Reading]:
        """Number four groups of texts in that order, each to be read by its own GRU."""
        tokens = [tokenize(text) for group in groups for text in group]
        offsets = offsets_of([len(ids) for ids in tokens])
        ids, words = distinct(np.concatenate([[BOUNDARY], *tokens]))
        bounds = offsets_of([len(group) for group in groups])
        recurrence, path = plan_grus(self.embedding.table.weight, words[1:], offsets, bounds)
        return Texts(offsets, path, ids, words[1:]), Reading(rows_of(ids), recurrence)

    def forward(self, texts: Texts, plan: Reading) -> Encoded:
        embedded = self.embedding(plan.rows)
        return Encoded(texts, run_grus(list(self.grus), embedded, plan.recurrence), embedded)
