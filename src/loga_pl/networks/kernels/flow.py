"""What `networks/flow.py` computes before its projection, with no padding."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from loga_pl.networks.kernels.library import call


class _Flow(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, c: Tensor, q: Tensor, w: Tensor, c_offsets: np.ndarray, q_offsets: np.ndarray
    ) -> Tensor:
        tokens, size = c.shape
        out, beta = c.new_empty(tokens, 4 * size), c.new_empty(tokens)
        ctx.given = (size, len(c_offsets) - 1, c_offsets, q_offsets)
        call("flow_forward", *ctx.given, c, q, w, out, beta, None, None, None, None)
        ctx.save_for_backward(c, q, w, out, beta)
        return out

    @staticmethod
    def backward(ctx: Any, d_out: Tensor) -> tuple[Tensor | None, ...]:
        c, q, w, *_ = ctx.saved_tensors
        d_c, d_q, d_w = (
            torch.empty_like(c),
            torch.empty_like(q),
            w.new_empty(ctx.given[1], *w.shape),
        )
        call("flow_backward", *ctx.given, *ctx.saved_tensors, d_out.contiguous(), d_c, d_q, d_w)
        return d_c, d_q, d_w.sum(0), None, None


def flow(c: Tensor, q: Tensor, w: Tensor, c_offsets: np.ndarray, q_offsets: np.ndarray) -> Tensor:
    given = (c.contiguous(), q.contiguous(), w, c_offsets, q_offsets)
    joined: Tensor = _Flow.apply(*given)  # type: ignore[no-untyped-call]
    return joined
