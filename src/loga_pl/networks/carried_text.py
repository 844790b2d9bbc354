"""KG-A2C's four GRUs, each of which begins a step's text where it ended the last step's."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from loga_pl.envs.experience import Observation
from loga_pl.networks.encoded import offsets_of, take
from loga_pl.networks.kernels.tree import distinct
from loga_pl.networks.recurrence import Recurrence, plan_grus, run_grus
from loga_pl.networks.transfer import ship, to_device
from loga_pl.networks.words import WordEmbedding, rows_of, tokenize

FIELDS = ("look", "inventory", "feedback", "command")
MOST_TOKENS = 300


@lru_cache(maxsize=1 << 14)
def last_tokens(text: str) -> np.ndarray:
    return tokenize(text)[-MOST_TOKENS:]


class Plan(NamedTuple):
    rows: list[np.ndarray]  # of each GRU's embedding table
    recurrence: Recurrence
    start: np.ndarray  # [4 * runs, size]
    ends: np.ndarray  # [observations, 4] the row of each text's last state


class CarriedText(nn.Module):
    def __init__(self, size: int) -> None:
        super().__init__()
        self.size = size
        self.embeddings = nn.ModuleList(WordEmbedding(size) for _ in FIELDS)
        self.grus = nn.ModuleList(nn.GRU(size, size) for _ in FIELDS)

    def forward(
        self, runs: Sequence[Sequence[Observation]], memories: Sequence[np.ndarray | None]
    ) -> Tensor:
        """The GRUs' states after each observation of each run of steps: [observations, 4 * size].

        A run goes on from its memory, a row of an earlier result, or from zeros. Carrying a state
        is the same as reading on, so each GRU reads a whole run as one text.
        """
        like = next(self.parameters())
        plan = ship(self._plan(runs, memories, like), like.device)
        embedded = torch.cat(
            [table(r) for table, r in zip(self.embeddings, plan.rows, strict=True)]
        )
        start = to_device(plan.start, like).to(like.dtype)
        states = run_grus(list(self.grus), embedded, plan.recurrence, start)
        return take(states, plan.ends).flatten(1)

    def _plan(
        self,
        runs: Sequence[Sequence[Observation]],
        memories: Sequence[np.ndarray | None],
        like: Tensor,
    ) -> Plan:
        fields = [seen.fields for run in runs for seen in run]
        rows, words, lengths, known = [], [], list[int](), 0
        for name in FIELDS:
            tokens = [last_tokens(each[name]) for each in fields]
            ids, own = distinct(np.concatenate(tokens))
            rows.append(rows_of(ids))
            words.append(own + known)
            lengths += map(len, tokens)
            known += len(ids)
        steps = offsets_of(lengths)
        offsets = steps[offsets_of([len(run) for run in runs] * len(FIELDS))]
        bounds = len(runs) * np.arange(len(FIELDS) + 1)
        recurrence, path = plan_grus(like, np.concatenate(words), offsets, bounds, started=True)
        zeros = np.zeros(len(FIELDS) * self.size, np.float32)
        start = np.stack([zeros if memory is None else memory for memory in memories])
        start = start.reshape(len(runs), len(FIELDS), -1).swapaxes(0, 1).reshape(-1, self.size)
        return Plan(rows, recurrence, start, path[steps[1:] - 1].reshape(len(FIELDS), -1).T.copy())
