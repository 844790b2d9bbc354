"""A pretend GPU, which computes real numbers on the CPU and is as strict as CUDA about the rest.

Its tensors claim the device `meta`. It refuses to mix them with the host's, to queue a copy from
unpinned memory, and to run a GRU backward in eval mode. A queued copy to the host holds NaNs until
something waits for it. It knows nothing of NCCL, of CUDA's autocast or of time.
"""

import warnings
from collections import Counter
from contextlib import ExitStack, contextmanager
from functools import partial
from types import SimpleNamespace
from unittest.mock import patch

import torch
from lightning_fabric.utilities import apply_func
from pytorch_lightning.accelerators import CPUAccelerator
from pytorch_lightning.strategies import SingleDeviceStrategy
from torch.nn.utils import clip_grad
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from loga_pl.networks import transfer

aten = torch.ops.aten
DEVICE, HOST = torch.device("meta"), torch.device("cpu")
COMPOSITE = torch._C.DispatchKey.CompositeImplicitAutograd
MAY_MIX = {aten.copy_, aten.index, aten.index_put, aten.index_put_}
FREE = {aten.detach, aten._unsafe_view, aten.empty, aten.empty_like}
FREE |= {aten.empty_strided, aten.new_empty_strided}


class Remote(torch.Tensor):
    """A tensor on the pretend device. `held` is where its numbers really are."""

    __torch_function__ = torch._C._disabled_torch_function_impl

    @staticmethod
    def __new__(cls, held):
        layout = {"strides": held.stride(), "storage_offset": held.storage_offset()}
        self = cls._make_wrapper_subclass(
            cls, held.shape, dtype=held.dtype, device=DEVICE, **layout
        )
        self.held = held
        return self

    @classmethod
    def __torch_dispatch__(cls, op, types, args=(), kwargs=None):
        return Device().run(op, args, kwargs or {})

    def __reduce_ex__(self, protocol):
        return self.held.__reduce_ex__(protocol)

    def __deepcopy__(self, memo):
        return self.detach().clone().requires_grad_(self.requires_grad)

    def new_tensor(self, data):
        return torch.tensor(data, dtype=self.dtype, device=DEVICE)


class Device(TorchDispatchMode):
    """`counts` has the `copies` to it, the host's `waits` for it, its `ops` and its `gru_steps`."""

    def __init__(self):
        super().__init__()
        self.counts = Counter()
        self._waits = 0  # ever, whoever clears `counts`
        self._pinned = None  # the latest buffer
        self._in_flight = []

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        if op.has_kernel_for_dispatch_key(COMPOSITE):  # as they arrive in inference mode
            with self:
                return op._op_dk(COMPOSITE, *args, **(kwargs or {}))
        return self.run(op, args, kwargs or {})

    def run(self, op, args, kwargs):
        if kwargs.get("pin_memory"):
            self._pinned = op(*args, **kwargs | {"pin_memory": False})
            return self._pinned
        tensors = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, torch.Tensor)]
        remote, goal = any(isinstance(each, Remote) for each in tensors), kwargs.get("device")
        if not remote and goal != DEVICE:
            return op(*args, **kwargs)
        local = [each for each in tensors if not isinstance(each, Remote) and each.ndim]
        if remote and local and op.overloadpacket not in MAY_MIX:
            raise RuntimeError(f"Expected all tensors to be on the same device: {op}")
        plain, options = tree_map_only(Remote, lambda each: each.held, (args, kwargs))
        result = op(*plain, **options | ({"device": HOST} if goal else {}))
        queued = kwargs.get("non_blocking")
        if goal == HOST and queued:
            self._in_flight.append((result, result.clone()))
            return result.fill_(torch.nan)
        if goal == HOST or not isinstance(result, torch.Tensor | list | tuple | None):
            self.wait()
            return result
        if local or (tensors and not remote):
            self._copy(tensors[0], queued)
        elif not op.is_view and op.overloadpacket not in FREE:
            self.counts["ops"] += 1
        if op._schema.name.endswith("_"):  # in place
            return None if result is None else args[0]
        return tree_map_only(torch.Tensor, Remote, result)

    def _copy(self, source, queued):
        self.counts["copies"] += 1
        if not queued:
            self.wait()
        elif self._pinned is None or source.data_ptr() != self._pinned.data_ptr():
            raise RuntimeError("A queued copy's source must be pinned.")

    def wait(self):
        self.counts["waits"] += 1
        self._waits += 1
        while self._in_flight:
            goal, values = self._in_flight.pop()
            goal.copy_(values)

    def record_event(self):
        then = self._waits
        return SimpleNamespace(synchronize=lambda: self._waits > then or self.wait())


class Gru(torch.autograd.Function):
    """One opaque call, as cuDNN's is."""

    @staticmethod
    def forward(ctx, compute, count, training, *tensors):
        if not all(isinstance(each, Remote) for each in tensors):
            raise RuntimeError("Expected all tensors to be on the same device: gru")
        with torch.enable_grad():
            ctx.inputs = [each.held.detach().requires_grad_() for each in tensors]
            ctx.states, last = compute(*ctx.inputs)
        ctx.count, ctx.training, last = count, training, Remote(last.detach())
        ctx.mark_non_differentiable(last)
        count()
        return Remote(ctx.states.detach()), last

    @staticmethod
    def backward(ctx, d_states, _):
        if not ctx.training:
            raise RuntimeError("cudnn RNN backward can only be called in training mode")
        ctx.count()
        gradients = torch.autograd.grad(ctx.states, ctx.inputs, d_states.held)
        return None, None, None, *map(Remote, gradients)


def _gru(device, real, *given):
    """Of a packed sequence, which is the only form that the networks use."""
    if not isinstance(given[0], Remote):
        return real(*given)
    words, going, start, weights, *options = given
    assert going.is_cpu and (going.diff() <= 0).all() and going.sum() == len(words)
    assert start.is_contiguous() and start.shape[1] == going[0]

    def compute(words, start, *weights):
        return real(words, going, start, weights, *options)

    count = partial(device.counts.update, gru_steps=len(going))
    return Gru.apply(compute, count, options[3], words, start, *weights)


@contextmanager
def pretend_device():
    """Within it, a Trainer with one CPU and `inference_mode=False` runs on the pretend device."""
    device, tensor = Device(), torch.tensor

    def made_there(data, *, device=None, **options):  # torch builds these below the dispatcher
        return tensor(data, **options).to(device or HOST)

    changes = [
        (SingleDeviceStrategy, "root_device", property(lambda strategy: DEVICE)),
        (CPUAccelerator, "setup_device", lambda accelerator, device: None),
        (torch, "tensor", made_there),
        (torch._VF, "gru", partial(_gru, device, torch._VF.gru)),
        (torch.cuda, "current_stream", lambda where: device),
        (transfer, "QUEUEING", {*transfer.QUEUEING, DEVICE.type}),
        # Lightning's own copies are safe on CUDA, and are not held to our rule on pinned memory.
        (apply_func, "_BLOCKING_DEVICE_TYPES", (HOST.type, DEVICE.type)),
        # As on CUDA, gradients are clipped together.
        (clip_grad, "_has_foreach_support", lambda tensors, where: True),
    ]
    with ExitStack() as stack:
        for owner, name, value in changes:
            stack.enter_context(patch.object(owner, name, value, create=owner is torch._VF))
        stack.enter_context(warnings.catch_warnings())
        warnings.filterwarnings("ignore", ".*to a meta parameter")  # this one does keep values
        yield stack.enter_context(device)
