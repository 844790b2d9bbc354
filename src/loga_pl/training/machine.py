"""What a Trainer runs on: its devices, and each rank's share of the cores."""

from dataclasses import dataclass
from typing import Any

import torch
from pytorch_lightning import Trainer
from pytorch_lightning.callbacks import GradientAccumulationScheduler

from loga_pl.errors import UserError
from loga_pl.networks import QNetwork
from loga_pl.networks.kernels import library
from loga_pl.processes import (
    cores_per_rank,
    default_kernel_threads,
    default_threads,
    default_workers,
)
from loga_pl.training import lightning


@dataclass(frozen=True)
class Machine:
    device: torch.device  # this rank's
    devices: int  # over all ranks
    workers: int
    threads: int  # the learner's
    torch_threads: int  # those of them that torch's own operations use

    @classmethod
    def of(
        cls, trainer: Trainer, games: int | None, workers: int | None, threads: int | None
    ) -> "Machine":
        """Refuses a Trainer that would train wrongly, or on fewer devices than it was asked for.

        `games` are those that the workers share out; None if each searches on its own.
        """
        schedule = lightning.find_callback(trainer, GradientAccumulationScheduler)
        if trainer.accumulate_grad_batches != 1 or schedule:
            raise UserError("trainer.accumulate_grad_batches must be 1. Raise data.batch_size.")
        if trainer.world_size < (asked := trainer.num_devices * trainer.num_nodes):
            raise UserError(
                f"The Trainer was asked for {asked} devices, and the job has {trainer.world_size} "
                "task(s). Start a task for each, or pass plugins=[LightningEnvironment()]."
            )
        if trainer.world_size > 1 and lightning.validation_interval(trainer) is None:
            raise UserError(
                "On several devices trainer.val_check_interval is a number of updates. By their "
                "own clocks the ranks would validate at different steps, and hang."
            )
        cores = cores_per_rank(trainer.num_devices)
        workers = default_workers(cores, games) if workers is None else workers
        if _runs_on_kernels(trainer):  # what is left to torch is too small to share
            counts = (threads or default_kernel_threads(cores), 1)
        else:
            counts = (threads or default_threads(cores, workers),) * 2
        return cls(trainer.strategy.root_device, trainer.world_size, workers, *counts)

    def layout(self) -> dict[str, Any]:
        """What must stay the same, beside the settings, for a resume to be exact."""
        return {
            "accelerator": self.device.type,
            "devices": self.devices,
            "data.workers": self.workers or 1,
            "data.threads": self.torch_threads,
        }

    @property
    def device_name(self) -> str:
        is_cuda = self.device.type == "cuda"
        name = torch.cuda.get_device_name(self.device) if is_cuda else self.device.type.upper()
        return name if self.devices == 1 else f"{self.devices} x {name}"


def current_threads() -> tuple[int | None, int]:
    return library.threads, torch.get_num_threads()


def set_threads(kernels: int | None, own: int) -> None:
    """The kernels', and torch's own."""
    library.threads = kernels
    torch.set_num_threads(own)


def _runs_on_kernels(trainer: Trainer) -> bool:
    """Whether all of the module's weights are in networks that the CPU kernels compute."""
    module = trainer.lightning_module
    networks = [each for each in module.modules() if isinstance(each, QNetwork)]
    covered = {weight for each in networks if each.on_kernels for weight in each.parameters()}
    on_cpu = trainer.strategy.root_device.type == "cpu" and trainer.precision == "32-true"
    return on_cpu and covered >= set(module.parameters())
