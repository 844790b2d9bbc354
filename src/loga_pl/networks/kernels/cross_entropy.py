"""Cross-entropy that keeps no table of probabilities, and makes one pass over the logits back."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from loga_pl.networks.kernels import library
from loga_pl.networks.kernels.library import call
from loga_pl.networks.transfer import to_device


class _CrossEntropy(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, logits: Tensor, targets: np.ndarray) -> Tensor:
        losses, ctx.targets = logits.new_empty(len(targets)), targets
        call("cross_entropy_forward", *logits.shape, logits, targets, losses)
        ctx.save_for_backward(logits, losses)
        return losses

    @staticmethod
    def backward(ctx: Any, d_losses: Tensor) -> tuple[Tensor, None]:
        logits, losses = ctx.saved_tensors
        d_logits = torch.empty_like(logits)
        given = (*logits.shape, logits, ctx.targets, losses, d_losses.contiguous())
        call("cross_entropy_backward", *given, d_logits)
        return d_logits, None


def cross_entropy(logits: Tensor, targets: np.ndarray) -> Tensor:
    """Logits [rows, classes] and a class for each row -> [rows], in the kernel where it can."""
    if not library.handles(logits):
        return nn.functional.cross_entropy(logits, to_device(targets, logits), reduction="none")
    losses: Tensor = _CrossEntropy.apply(logits, targets)  # type: ignore[no-untyped-call]
    return losses
