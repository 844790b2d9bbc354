"""KG-A2C's reading of its graph: one head of attention along the edges, flattened."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from loga_pl.hashing import stable_hash
from loga_pl.networks.encoded import offsets_of, take
from loga_pl.networks.kernels.tree import distinct
from loga_pl.networks.transfer import ship, to_device
from loga_pl.state.knowledge_graph import read_edges

NODES = 1024  # names share these by hash
HEAD = 3
SLOPE = 0.2


class Graph(NamedTuple):
    nodes: np.ndarray  # those of the NODES that have an edge
    edges: np.ndarray  # [2, edges] the source and the target, as indices into `nodes`


@lru_cache(maxsize=1 << 14)
def _node(name: str) -> int:
    return stable_hash(name) % NODES


@lru_cache(maxsize=1 << 12)
def read_graph(text: str) -> Graph:
    edges = {(_node(source), _node(target)) for source, target in read_edges(text)}
    nodes, ends = distinct(np.array(sorted(edges), np.int64).reshape(-1, 2).T)
    return Graph(nodes, ends)


class GraphDropout(NamedTuple):
    """What dropout multiplies one graph's numbers by, or several graphs' end to end."""

    inputs: np.ndarray  # [nodes, embedding size]
    weights: np.ndarray  # [edges]
    outputs: np.ndarray  # [nodes, HEAD]


class Plan(NamedTuple):
    used: np.ndarray  # those of the NODES that any graph has
    nodes: np.ndarray  # every graph's, as indices into `used`
    sources: np.ndarray  # [edges] indices into `nodes`
    targets: np.ndarray
    cells: np.ndarray  # [nodes] where each stands in a table of graphs by `used`
    dropout: GraphDropout | None


class GraphAttention(nn.Module):
    """Only nodes that have an edge are computed. Any other would give zeros."""

    def __init__(self, embedding_size: int, size: int) -> None:
        super().__init__()
        self.embedding = nn.Parameter(torch.zeros(NODES, embedding_size))
        self.head = nn.Parameter(nn.init.xavier_uniform_(torch.empty(embedding_size, HEAD), 2**0.5))
        self.score = nn.Parameter(nn.init.xavier_uniform_(torch.empty(HEAD, 2), 2**0.5))
        bound = (NODES * HEAD) ** -0.5
        # A linear layer on the flattened nodes, with each node's part in a row.
        self.weight = nn.Parameter(torch.empty(NODES, HEAD, size).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.zeros(size))

    def forward(self, graphs: Sequence[Graph], dropout: GraphDropout | None) -> Tensor:
        """[graphs, size]"""
        plan = ship(_plan(graphs, dropout), self.bias.device)

        def dropped(x: Tensor, part: int) -> Tensor:
            return x if plan.dropout is None else x * to_device(plan.dropout[part], x).to(x.dtype)

        embedded = take(self.embedding, plan.used)
        if plan.dropout is None:
            heads = take(embedded @ self.head, plan.nodes)
        else:
            heads = dropped(take(embedded, plan.nodes), 0) @ self.head
        heads = heads.to(embedded.dtype)
        own, other = (heads @ self.score).to(heads.dtype).unbind(1)
        scores = take(own, plan.sources) + take(other, plan.targets)
        scores, sources = nn.functional.leaky_relu(scores, SLOPE), to_device(plan.sources, heads)
        tops = own.new_zeros(len(own)).scatter_reduce(
            0, sources, scores.detach(), "amax", include_self=False
        )
        odds = (scores - tops[sources]).exp().to(heads.dtype)
        weights = odds / take(torch.zeros_like(own).index_add(0, sources, odds), plan.sources)
        heard = dropped(weights, 1)[:, None] * take(heads, plan.targets)
        nodes = dropped(nn.functional.elu(torch.zeros_like(heads).index_add(0, sources, heard)), 2)
        table = nodes.new_zeros(len(graphs) * len(plan.used), HEAD)
        table = table.index_add(0, to_device(plan.cells, nodes), nodes)
        flat = table.view(len(graphs), len(plan.used) * HEAD)
        return torch.addmm(self.bias, flat, take(self.weight, plan.used).flatten(0, 1))


def _plan(graphs: Sequence[Graph], dropout: GraphDropout | None) -> Plan:
    sizes = [len(graph.nodes) for graph in graphs]
    used, nodes = distinct(np.concatenate([graph.nodes for graph in graphs]))
    firsts = offsets_of(sizes).tolist()
    edges = np.concatenate([g.edges + first for g, first in zip(graphs, firsts, strict=False)], 1)
    cells = np.repeat(np.arange(len(graphs)), sizes) * len(used) + nodes
    return Plan(used, nodes, edges[0], edges[1], cells, dropout)
