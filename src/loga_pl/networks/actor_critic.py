"""KG-A2C's network: from texts, graph and score to a value, and to a command word by word."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from loga_pl.configurable import Configurable
from loga_pl.envs.experience import Observation
from loga_pl.errors import UserError, require_within
from loga_pl.networks.carried_text import FIELDS, CarriedText
from loga_pl.networks.decoder import CODE_WORDS, START, Decoder, Decoding, Grammar
from loga_pl.networks.graph_attention import HEAD, GraphAttention, GraphDropout, read_graph
from loga_pl.networks.transfer import to_device

SCORE_BITS = 9


class Dropout(NamedTuple):
    """One state's multipliers. Acting draws them and learning reuses them, to stay on policy."""

    graph: GraphDropout
    spelling: np.ndarray  # [CODE_WORDS, embedding size]


class Appraisal(NamedTuple):
    values: Tensor  # [states]
    template_logits: Tensor  # [states, templates]
    decoding: Decoding


class ActorCritic(Configurable, nn.Module):
    """The network of `KGA2C`. It reads the fields of `KnowledgeGraph`.

    Args:
        hash_count: The number of state hashes, which must be 0.
        size: The width of its layers. Nodes and dictionary words get half of it.
        dropout: In the graph attention, and on a template's words.
    """

    def __init__(self, hash_count: int = 0, size: int = 100, dropout: float = 0.2) -> None:
        super().__init__()
        if hash_count:
            raise UserError("model.network: KG-A2C reads no hash. Set data.state_hash to null.")
        require_within("model.network.size", size, 2, 4096)
        require_within("model.network.dropout", dropout, 0, 0.99)
        self.hash_count, self.size, self.dropout = hash_count, size, dropout
        self.text = CarriedText(size)
        self.summary = nn.Linear(
            len(FIELDS) * size, 2 * size
        )  # the state's part, and the decoder's
        self.graph = GraphAttention(size // 2, size)
        self.state = nn.Linear(2 * size + 1 + SCORE_BITS, size)
        self.value = nn.Linear(size, 1)
        self.decoder = Decoder(size, size // 2)

    def draw_dropout(self, seen: Observation, rng: np.random.Generator) -> Dropout | None:
        if not (self.dropout and self.training):
            return None
        graph, width = read_graph(seen.fields["graph"]), self.size // 2
        nodes, edges = len(graph.nodes), graph.edges.shape[1]
        ends = np.cumsum([nodes * width, edges, nodes * HEAD, CODE_WORDS * width]).tolist()
        kept = rng.random(ends[3], np.float32) >= self.dropout
        scale = kept * np.float32(1 / (1 - self.dropout))
        inputs, weights, outputs, words = map(scale.__getitem__, map(slice, [0, *ends], ends))
        graphs = GraphDropout(inputs.reshape(nodes, width), weights, outputs.reshape(nodes, HEAD))
        return Dropout(graphs, words.reshape(CODE_WORDS, width))

    def appraise(
        self,
        seen: Sequence[Observation],
        read: Tensor,
        grammar: Grammar,
        dropout: Sequence[Dropout] = (),
    ) -> Appraisal:
        """`read` is what `text` made of these observations."""
        fields = [each.fields for each in seen]
        parts = zip(*(each.graph for each in dropout), strict=True)
        joined = GraphDropout(*map(np.concatenate, parts)) if dropout else None
        graphs = self.graph([read_graph(each["graph"]) for each in fields], joined)
        scores = to_device(score_code(np.array([int(each["score"]) for each in fields])), read)
        texts, hidden = self.summary(read).relu().chunk(2, 1)
        state = self.state(torch.cat([graphs, texts, scores.to(texts.dtype)], 1)).relu()
        logits, decoding = self.decoder.template_logits(state, hidden, len(grammar.templates))
        return Appraisal(self.value(state)[:, 0].to(logits.dtype), logits, decoding)

    def first_object(
        self,
        decoding: Decoding,
        templates: np.ndarray,
        grammar: Grammar,
        dropout: Sequence[Dropout] = (),
    ) -> tuple[Tensor, Decoding]:
        """The logits of the first slot's word, unmasked: [states, words]."""
        multipliers = np.stack([each.spelling for each in dropout]) if dropout else None
        decoding = self.decoder.given_template(decoding, grammar.spelling[templates], multipliers)
        return self.decoder.object_logits(decoding, np.full(len(templates), START), grammar.words)

    def second_object(self, decoding: Decoding, first: np.ndarray, grammar: Grammar) -> Tensor:
        return self.decoder.object_logits(decoding, first, grammar.words)[0]


def score_code(scores: np.ndarray) -> np.ndarray:
    """A sign and then the bits, the highest first: [scores, 1 + SCORE_BITS]."""
    sizes = np.minimum(np.abs(scores), 2**SCORE_BITS - 1)
    bits = sizes[:, None] >> np.arange(SCORE_BITS)[::-1] & 1
    return np.column_stack([scores < 0, bits]).astype(np.float32)
