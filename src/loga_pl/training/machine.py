"""What a Trainer runs on: its devices, and each rank's share of the cores."""

from dataclasses import dataclass
from typing import Any

import torch
from pytorch_lightning import Trainer

from loga_pl.errors import UserError
from loga_pl.processes import cores_per_rank, default_threads, default_workers


@dataclass(frozen=True)
class Machine:
    device: torch.device  # this rank's
    devices: int  # over all ranks
    workers: int
    threads: int

    @classmethod
    def of(
        cls, trainer: Trainer, games: int, workers: int | None, threads: int | None
    ) -> "Machine":
        """Refuses a Trainer that would train wrongly, or on fewer devices than it was asked for."""
        if trainer.accumulate_grad_batches != 1:
            raise UserError("trainer.accumulate_grad_batches must be 1. Raise data.batch_size.")
        if trainer.world_size < (asked := trainer.num_devices * trainer.num_nodes):
            raise UserError(
                f"The Trainer was asked for {asked} devices, and the job has {trainer.world_size} "
                "task(s). Start a task for each, or pass plugins=[LightningEnvironment()]."
            )
        if trainer.world_size > 1 and not isinstance(trainer.val_check_interval, int | float):
            raise UserError(
                "On several devices trainer.val_check_interval is a number of updates. By their "
                "own clocks the ranks would validate at different steps, and hang."
            )
        cores = cores_per_rank(trainer.num_devices)
        workers = default_workers(cores, games) if workers is None else workers
        threads = threads or default_threads(cores, workers)
        return cls(trainer.strategy.root_device, trainer.world_size, workers, threads)

    def layout(self) -> dict[str, Any]:
        """What must stay the same, beside the settings, for a resume to be exact."""
        return {
            "accelerator": self.device.type,
            "devices": self.devices,
            "data.workers": self.workers or 1,
            "data.threads": self.threads,
        }

    @property
    def device_name(self) -> str:
        is_cuda = self.device.type == "cuda"
        name = torch.cuda.get_device_name(self.device) if is_cuda else self.device.type.upper()
        return name if self.devices == 1 else f"{self.devices} x {name}"
