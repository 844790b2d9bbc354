"""How many runs a machine takes at once, and on what."""

from collections.abc import Sequence
from typing import NamedTuple

# An update is many small operations, so one run leaves a GPU mostly idle and keeps a core busy.
RUNS_A_GPU = 8
GPU_BYTES_A_RUN = 3 << 30  # CUDA's own context, and a batch of the `paper` recipe, generously


class Placement(NamedTuple):
    accelerator: str
    slots: int


def place(
    accelerator: str, runs: int, devices: int, cores: int, gpu_bytes: Sequence[int]
) -> Placement:
    """All runs go on one kind, since a report does not pool CPU and GPU runs.

    `auto` takes the GPUs, unless the cores would run at least four times as many at once.
    """
    on_cores = max(1, cores // devices)
    room = min((min(RUNS_A_GPU, max(1, each // GPU_BYTES_A_RUN)) for each in gpu_bytes), default=0)
    on_gpus = min(on_cores, room * (len(gpu_bytes) // devices))
    if accelerator == "auto":
        accelerator = "cuda" if 4 * on_gpus > min(runs, on_cores) else "cpu"
    slots = on_cores if accelerator == "cpu" else max(1, on_gpus)
    return Placement(accelerator, min(runs, slots))
