"""The command line's choice of accelerator, and of how ranks are started."""

import os

import torch
from lightning_fabric.plugins.environments.cluster_environment import ClusterEnvironment
from lightning_fabric.plugins.environments.lightning import LightningEnvironment
from lightning_fabric.plugins.environments.slurm import SLURMEnvironment
from lightning_fabric.plugins.environments.torchelastic import TorchElasticEnvironment

from loga_pl.errors import UserError


def accelerator(wanted: object) -> object:
    """Lightning's `auto` would also pick Apple's MPS or a TPU, where nothing has been checked."""
    if wanted in ("cuda", "gpu") and not (torch.cuda.is_available() or torch.mps.is_available()):
        raise UserError(f"trainer.accelerator is {wanted}, and torch finds no GPU. Set it to cpu.")
    if wanted != "auto":
        return wanted
    return "cuda" if torch.cuda.is_available() else "cpu"


def cluster_environments(devices: int | None, nodes: int) -> list[ClusterEnvironment]:
    """Lightning takes any Slurm job's tasks for the ranks, however many there are of each.

    Unless `srun` has started one task for each device, we start the ranks ourselves.
    """
    if TorchElasticEnvironment.detect() or not SLURMEnvironment.detect():
        return []
    tasks = int(os.environ["SLURM_NTASKS"])
    in_batch_script = os.environ.get("ENVIRONMENT") == "BATCH" and "SLURM_STEP_ID" not in os.environ
    fits = tasks > 1 and (devices is None or tasks == devices * nodes) and not in_batch_script
    if fits or nodes > 1:
        return []
    own = LightningEnvironment()
    own.set_global_rank(own.local_rank())  # Lightning has taken the task's number for it
    return [own]


def device_count(devices: object) -> int | None:
    """Of `trainer.devices`; None for all that there are."""
    if isinstance(devices, list):
        return len(devices)
    text = str(devices)
    return (
        len([*filter(None, text.split(","))])
        if "," in text
        else int(text)
        if text.isdecimal()
        else None
    )
