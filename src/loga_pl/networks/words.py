"""Words, their ids and their embeddings, with no vocabulary to build or download."""

import re
from functools import lru_cache

import numpy as np
from torch import Tensor, nn

from loga_pl.hashing import stable_hash
from loga_pl.networks.encoded import take

ROWS = 4096
_TOKEN = re.compile(r"\w+|[^\w\s]+")


@lru_cache(maxsize=1 << 15)
def word_id(word: str) -> int:
    """One of ROWS² ids, the same in every process and run."""
    return stable_hash(word) % ROWS**2


BOUNDARY = word_id("")  # stands for an empty text, and for the start and the end of an action


@lru_cache(maxsize=1 << 15)
def tokenize(text: str) -> np.ndarray:
    """The ids of a text's lower-cased words and runs of punctuation. Never empty."""
    return np.array([*map(word_id, _TOKEN.findall(text.lower()))] or [BOUNDARY], np.int64)


def rows_of(ids: np.ndarray) -> np.ndarray:
    """The two rows of the embedding table that each id names: [2, words]."""
    return np.stack(np.divmod(ids, ROWS))


class WordEmbedding(nn.Module):
    """A word's vector is the sum of the two learned rows that its id names.

    One row a word would need a table of millions to keep a game's words apart. With two, a 2 MB
    table does, and the optimizer's pass over it stays cheap.
    """

    def __init__(self, size: int) -> None:
        super().__init__()
        self.table = nn.Embedding(ROWS, size)
        nn.init.normal_(self.table.weight, std=0.5**0.5)  # so that the sum has variance 1

    def forward(self, rows: np.ndarray) -> Tensor:
        """[2, words] -> [words, size]"""
        return take(self.table.weight, rows).sum(0)
