"""What `summary.json` says of a run."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from pytorch_lightning import Trainer
from pytorch_lightning.callbacks import Timer

from loga_pl.games.sets import label_of
from loga_pl.training import lightning
from loga_pl.training.data import GameData
from loga_pl.training.history import STORY
from loga_pl.training.run_files import RECORD_FORMAT
from loga_pl.training.scores import overall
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
    if data.budget is None or data.explorer.searches_apart:
        return None
    history = data.recorder.history
    each = data.steps_an_update(trainer.world_size)
    granted = history.env_steps + history.counts.get("unspent_steps", 0)
    return granted + max(0, data.budget - max(history.updates, trainer.global_step)) * each


def _validated(data: GameData) -> dict[str, dict[str, Any]]:
    """The last weights' validation, if they have had it, by game."""
    history, stories = data.recorder.history, data.validation_stories
    figures, found = history.validations.get(history.updates, {}), {}
    for story in stories:
        own = f"/{story.name}" if stories[1:] else ""
        if f"val/score{own}" in figures:
            found[story.name] = {
                "validation_score": figures[f"val/score{own}"],
                "validation_std": figures[f"val/score_std{own}"],
                "game_max_score": story.max_score,
            }
    return found


def _validation(data: GameData, validated: Mapping[str, Any]) -> dict[str, float | None]:
    """Over the games of training, and so only if each of those was validated."""
    history, stories = data.recorder.history, data.stories
    score = std = None
    if all(story.name in validated for story in stories):
        own = [validated[story.name] for story in stories]
        score = overall([each["validation_score"] for each in own], stories)
        if len(own) == 1:
            std = own[0]["validation_std"]
        elif len(own) == len(validated):
            std = history.validations[history.updates]["val/score_std"]
    return {"validation_score": score, "validation_std": std}


def _games(data: GameData, validated: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    history = data.recorder.history
    episodes = Counter(row[STORY] for row in history.episodes)
    return {
        story.name: {
            "story": story.fingerprint,
            **history.scores_of(number),
            **dict.fromkeys(("validation_score", "validation_std")),
            **validated.get(story.name, {}),
            "game_max_score": story.max_score,
            "episodes": episodes[number],
            "env_steps": history.story_steps.get(number, 0),
        }
        for number, story in enumerate(data.stories)
    }


def summarize(trainer: Trainer, data: GameData, ended: str | None) -> dict[str, Any]:
    history, run, machine = data.recorder.history, data.run, data.machine
    validated, (first, *others) = _validated(data), data.stories
    search = {"updates": data.budget, "scouts": max(1, machine.workers)}
    elsewhere = {k: v for k, v in validated.items() if k not in (s.name for s in data.stories)}
    return {
        "format": RECORD_FORMAT,
        "game": label_of(data.stories),
        "story": None if others else first.fingerprint,
        "agent": run.settings["agent"],
        "recipe": run.settings["recipe"],
        "seed": run.seed,
        "changes": run.changes,
        **({"init_from": run.origin} if run.origin else {}),
        "oracle": data.is_oracle,
        "exploring_episodes": not history.closing
        and (data.explorer.exploring_episodes or history.has_restarts()),
        **({"closing_episodes": len(history.closing)} if data.explorer.closing_episodes else {}),
        "finished": ended == "budget",
        "ended": ended,
        **history.scores(),
        **_validation(data, validated),
        "game_max_score": 1 if others else first.max_score,
        **({"games": _games(data, validated)} if others else {}),
        **({"other_games": elsewhere} if elsewhere else {}),
        "episodes": len(history.rows),
        "env_steps": data.env_steps,
        "updates": history.updates,
        "seconds": round(history.seconds, 1),
        "peak_memory_mib": history.peak_memory or None,
        "emulator_faults": history.counts.get("faults", 0),
        "protocol": {
            "env_steps": step_budget(trainer, data),
            **{key: data.env_settings[key] for key in ("step_limit", "action_set", "game_seed")},
            **({"invalid_limit": limit} if (limit := data.env_settings["invalid_limit"]) else {}),
            **({"free_returns": search} if data.explorer.searches_apart else {}),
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
