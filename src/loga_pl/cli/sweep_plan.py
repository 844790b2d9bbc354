"""Check a sweep's whole grid with `fit`'s own parser, then turn it into jobs and run them."""

import argparse
import json
import os
import shlex
from collections import Counter
from pathlib import Path
from typing import Any

import torch

from loga_pl.cli.fit import FitCLI
from loga_pl.config_files import (
    MODIFIED,
    find_config,
    flatten,
    read_config,
    read_yaml,
    recipes_of,
    shipped,
)
from loga_pl.errors import UserError, require_within
from loga_pl.files import lock_folder, write_atomically
from loga_pl.games.catalog import Story
from loga_pl.games.sets import find_games, label_of, members, spec_of
from loga_pl.processes import available_cores
from loga_pl.sweep.grid import MOST_RUNS, Grid
from loga_pl.sweep.jobs import Job, Launcher, LocalLauncher, SubmititLauncher
from loga_pl.sweep.placement import place
from loga_pl.sweep.scheduler import Sweep
from loga_pl.training.run_files import LAST, SUMMARY

RECORD = "sweep.json"
OWN_FLAGS = {
    "--data.game": "--games",
    "--agent": "--agents",
    "--seed_everything": "--seeds",
    "--trainer.default_root_dir": "--out",
    "--ckpt_path": "the same command again",
}
# These suit a machine and may change between calls.
MACHINE = ("data.workers", "data.threads", "save_every", "trainer.accelerator")


def _check(grid: Grid, *arguments: str) -> dict[str, Any]:
    """The settings that `fit` would use."""
    cli = FitCLI(arguments, check_only=True)
    if grid.slurm is None:  # a cluster's devices are not here to be checked
        cli.instantiate_trainer()
    return flatten(cli.run_settings())


def _agent(grid: Grid, name: str) -> tuple[str, list[str]]:
    """Its name in folders and reports, and `fit`'s arguments for it."""
    if name in shipped("recipes"):
        raise UserError(f"'{name}' is a recipe, not an agent. Use --config {name}.")
    file = find_config(name)
    label = str(read_yaml(file).get("agent") or file.stem)
    # The sweep's settings go on top of a shipped agent, and the user's own agent on top of them.
    config = f"--config={name}"
    ordered = [config, *grid.flags] if name in shipped("agents") else [*grid.flags, config]
    return label, [*ordered, f"--agent={label}"]


def _game_flag(stories: list[Story]) -> str:
    spec = spec_of(stories)
    return f"--data.game={spec if isinstance(spec, str) else json.dumps(spec)}"


def _refuse_an_agent(flags: list[str]) -> None:
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("-c", "--config", action="append", nargs="?", default=[])
    for name in filter(None, parser.parse_known_args(flags)[0].config):
        if (agent := str(read_config(name).get("agent", "log"))).removesuffix(MODIFIED) != "log":
            raise UserError(f"In a sweep, name the agent with --agents {agent}.")


def _refuse_changes(record: Path, settings: dict[str, dict[str, Any]]) -> None:
    """More games, agents or seeds may join a folder; other settings may not."""
    begun = record.exists() and any(record.parent.glob(f"*/{LAST}"))
    stored = json.loads(record.read_bytes()) if begun else {}
    for name in (name for name in settings if name in stored):
        for key, was in stored[name].items():
            if key not in MACHINE and (now := settings[name].get(key)) != was:
                raise UserError(
                    f"{record.parent} holds a sweep with {key} {json.dumps(was)}, not "
                    f"{json.dumps(now)}. Choose another --out."
                )
    write_atomically(record, json.dumps(stored | settings, indent=1))


def _launcher(grid: Grid, shared: dict[str, Any], runs: int) -> tuple[Launcher, str]:
    """With the accelerator that every run is to use."""
    devices, accelerator = shared["trainer.devices"], shared["trainer.accelerator"]
    if not str(devices).isdecimal():
        raise UserError(f"In a sweep trainer.devices is the number for each run, not {devices}.")
    devices = int(devices)
    if grid.slurm is not None:
        return SubmititLauncher(grid.jobs or runs, grid.out, grid.slurm, devices), accelerator
    memory = [] if accelerator == "cpu" else _gpu_memory()
    if accelerator == "auto" and (earlier := _earlier_accelerator(grid.out)):
        accelerator = earlier if memory else "cpu"
    cores = available_cores()
    accelerator, slots = place(accelerator, runs, devices, cores, memory)
    count = 0 if accelerator == "cpu" else len(memory)
    visible = os.environ.get("CUDA_VISIBLE_DEVICES", ",".join(map(str, range(count))))
    slots = min(grid.jobs or slots, runs)
    print(f"{slots} run(s) at a time, on {accelerator}")
    return LocalLauncher(slots, cores, visible.split(",")[:count], devices), accelerator


def _gpu_memory() -> list[int]:
    gpus = range(torch.cuda.device_count())
    return [torch.cuda.get_device_properties(gpu).total_memory for gpu in gpus]


def _earlier_accelerator(out: Path) -> str | None:
    """A sweep that is called again keeps to it, or its report would fall in two."""
    summary = next(out.glob(f"*/{SUMMARY}"), None)
    return str(json.loads(summary.read_bytes())["hardware"]["accelerator"]) if summary else None


def run_grid(grid: Grid) -> int:
    for flag in grid.flags:
        if (name := flag.partition("=")[0]) in OWN_FLAGS:
            raise UserError(f"A sweep sets {name} itself. Use {OWN_FLAGS[name]}.")
    _refuse_an_agent(grid.flags)
    # A set's name gives a run for each of its games, and a list gives one run on them all.
    games = [find_games(each) for name in grid.games for each in members(name)]
    agents = [_agent(grid, name) for name in grid.agents]
    # Flags may be for a module of another kind, and then only its agent can take them.
    first = grid.agents[0]
    own_recipes = recipes_of(first) != shipped("recipes")
    base = [f"--config={first}"] * own_recipes + grid.flags
    shared = _check(grid, *base)
    for stories in games:
        _check(grid, *base, _game_flag(stories))
    settings = {label: _check(grid, *flags) for label, flags in agents}
    if not own_recipes:  # or else they are one agent's, and would bar others from the folder
        settings = {"": shared} | settings
    for name, unset in (("data.game", "tidemill"), ("seed_everything", 0)):
        inherited = name == "data.game" and shared["init_from"]
        if any(each[name] != unset for each in settings.values()) and not inherited:
            raise UserError(f"A sweep sets {name} itself. Use {OWN_FLAGS[f'--{name}']}.")
    runs = len(grid.seeds) * len(games) * len(agents)
    require_within("The number of runs", runs, 1, MOST_RUNS)
    launcher, accelerator = _launcher(grid, shared, runs)
    device = f"--trainer.accelerator={accelerator}"
    machine = [f"--{key}={'null' if shared[key] is None else shared[key]}" for key in MACHINE]
    jobs = [
        Job(
            grid.out.absolute() / f"{label_of(stories)}-{label}-seed{seed}",
            [*flags, _game_flag(stories), f"--seed_everything={seed}", device],
            [*machine, device],
        )
        for seed in grid.seeds  # outermost, so that a sweep cut short has every cell
        for stories in games
        for label, flags in agents
    ]
    name, times = Counter(job.folder.name for job in jobs).most_common(1)[0]
    if times > 1:
        raise UserError(f"The grid names {name} {times} times.")
    with lock_folder(grid.out):
        if not (grid.out / RECORD).exists() and any(job.folder.exists() for job in jobs):
            raise UserError(f"{grid.out} holds runs that no sweep made. Choose another --out.")
        _refuse_changes(grid.out / RECORD, settings)
        status = Sweep(jobs, launcher).run()
    if not status:
        print(f"Next: loga-pl report {shlex.quote(str(grid.out))}")
    return status
