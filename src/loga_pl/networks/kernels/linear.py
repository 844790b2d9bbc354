"""A linear layer on the kernels' products."""

from typing import Any

import torch
from torch import Tensor, nn

from loga_pl.networks.kernels import library
from loga_pl.networks.kernels.matrices import multiply, project, weight_gradients


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        ctx.save_for_backward(x, weight)
        return project(x, weight, bias, x.new_empty(x.shape[0], weight.shape[0]))

    @staticmethod
    def backward(ctx: Any, d_out: Tensor) -> tuple[Tensor | None, ...]:
        (x, weight), d_out = ctx.saved_tensors, d_out.contiguous()
        d_weight, d_bias = torch.empty_like(weight), weight.new_empty(weight.shape[0])
        weight_gradients(d_out, x, d_weight, d_bias)
        needed = ctx.needs_input_grad[0]
        d_x = multiply(d_out, weight, None, torch.empty_like(x)) if needed else None
        return d_x, d_weight, d_bias


def apply(layers: nn.Module, x: Tensor) -> Tensor:
    """`layers(x)` for a layer or a `Sequential`, through the kernels where they can: [rows, _]."""
    for layer in layers if isinstance(layers, nn.Sequential) else [layers]:
        if isinstance(layer, nn.Linear) and library.handles(x) and layer.out_features % 16 == 0:
            x = _Linear.apply(x.contiguous(), layer.weight, layer.bias)  # type: ignore[no-untyped-call]
        else:
            x = layer(x)
    return x
