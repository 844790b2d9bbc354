"""KG-A2C's decoders, which compose a command from a template and two dictionary words."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from loga_pl.errors import UserError
from loga_pl.games.actions import SLOT
from loga_pl.games.vocabulary import read_vocabulary
from loga_pl.networks.encoded import take
from loga_pl.networks.transfer import to_device

# A story uses the first rows of each layer, so the weights have one shape for every story.
MOST_TEMPLATES, MOST_WORDS = 1024, 4096
START = MOST_WORDS  # the embedding that stands before the first object, and for unknown words
CODE_WORDS = 4  # of a template, besides its slots


class Grammar:
    """A story's vocabulary as the decoders' classes."""

    def __init__(self, text: str) -> None:
        self.vocabulary = vocabulary = read_vocabulary(text)
        self.templates, self.words = vocabulary.templates, len(vocabulary.words)
        if len(self.templates) > MOST_TEMPLATES or self.words > MOST_WORDS:
            raise UserError(
                f"KG-A2C takes up to {MOST_TEMPLATES:,} templates and {MOST_WORDS:,} words. "
                f"This story has {len(self.templates):,} and {self.words:,}."
            )
        self.numbers = {template: number for number, template in enumerate(self.templates)}
        self.slots = np.array([template.count(SLOT) for template in self.templates])
        self.spelling = np.full((len(self.templates), CODE_WORDS), -1)  # padded with -1
        for row, template in zip(self.spelling, self.templates, strict=True):
            own = [vocabulary.number(word) for word in template.split() if word != SLOT]
            own = own[:CODE_WORDS]
            row[: len(own)] = [START if number is None else number for number in own]
        self.allowed = lru_cache(maxsize=1 << 12)(self._allowed)

    def _allowed(self, mask: str) -> tuple[list[str], np.ndarray]:
        """A mask's whole words and their numbers. An empty one allows every word."""
        words = mask.split() or list(self.vocabulary.words)
        numbers = map(self.vocabulary.number, words) if mask else range(self.words)
        return words, np.fromiter(numbers, np.int64)

    def object_number(self, name: str) -> int | None:
        """A phrase is known by its last word."""
        return self.vocabulary.number(name.rpartition(" ")[2])


read_grammar = lru_cache(maxsize=64)(Grammar)


class Decoding(NamedTuple):
    """Where the decoders stand, for each state."""

    hidden: Tensor
    code: Tensor | None = None  # the template's, once it is chosen


class Decoder(nn.Module):
    def __init__(self, size: int, embedding_size: int) -> None:
        super().__init__()
        self.template_cell, self.object_cell = nn.GRUCell(size, size), nn.GRUCell(size, size)
        self.templates, self.objects = nn.Linear(size, MOST_TEMPLATES), nn.Linear(size, MOST_WORDS)
        self.embedding = nn.Embedding(MOST_WORDS + 1, embedding_size)
        self.speller = nn.LSTMCell(embedding_size, embedding_size)
        self.code = nn.Linear(embedding_size, embedding_size)
        self.object_input = nn.Linear(2 * embedding_size, size)

    def template_logits(self, state: Tensor, hidden: Tensor, count: int) -> tuple[Tensor, Decoding]:
        hidden = self.template_cell(state, hidden)
        return _first(self.templates, hidden, count), Decoding(hidden)

    def given_template(
        self, decoding: Decoding, spelling: np.ndarray, dropout: np.ndarray | None
    ) -> Decoding:
        """`spelling` is [states, CODE_WORDS], and `dropout` multiplies its embeddings."""
        length = max(1, int((spelling >= 0).sum(1).max()))
        words = take(self.embedding.weight, np.maximum(spelling[:, :length], 0))
        if dropout is not None:
            words = words * to_device(dropout[:, :length].copy(), words).to(words.dtype)
        state, states = None, []
        for word in words.unbind(1):
            state = self.speller(word, state)
            states.append(state[0])
        last = np.maximum((spelling >= 0).sum(1) - 1, 0) * len(spelling) + np.arange(len(spelling))
        return decoding._replace(code=self.code(take(torch.cat(states), last)).tanh())

    def object_logits(
        self, decoding: Decoding, previous: np.ndarray, count: int
    ) -> tuple[Tensor, Decoding]:
        """For the next slot, given the word in the last, or START."""
        assert decoding.code is not None
        joined = torch.cat([take(self.embedding.weight, previous), decoding.code], 1)
        hidden = self.object_cell(self.object_input(joined).relu(), decoding.hidden)
        return _first(self.objects, hidden, count), decoding._replace(hidden=hidden)


def _first(layer: nn.Linear, x: Tensor, count: int) -> Tensor:
    """A layer's first outputs, in at least single precision, which a softmax needs."""
    logits = nn.functional.linear(x, layer.weight[:count], layer.bias[:count])
    return logits.to(torch.promote_types(logits.dtype, torch.float32))
