"""Move arrays to a device and back, in few copies and without making the host wait for it."""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor

T = TypeVar("T")

ALIGNMENT = 64  # bytes; a view of another type must start at a multiple of that type's size

# CUDA keeps a pinned buffer until its copy has run. MPS reads memory that may have been freed.
QUEUEING = {"cuda"}


def queues(device: torch.device) -> bool:
    """Whether copies may be left in the device's queue."""
    return device.type in QUEUEING


class Shipped(np.ndarray):
    """An array that has a copy on the device. Arrays made from it have none."""

    twin: Tensor | None = None


def _upload(arrays: list[np.ndarray], device: torch.device) -> Iterator[Tensor]:
    spans = [-(-array.nbytes // ALIGNMENT) * ALIGNMENT for array in arrays]
    pinned = torch.empty(sum(spans), dtype=torch.uint8, device="cpu", pin_memory=True)
    memory, start, types = pinned.numpy(), 0, []
    for array, span in zip(arrays, spans, strict=True):
        place = np.ndarray(array.shape, array.dtype, memory, start)
        place[...], start = array, start + span
        types.append(torch.from_numpy(place).dtype)
    parts = pinned.to(device, non_blocking=True).split(spans)
    for array, part, dtype in zip(arrays, parts, types, strict=True):
        yield part.view(dtype)[: array.size].view(array.shape)


def _map(change: Callable[[np.ndarray], Any], value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return change(value) if value.size else value
    if isinstance(value, dict):
        return {key: _map(change, each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return getattr(value, "_make", type(value))(_map(change, each) for each in value)
    return value


def ship(plan: T, device: torch.device) -> T:
    """Send all arrays in nested tuples, lists and dicts in one copy, for `to_device` to find."""
    if not queues(device):
        return plan
    arrays: list[np.ndarray] = []
    _map(arrays.append, plan)
    twins = _upload(arrays, device)

    def with_twin(array: np.ndarray) -> Shipped:
        shipped = array.view(Shipped)
        shipped.twin = next(twins)
        return shipped

    result: T = _map(with_twin, plan)
    return result


def to_device(array: np.ndarray, beside: Tensor) -> Tensor:
    """Indices are worked out on the host, so that no step waits for the device to report them."""
    if beside.is_cpu:
        return torch.from_numpy(array)
    if isinstance(array, Shipped) and array.twin is not None:
        return array.twin
    if queues(beside.device) and array.size:
        return next(_upload([array], beside.device))
    return torch.from_numpy(array).to(beside.device)


class Download:
    """A copy to the host that starts now. Reading it costs nothing after any later wait."""

    def __init__(self, values: Tensor) -> None:
        self._values, self._arrived = values.detach().float(), None
        if queues(values.device):
            self._values = self._values.to("cpu", non_blocking=True)  # torch pins the result
            self._arrived = torch.cuda.current_stream(values.device).record_event()

    def read(self) -> np.ndarray:
        if self._arrived is not None:
            self._arrived.synchronize()
        return self._values.cpu().numpy()
