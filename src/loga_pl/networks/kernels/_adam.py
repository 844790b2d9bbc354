"""Adam with gradient clipping. On a CPU, torch's two steps take twice as long and barely thread.

The class has torch's name so that its rate is logged as `lr-Adam`. The module is private so that
`--optimizer Adam` finds only torch's.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from loga_pl.networks.kernels.library import Field, call


def _is_plain(weight: Tensor) -> bool:
    """torch gives a dense gradient its weight's device and type."""
    gradient = weight.grad
    is_dense = gradient is not None and not gradient.is_sparse and gradient.is_contiguous()
    return is_dense and weight.is_cpu and weight.dtype == torch.float32 and weight.is_contiguous()


class Adam(torch.optim.Adam):
    """`clip_grad_norm_` to `most_norm`, then torch's Adam, whose state it keeps."""

    most_norm = math.inf

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        with torch.enable_grad():
            loss = closure and closure()
        group, *others = self.param_groups
        weights = [weight for each in self.param_groups for weight in each["params"]]
        is_stock = not (others or group["weight_decay"] or group["amsgrad"] or group["maximize"])
        # torch takes the first step, which makes the state.
        if is_stock and len(self.state) == len(weights) and all(map(_is_plain, weights)):
            self._kernel_step(group)
        else:
            if self.most_norm < math.inf:
                torch.nn.utils.clip_grad_norm_(weights, self.most_norm)
            super().step()
        return loss

    def _kernel_step(self, group: dict[str, Any]) -> None:
        settings = np.array([self.most_norm, group["lr"], *group["betas"], group["eps"]], float)
        fields: list[Field] = [settings.view(np.int64), len(group["params"])]
        for weight in group["params"]:
            state = self.state[weight]
            tensors = (weight, weight.grad, state["exp_avg"], state["exp_avg_sq"], state["step"])
            fields += (weight.numel(), *map(Tensor.data_ptr, tensors))
        call("adam_step", *fields)
        torch.autograd.graph.increment_version(group["params"])
