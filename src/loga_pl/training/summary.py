"""What `summary.json` says of a run."""

from typing import Any

from pytorch_lightning import Trainer
from pytorch_lightning.callbacks import Timer

from loga_pl.training import lightning
from loga_pl.training.data import GameData
from loga_pl.training.run_files import RECORD_FORMAT
from loga_pl.versions import library_versions


def why_it_ended(trainer: Trainer, data: GameData) -> str:
    """Of a `fit` that has come to its end, and was not interrupted."""
    if data.budget is not None and trainer.global_step >= data.budget:
        return "budget"
    timer = lightning.find_callback(trainer, Timer)
    left = timer.time_remaining() if timer else None
    return "time_limit" if left is not None and left <= 0 else "early_stopping"


def step_budget(trainer: Trainer, data: GameData) -> int | None:
    """The game steps granted so far, and those that the remaining updates would grant."""
    if data.budget is None:
        return None
    history = data.recorder.history
    each = data.steps_an_update * trainer.world_size
    granted = history.env_steps + history.counts.get("unspent_steps", 0)
    return granted + max(0, data.budget - max(history.updates, trainer.global_step)) * each


def summarize(trainer: Trainer, data: GameData, ended: str | None) -> dict[str, Any]:
    history, run, machine = data.recorder.history, data.run, data.machine
    validation = history.validations.get(history.updates, {})
    return {
        "format": RECORD_FORMAT,
        "game": data.story.name,
        "story": data.story.fingerprint,
        "agent": run.settings["agent"],
        "recipe": run.settings["recipe"],
        "seed": run.seed,
        "changes": run.changes,
        "oracle": data.is_oracle,
        "exploring_episodes": data.explorer.exploring_episodes or history.has_restarts(),
        "finished": ended == "budget",
        "ended": ended,
        **history.scores(),
        "validation_score": validation.get("val/score"),
        "validation_std": validation.get("val/score_std"),
        "game_max_score": data.story.max_score,
        "episodes": len(history.episodes),
        "env_steps": data.env_steps,
        "updates": history.updates,
        "seconds": round(history.seconds, 1),
        "peak_memory_mib": history.peak_memory or None,
        "emulator_faults": history.counts.get("faults", 0),
        "protocol": {
            "env_steps": step_budget(trainer, data),
            **{key: data.env_settings[key] for key in ("step_limit", "action_set", "game_seed")},
            **({"invalid_limit": limit} if (limit := data.env_settings["invalid_limit"]) else {}),
            "validation_episodes": data.validation.episodes,
            "validation_greedy": data.validation.greedy,
        },
        "hardware": {
            "accelerator": machine.device.type,
            "devices": machine.devices,
            "workers": machine.workers,
            "threads": machine.threads,
        },
        "versions": {**library_versions(), "code": "+".join(run.code)},
    }
