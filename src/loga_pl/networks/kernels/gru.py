"""A GRU over the prefix tree of a batch of texts.

A one-way GRU's state depends only on the words so far, and game texts share long beginnings (a
room's description, "You are carrying"), so each distinct beginning is run once.
"""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from loga_pl.networks.kernels.library import BLOCK, call, transposed


class PrefixTree(NamedTuple):
    levels: np.ndarray  # [depth + 1] the first node at each depth
    parent: np.ndarray  # [nodes] -1 for a first word
    word: np.ndarray  # [nodes]
    path: np.ndarray  # [tokens] the node that each token reaches


def prefix_tree(words: np.ndarray, offsets: np.ndarray) -> PrefixTree:
    """The tree of the non-empty texts `words[offsets[i]:offsets[i + 1]]`."""
    texts = len(offsets) - 1
    table = np.full(2 << len(words).bit_length(), -1, np.int64)
    alive, path, parent, word, levels = np.empty((5, len(words) + 1), np.int64)
    arrays = (alive, path, parent, word, levels)
    depth = call("gru", "prefix_tree", texts, offsets, words, len(table), table, *arrays)
    nodes = levels[depth]
    return PrefixTree(levels[: depth + 1], parent[:nodes], word[:nodes], path[:-1])


class _TreeGRU(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor, bias: Tensor, tree: PrefixTree) -> Tensor:
        size, nodes = weight.shape[1], len(tree.parent)
        ctx.shape = (size, len(tree.levels) - 1, tree.levels, tree.parent, tree.word)
        ctx.words = len(inputs)
        states = weight.new_empty(nodes, size)
        gates = weight.new_empty(nodes, 4 * size) if ctx.needs_input_grad[0] else None
        scratch = weight.new_empty(BLOCK, 4 * size)
        weights = (transposed(weight), bias)
        call("gru", "gru_forward", *ctx.shape, inputs, *weights, states, gates, scratch)
        ctx.save_for_backward(weight, states, gates)
        return states

    @staticmethod
    def backward(ctx: Any, d_states: Tensor) -> tuple[Tensor | None, ...]:
        weight, states, gates = ctx.saved_tensors
        gate_size, size = weight.shape
        d_inputs = weight.new_zeros(ctx.words, gate_size)
        gradients = (d_inputs, torch.zeros_like(weight), weight.new_zeros(gate_size))
        d_states = d_states.clone(memory_format=torch.contiguous_format)
        scratch = weight.new_empty(2 * BLOCK, 5 * size)
        saved = (weight, states, gates)
        call("gru", "gru_backward", *ctx.shape, *saved, d_states, *gradients, scratch)
        return *gradients, None


def run_gru(
    gru: nn.GRU, embedded: Tensor, words: np.ndarray, offsets: np.ndarray
) -> tuple[Tensor, np.ndarray]:
    """What `encoder.run_gru` returns, with a row for each node of the prefix tree."""
    used, words = np.unique(words, return_inverse=True)
    tree = prefix_tree(words, offsets)
    weight_in, weight, bias_in, bias = gru.parameters()
    inputs = nn.functional.linear(
        embedded.index_select(0, torch.from_numpy(used)), weight_in, bias_in
    )
    states = _TreeGRU.apply(inputs.float(), weight, bias, tree)  # type: ignore[no-untyped-call]
    return states, tree.path
