"""One run of a sweep, as a process here or as a job on a cluster."""

import json
import os
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from loga_pl.errors import UserError
from loga_pl.processes import CORES, PARENT
from loga_pl.training.run_files import LAST, SUMMARY

LOG = "fit.log"
# Runs that share one job of a cluster are not its ranks, and must not meet on one port.
JOB_VARIABLES = ("SLURM_NTASKS", "SLURM_PROCID", "SLURM_LOCALID", "MASTER_ADDR", "MASTER_PORT")


@dataclass
class Job:
    folder: Path
    arguments: list[str]  # for a fresh `fit`
    machine_arguments: list[str]  # those of them that a resume is given too
    _process: subprocess.Popen[bytes] | None = field(default=None, repr=False)

    def ended(self) -> str | None:
        """Why the run ended, if it did so on purpose: as `summary.json` gives it."""
        file = self.folder / SUMMARY
        summary = json.loads(file.read_bytes()) if file.is_file() else {}
        return "budget" if summary.get("finished") else summary.get("ended")

    def last_line(self) -> str:
        if not (self.folder / LOG).is_file():
            return ""
        with (self.folder / LOG).open("rb") as log:
            log.seek(max(0, log.seek(0, os.SEEK_END) - 2000))
            return log.read().decode(errors="replace").strip().rpartition("\n")[2]

    def start(self, environment: Mapping[str, str]) -> subprocess.Popen[bytes]:
        last = self.folder / LAST
        fresh = [*self.arguments, f"--trainer.default_root_dir={self.folder}"]
        arguments = [f"--ckpt_path={last}", *self.machine_arguments] if last.exists() else fresh
        self.folder.mkdir(parents=True, exist_ok=True)
        with (self.folder / LOG).open("ab") as log:
            return subprocess.Popen(
                [sys.executable, "-m", "loga_pl", "fit", *arguments],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env={**environment, PARENT: str(os.getpid())},
            )

    def __call__(self, environment: Mapping[str, str]) -> int:
        """What submitit runs on the cluster."""
        self._process = self.start({**os.environ, **environment})
        return self._process.wait()

    def checkpoint(self, environment: Mapping[str, str]) -> Any:
        """What submitit calls before a time limit or a pre-emption: save, and queue again."""
        from submitit.helpers import DelayedSubmission

        if self._process is not None:
            self._process.terminate()
            os.waitpid(self._process.pid, 0)  # `wait` is already under way in the frame below
        return DelayedSubmission(
            Job(self.folder, self.arguments, self.machine_arguments), environment
        )


class Running(Protocol):
    def poll(self) -> int | None: ...

    def terminate(self) -> None: ...


class Launcher(Protocol):
    slots: int

    def start(self, job: Job, slot: int) -> Running: ...


class LocalLauncher:
    """Each run gets an equal share of the cores and, with `gpus`, `devices` of them."""

    def __init__(self, slots: int, cores: int, gpus: list[str], devices: int) -> None:
        self.slots, self._cores, self._gpus, self._devices = slots, cores, gpus, devices

    def environment(self, slot: int) -> dict[str, str]:
        environment = {CORES: str(max(1, self._cores // self.slots))}
        if gpus := self._gpus:
            own = range(slot * self._devices, (slot + 1) * self._devices)
            environment["CUDA_VISIBLE_DEVICES"] = ",".join(gpus[i % len(gpus)] for i in own)
        return environment

    def start(self, job: Job, slot: int) -> Running:
        inherited = {k: v for k, v in os.environ.items() if k not in JOB_VARIABLES}
        return job.start(inherited | self.environment(slot))


class _Submitted:
    def __init__(self, job: Any) -> None:
        self._job, self._cancelled = job, False

    def poll(self) -> int | None:
        if self._cancelled:
            return 1
        if not self._job.done():
            return None
        return 1 if self._job.exception() else int(max(self._job.results(), key=abs))

    def terminate(self) -> None:
        self._cancelled = True
        self._job.cancel(check=False)


class SubmititLauncher:
    """`settings` are submitit's executor parameters, and `cluster`: `slurm`, or `local` to try."""

    def __init__(self, slots: int, folder: Path, settings: Mapping[str, Any], devices: int) -> None:
        try:
            import submitit
        except ImportError:
            raise UserError(
                "--slurm needs submitit: pip install '.[slurm]' in the clone."
            ) from None
        self.slots = slots
        chosen = {"cpus_per_task": 2, "timeout_min": 240, "tasks_per_node": devices, **settings}
        self._environment = {CORES: str(chosen["cpus_per_task"] * devices)}
        cluster = chosen.pop("cluster", "slurm")
        try:
            self._executor = submitit.AutoExecutor(
                folder / "submitit", cluster, slurm_max_num_timeout=1000
            )
            self._executor.update_parameters(name="loga-pl", **chosen)
        except (RuntimeError, ValueError, NameError, AssertionError) as error:
            raise UserError(f"--slurm: {error}") from None

    def start(self, job: Job, slot: int) -> Running:
        try:
            return _Submitted(self._executor.submit(job, self._environment))
        except RuntimeError as error:  # submitit's errors, such as a refusal by sbatch
            raise UserError(f"Could not submit {job.folder.name}: {error}") from None
