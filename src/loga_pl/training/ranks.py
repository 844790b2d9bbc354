"""Agree between the ranks of a DDP run. With one device each of these is trivial."""

import atexit
from collections.abc import Callable
from functools import lru_cache
from typing import Any, TypeVar

import torch
import torch.distributed as dist

from loga_pl.errors import UserError

T = TypeVar("T")


def _is_distributed() -> bool:
    return dist.is_available() and dist.is_initialized()


@atexit.register
def _disband() -> None:
    """Join gloo's threads: one that frees a tensor while Python shuts down aborts the process."""
    if _is_distributed():
        _beside.cache_clear()
        dist.destroy_process_group()


@lru_cache(maxsize=1)
def _beside(world: Any) -> Any:
    return dist.new_group(backend="gloo")


def _host_group() -> Any:
    """NCCL would carry these objects, whole replays among them, through the GPUs' memory."""
    return None if dist.get_backend() == "gloo" else _beside(dist.group.WORLD)


def gather(own: T) -> list[T]:
    """Every rank's value, by rank, on every rank."""
    if not _is_distributed():
        return [own]
    values: list[Any] = [None] * dist.get_world_size()
    dist.all_gather_object(values, own, _host_group())
    return values


def gather_on_rank_zero(own: T) -> list[T]:
    """The same on rank 0, and nothing on the others."""
    if not _is_distributed():
        return [own]
    values: list[Any] = [] if dist.get_rank() else [None] * dist.get_world_size()
    dist.gather_object(own, values or None, dst=0, group=_host_group())
    return values


def any_rank(decision: bool) -> bool:
    """Lightning's `reduce_boolean_decision` would wait for the GPU at every step."""
    if not _is_distributed():
        return decision
    count = torch.tensor(int(decision))
    dist.all_reduce(count, group=_host_group())
    return bool(count)


def on_rank_zero(action: Callable[[], T]) -> T:
    """Do `action` on rank 0. Every rank gets its result or its failure, so that none waits."""
    if not _is_distributed():
        return action()
    outcome: list[Any] = [None]
    if dist.get_rank() == 0:
        try:
            outcome = [action()]
        except (UserError, OSError) as error:
            outcome = [error]
    dist.broadcast_object_list(outcome, src=0, group=_host_group())
    result: T = outcome[0]
    if isinstance(result, Exception):
        raise result
    return result
