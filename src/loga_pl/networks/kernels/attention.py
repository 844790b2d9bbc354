"""The attention of Appendix B.1, fused with its mean over tokens.

attention.c and attention_backward.c explain how they avoid most of the projection's arithmetic.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from loga_pl.networks.encoded import Encoded
from loga_pl.networks.kernels.library import Field, call
from loga_pl.networks.kernels.matrices import multiply, project, sum_rows, weight_gradients
from loga_pl.networks.kernels.pairs import Plan, plan_pairs

WIDEST_PANEL = 64  # as in product.h
MOST_PARTS = 16  # each has a copy of the projection's gradient, whatever the number of threads
ENTRIES_IN_PART = 512


def _sizes(plan: Plan, size: int) -> tuple[int, ...]:
    return size, len(plan.lengths), len(plan.run_parent), len(plan.chunks), plan.longest_key


def _marks(rows: int, size: int) -> np.ndarray:
    return np.empty((rows, -(-size // 64)), np.int64)


class _PooledAttention(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, plan: Plan, keep: bool, vectors: Tensor, weight: Tensor, bias: Tensor
    ) -> Tensor:
        new, size, runs = vectors.new_empty, vectors.shape[1], len(plan.run_parent)
        ctx.plan = plan
        ctx.kept = (_marks(len(plan.entry_row), size), new(runs, size)) if keep else (None, None)
        ctx.save_for_backward(vectors, weight)
        folded, panels = new(size, 2 * size), new(2 * size, size + WIDEST_PANEL)
        linear, out = new(len(plan.row_node), size), new(len(plan.lengths), size)
        shared: tuple[Field, ...] = (*_sizes(plan, size), *plan[:8], vectors, weight, *ctx.kept)
        fields = (*shared, new(size), folded, panels, linear, new(runs, size), out)
        call("attention", "attention_prepare", *fields)
        keys = plan.text_rows
        project((vectors, plan.row_node[:keys]), folded[:, :size], bias, linear[:keys])
        project((vectors, plan.row_node[keys:]), folded[:, size:], None, linear[keys:])
        call("attention", "attention_forward", *fields)
        return out

    @staticmethod
    def backward(ctx: Any, d_out: Tensor) -> tuple[Tensor | None, ...]:
        plan: Plan = ctx.plan
        vectors, weight = ctx.saved_tensors
        new, size, runs = vectors.new_empty, vectors.shape[1], len(plan.run_parent)
        uses = plan.row_node[np.concatenate([plan.entry_row, plan.word_row])]
        parts = min(len(plan.entry_row) // ENTRIES_IN_PART + 1, MOST_PARTS)
        usual, d_bias, d_uses = new(runs, size), new(size), new(len(uses), size)
        d_features, features = new(runs, 4 * size), new(runs, 4 * size)
        d_weights = new(parts + 1, size, 4 * size)
        shared: tuple[Field, ...] = (*_sizes(plan, size), *plan[:8], vectors, weight, *ctx.kept)
        slopes = (d_out.contiguous(), usual, new(runs, size), _marks(runs, size), d_bias)
        fields = (*shared, *slopes, d_features, features, d_uses, parts, d_weights)
        call("attention_backward", "attention_slopes", *fields)
        multiply(usual, weight, None, d_features)
        call("attention_backward", "attention_backward", *fields)
        weight_gradients(usual, features, d_weights[parts], None)
        return None, None, sum_rows(d_uses, uses, vectors.shape[0]), d_weights.sum(0), d_bias


def attend(projection: nn.Linear, encoded: Encoded, text: np.ndarray, key: np.ndarray) -> Tensor:
    """What `attention.attend` returns."""
    given = (encoded.vectors, projection.weight, projection.bias)
    pooled: Tensor = _PooledAttention.apply(  # type: ignore[no-untyped-call]
        plan_pairs(encoded, text, key), torch.is_grad_enabled(), *given
    )
    return pooled
