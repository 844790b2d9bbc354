"""GRUs over the prefix trees of a batch of texts.

A one-way GRU's state depends only on the words so far, and game texts share long beginnings (a
room's description, "You are carrying"), so each distinct beginning is run once.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from loga_pl.networks.kernels.library import Field, call, machine_word
from loga_pl.networks.kernels.matrices import multiply, project, sum_rows, weight_gradients
from loga_pl.networks.kernels.tree import PrefixTree, prefix_tree


def _forest(tree: PrefixTree, zero_roots: bool, weights: Sequence[Tensor]) -> tuple[Field, ...]:
    """The fields of gru.c's Forest, up to its states."""
    recurrent = np.array([*map(machine_word, weights[1::2])], np.int64)
    scratch = np.empty((8, len(tree.parent)), np.int64)
    shape = (weights[1].shape[1], len(weights) // 4, zero_roots)
    links = (tree.node_bounds, tree.parent, tree.input)
    return *shape, *links, recurrent, *scratch[:3], scratch[3:5], scratch[5:]


def _spans(bounds: np.ndarray) -> list[slice]:
    return [slice(*pair) for pair in pairwise(bounds.tolist())]


class _TreeGRUs(torch.autograd.Function):
    """`weights` is W_ih, W_hh, b_ih and b_hh of each GRU in turn."""

    @staticmethod
    def forward(
        ctx: Any, tree: PrefixTree, keep: bool, x: Tensor, start: Tensor | None, *weights: Tensor
    ) -> Tensor:
        size, nodes = x.shape[1], len(tree.parent)
        inputs = x.new_empty(len(tree.word), 3 * size)
        for i, own in enumerate(_spans(tree.input_bounds)):
            project((x, tree.word[own]), weights[4 * i], weights[4 * i + 2], inputs[own])
        states = x.new_empty(nodes, size)
        states[: tree.node_bounds[0]] = 0 if start is None else start
        gates = x.new_empty(nodes, 4 * size) if keep else None
        ctx.tree, ctx.zero_roots = tree, start is None
        call("gru", "gru_forward", *_forest(tree, start is None, weights), states, gates, inputs)
        ctx.save_for_backward(x, states, gates, *weights)
        return states

    @staticmethod
    def backward(ctx: Any, d_out: Tensor) -> tuple[Tensor | None, ...]:
        tree: PrefixTree = ctx.tree
        x, states, gates, *weights = ctx.saved_tensors
        size, roots = x.shape[1], int(tree.node_bounds[0])
        d_states, d_gates = torch.empty_like(states), torch.empty_like(gates)
        d_states[:roots] = 0
        live = np.zeros(len(tree.parent), np.int64)
        forest = (*_forest(tree, ctx.zero_roots, weights), states, gates)
        call("gru", "gru_backward", *forest, d_out.contiguous(), d_states, d_gates, live)

        nodes = np.flatnonzero(live[roots:]) + roots
        d_inputs = sum_rows((d_gates, nodes), tree.input[nodes], len(tree.word))
        d_inputs[:, 2 * size : 3 * size] = d_inputs[:, 3 * size :]
        d_words = x.new_empty(len(tree.word), size)
        d_weights = [torch.empty_like(weight) for weight in weights]
        node_spans = _spans(np.searchsorted(nodes, tree.node_bounds))
        for i, (own, span) in enumerate(zip(_spans(tree.input_bounds), node_spans, strict=True)):
            d_in, d_weight, d_bias_in, d_bias = d_weights[4 * i : 4 * i + 4]
            before, d_own = (states, tree.parent[nodes[span]]), d_inputs[own]
            weight_gradients((d_gates, nodes[span]), before, d_weight, d_bias)
            weight_gradients(d_own, (x, tree.word[own]), d_in, d_bias_in)
            multiply(d_own, weights[4 * i], None, d_words[own])
        d_start = None if ctx.zero_roots else d_states[:roots] + d_out[:roots]
        return None, None, sum_rows(d_words, tree.word, x.shape[0]), d_start, *d_weights


def run_grus(
    grus: Sequence[nn.Module],
    embedded: Tensor,
    words: np.ndarray,
    offsets: np.ndarray,
    bounds: np.ndarray,
    start: Tensor | None = None,
) -> tuple[Tensor, np.ndarray]:
    """What `recurrence.run_grus` returns, with a row for each node of the prefix trees."""
    tree = prefix_tree(words, offsets, bounds, own_roots=start is not None)
    names = ("weight_ih_l0", "weight_hh_l0", "bias_ih_l0", "bias_hh_l0")
    weights = [getattr(gru, name) for gru in grus for name in names]
    keep = torch.is_grad_enabled()
    states = _TreeGRUs.apply(tree, keep, embedded, start, *weights)  # type: ignore[no-untyped-call]
    return states, tree.path
