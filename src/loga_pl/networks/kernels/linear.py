"""Linear layers on the kernels' products, which do not depend on the number of threads."""

from typing import Any

import torch
from torch import Tensor, nn

from loga_pl.networks.kernels import library
from loga_pl.networks.kernels.library import call


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        ctx.save_for_backward(x, weight)
        ctx.shape = (x.shape[0], *weight.shape)
        y = x.new_empty(ctx.shape[:2])
        call("linear_forward", *ctx.shape, x, weight, bias, y)
        return y

    @staticmethod
    def backward(ctx: Any, d_y: Tensor) -> tuple[Tensor | None, ...]:
        x, weight = ctx.saved_tensors
        d_x = torch.empty_like(x) if ctx.needs_input_grad[0] else None
        d_weight, d_bias = torch.empty_like(weight), weight.new_empty(ctx.shape[1])
        call("linear_backward", *ctx.shape, x, weight, d_bias, d_y.contiguous(), d_weight, d_x)
        return d_x, d_weight, d_bias


def through(layers: nn.Module, x: Tensor) -> Tensor:
    """`layers(x)` for a layer or a `Sequential` and x [rows, _], in the kernels where they can."""
    for layer in layers if isinstance(layers, nn.Sequential) else [layers]:
        if isinstance(layer, nn.Linear) and library.handles(x) and layer.out_features % 16 == 0:
            given = (x.contiguous(), layer.weight, layer.bias)
            x = _Linear.apply(*given)  # type: ignore[no-untyped-call]
        else:
            x = layer(x)
    return x
