"""MPRC-DQN's network: it reads the text once for each template, and finds the objects in it."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from loga_pl.errors import UserError, require_within
from loga_pl.games.actions import marked, parse_action
from loga_pl.networks.base import QNetwork
from loga_pl.networks.encoded import offsets_of, spans, take
from loga_pl.networks.flow import AttentionFlow, Spans
from loga_pl.networks.kernels import library
from loga_pl.networks.kernels.tree import distinct
from loga_pl.networks.recurrence import BothWays, TwoWayGRU
from loga_pl.networks.transfer import ship, to_device
from loga_pl.networks.words import WordEmbedding, rows_of, tokenize, word_id
from loga_pl.replay.batch import Inputs

SEPARATOR = word_id("<separator>")  # no text has it, since it would be three tokens
TEMPLATE_TOKENS = 8
TOKENS_AT_ONCE = 4096  # on a CPU, so that a pass stays in the cache
_SEPARATOR = np.array([SEPARATOR])
_SLOTS = 2


@lru_cache(maxsize=1 << 14)
def passage(texts: tuple[str, ...], most_tokens: int) -> np.ndarray:
    """The ids of the first tokens of these texts, with a separator around each."""
    parts = (part for text in texts if text for part in (tokenize(text), _SEPARATOR))
    return np.concatenate([_SEPARATOR, *parts])[:most_tokens]


@lru_cache(maxsize=1 << 14)
def _query(action: str) -> tuple[str, int, int]:
    """A marked action's template, and the word to find for each slot."""
    parsed = parse_action(action)
    words = [int(tokenize(name)[-1]) for name in parsed.objects] + [SEPARATOR] * _SLOTS
    return parsed.template, words[0], words[1]


class Texts(NamedTuple):
    """A batch's tokens. Nothing is read until it is asked about."""

    passages: list[np.ndarray]  # of each state
    templates: list[np.ndarray]  # the distinct ones
    queries: np.ndarray  # [actions, 3] each one's template, and the word for each slot


class Plan(NamedTuple):
    """A pass is one state's passage read for one template."""

    rows: np.ndarray  # of the embedding table
    reading: BothWays  # the distinct passages and templates
    context: np.ndarray  # [tokens of all passes] rows of that reading
    query: np.ndarray  # the same of their templates
    context_spans: Spans
    query_spans: Spans
    rereading: BothWays
    mentions: np.ndarray  # [pairs, most mentions] indices of (token, slot)
    shares: np.ndarray  # each one's part in its slot's mean; 0 where it only pads


class Reader(QNetwork):
    """Q(state, action) from the places where the state's text mentions the action's objects.

    It reads any further fields first, such as `Retrieval`'s past looks, and then the look, the
    inventory and the feedback.

    Args:
        hash_count: The number of state hashes, which must be 0.
        size: The width of a GRU in each direction. The CPU kernels need a multiple of 16.
        embedding_size: The width of a word's vector.
        most_tokens: It reads this many tokens of a state, from the first.
    """

    def __init__(
        self, hash_count: int, size: int = 64, embedding_size: int = 100, most_tokens: int = 400
    ) -> None:
        super().__init__(hash_count, size)
        if hash_count:
            raise UserError("model.network: Reader reads no hash. Set data.state_hash to null.")
        require_within("model.network.embedding_size", embedding_size, 1, 4096)
        require_within("model.network.most_tokens", most_tokens, 1, 4096)
        self.most_tokens = most_tokens
        self.embedding = WordEmbedding(embedding_size)
        self.encoder = TwoWayGRU(embedding_size, size)
        self.attention, self.self_attention = AttentionFlow(size), AttentionFlow(size)
        self.norms = nn.ModuleList(nn.LayerNorm(size) for _ in range(2))
        self.grus = nn.ModuleList(TwoWayGRU(size, size) for _ in range(2))
        bound = (2 * size) ** -0.5
        # For slot 1's backward state, and slot 2's forward state.
        self.output = nn.Parameter(torch.empty(_SLOTS, size).uniform_(-bound, bound))

    @property
    def on_kernels(self) -> bool:
        return library.handles(self.output)

    @property
    def batch_invariant(self) -> bool:
        return self.on_kernels and not torch.is_autocast_enabled("cpu")

    def encode(self, inputs: Inputs) -> Texts:
        order = [*range(3, len(inputs.fields)), 2, 1, 0]
        passages = [
            passage(tuple(inputs.texts[i][state[i]] for i in order), self.most_tokens)
            for state in inputs.states.tolist()
        ]
        numbers: dict[str, int] = {}
        queries = [
            (numbers.setdefault(template, len(numbers)), *words)
            for template, *words in map(_query, map(marked, inputs.actions))
        ]
        templates = [tokenize(template)[:TEMPLATE_TOKENS] for template in numbers]
        return Texts(passages, templates, np.array(queries))

    def q_values(self, encoding: Texts, states: np.ndarray, actions: np.ndarray) -> Tensor:
        blocks = [np.arange(len(states))]
        if self.on_kernels:
            # Whole states go together, since their templates share the first reading.
            kinds = len(encoding.templates)
            passes = np.unique(states * kinds + encoding.queries[actions, 0]) // kinds
            tokens = np.bincount(passes, [len(encoding.passages[i]) for i in passes.tolist()])
            block = (tokens.cumsum() - tokens)[states] // TOKENS_AT_ONCE
            blocks = [np.flatnonzero(block == each) for each in np.unique(block)]
        parts = [self._run(self._plan(encoding, states[own], actions[own])) for own in blocks]
        if len(parts) == 1:
            return parts[0]
        return take(torch.cat(parts), np.argsort(np.concatenate(blocks)))

    def _plan(self, texts: Texts, states: np.ndarray, actions: np.ndarray) -> Plan:
        queries, kinds = texts.queries[actions], len(texts.templates)
        passes, own_pass = distinct(states * kinds + queries[:, 0])
        (read, context_of), (asked, query_of) = map(distinct, np.divmod(passes, kinds))
        tokens = [texts.passages[i] for i in read] + [texts.templates[i] for i in asked]
        offsets, flat = offsets_of([len(each) for each in tokens]), np.concatenate(tokens)
        ids, words = distinct(flat)
        context, context_offsets = spans(offsets, context_of)
        query, query_offsets = spans(offsets, len(read) + query_of)
        plan = Plan(
            rows_of(ids),
            self.encoder.plan(words, offsets),
            context,
            query,
            self.attention.plan(context_offsets),
            self.attention.plan(query_offsets),
            self.grus[0].plan(np.arange(len(context)), context_offsets),  # type: ignore[operator]
            *_mentions(flat[context], context_offsets, own_pass, queries[:, 1:]),
        )
        return ship(plan, self.output.device)

    def _run(self, plan: Plan) -> Tensor:
        read = self.encoder(self.embedding(plan.rows), plan.reading)
        own = plan.context_spans
        x = self.attention(take(read, plan.context), own, take(read, plan.query), plan.query_spans)
        y = self.grus[0](self.norms[0](x), plan.rereading)
        z = self.grus[1](self.norms[1](x + self.self_attention(y, own, y, own)), plan.rereading)
        # Q is linear, so each token has a value in each direction, and a slot takes their mean.
        values = (z.view(len(z), _SLOTS, -1) * self.output.flip(0)).sum(2).flatten()
        mentioned = take(values, plan.mentions) * to_device(plan.shares, values).to(values.dtype)
        return mentioned.cumsum(1)[:, -1]  # added in order, so that padding changes no bit


def _mentions(
    ids: np.ndarray, offsets: np.ndarray, passes: np.ndarray, words: np.ndarray
) -> Sequence[np.ndarray]:
    """For each pair, where its pass has the word for either slot, and each such place's share.

    A word that is missing stands at the first token for slot 1, and at the last for slot 2.
    """
    tokens, bounds = spans(offsets, passes)
    pair = np.repeat(np.arange(len(passes)), np.diff(bounds))
    found = ids[tokens, None] == words[pair]
    counts = np.add.reduceat(found, bounds[:-1], dtype=np.int64)
    found[bounds[:-1], 0] |= counts[:, 0] == 0
    found[bounds[1:] - 1, 1] |= counts[:, 1] == 0
    at, slot = found.nonzero()
    pair = pair[at]
    column = np.arange(len(pair)) - np.searchsorted(pair, pair)
    mentions = np.zeros((len(passes), column.max() + 1), np.int64)
    shares = np.zeros(mentions.shape, np.float32)
    mentions[pair, column] = _SLOTS * tokens[at] + 1 - slot  # the forward state comes first
    shares[pair, column] = 1 / np.maximum(counts[pair, slot], 1)
    return mentions, shares
