"""GRUs over the prefix trees of a batch of texts.

A one-way GRU's state depends only on the words so far, and game texts share long beginnings (a
room's description, "You are carrying"), so each distinct beginning is run once.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from loga_pl.networks.kernels.library import MULTIPLE, call
from loga_pl.networks.kernels.tree import PrefixTree


class _TreeGRUs(torch.autograd.Function):
    """`weights` is W_ih, W_hh, b_ih and b_hh of each GRU in turn."""

    @staticmethod
    def forward(
        ctx: Any, tree: PrefixTree, keep: bool, x: Tensor, start: Tensor | None, *weights: Tensor
    ) -> Tensor:
        (vocabulary, width), size, nodes = x.shape, weights[1].shape[1], len(tree.parent)
        states = x.new_empty(nodes, size)
        states[: tree.node_bounds[0]] = 0 if start is None else start
        gates = x.new_empty(nodes, 4 * size) if keep else None
        links = (tree.node_bounds, tree.input_bounds, tree.parent, tree.input, tree.word)
        ctx.given = (size, width, len(weights) // 4, vocabulary, *links, start is None)
        call("gru_forward", *ctx.given, x, states, gates, None, None, None, *weights)
        ctx.save_for_backward(start, x, states, gates, *weights)
        return states

    @staticmethod
    def backward(ctx: Any, d_out: Tensor) -> tuple[Tensor | None, ...]:
        start, x, states, gates, *weights = ctx.saved_tensors
        d_x, d_start = torch.empty_like(x), None if start is None else x.new_empty(start.shape)
        d_weights = [torch.empty_like(weight) for weight in weights]
        gradients = (d_out.contiguous(), d_x, d_start)
        call("gru_backward", *ctx.given, x, states, gates, *gradients, *weights, *d_weights)
        return None, None, d_x, d_start, *d_weights


def run_grus(
    grus: Sequence[nn.Module], embedded: Tensor, tree: PrefixTree, start: Tensor | None
) -> Tensor:
    """What `recurrence.run_grus` returns, with a row for each node of the prefix trees."""
    names = ("weight_ih_l0", "weight_hh_l0", "bias_ih_l0", "bias_hh_l0")
    weights = [getattr(gru, name) for gru in grus for name in names]
    size = weights[1].shape[1]
    if size % MULTIPLE or embedded.shape[1] % MULTIPLE:
        # A unit whose weights are all 0 stays at 0, and changes no other.
        weights = [_widened(weight, size) for weight in weights]
        embedded, start = _widened(embedded), None if start is None else _widened(start)
    given = (tree, torch.is_grad_enabled(), embedded, start)
    states: Tensor = _TreeGRUs.apply(*given, *weights)  # type: ignore[no-untyped-call]
    return states if states.shape[1] == size else states[:, :size]


def _widened(x: Tensor, gate: int = 0) -> Tensor:
    """With zeros up to whole vectors: in its rows, and in each `gate` of them if it has gates."""
    ends = (0, -x.shape[1] % MULTIPLE) if x.ndim == 2 else ()
    if not gate:
        return nn.functional.pad(x, ends)
    gates = torch.unflatten(x, 0, (3, gate))
    return nn.functional.pad(gates, (*ends, 0, -gate % MULTIPLE)).flatten(0, 1)
