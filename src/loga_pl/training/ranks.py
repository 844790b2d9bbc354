"""Agree between the ranks of a DDP run. With one device each of these is trivial."""

import atexit
from collections.abc import Callable
from typing import Any, TypeVar

import torch.distributed as dist
from pytorch_lightning import Trainer

from loga_pl.errors import UserError

T = TypeVar("T")


@atexit.register
def _disband() -> None:
    """Join gloo's threads: one that frees a tensor while Python shuts down aborts the process."""
    if dist.is_available() and dist.is_initialized():
        dist.destroy_process_group()


def gather(own: T) -> list[T]:
    """Every rank's value, by rank, on every rank."""
    if not (dist.is_available() and dist.is_initialized()):
        return [own]
    values: list[Any] = [None] * dist.get_world_size()
    dist.all_gather_object(values, own)
    return values


def on_rank_zero(trainer: Trainer, action: Callable[[], T]) -> T:
    """Do `action` on rank 0. Every rank gets its result or its failure, so that none waits."""
    outcome: Any = None
    if trainer.is_global_zero:
        try:
            outcome = action()
        except (UserError, OSError) as error:
            outcome = error
    result: T = trainer.strategy.broadcast(outcome)
    if isinstance(result, Exception):
        raise result
    return result
