"""What a run is: its settings and its stories, and how far they may differ from a checkpoint's."""

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from loga_pl.checkpoint import DATA, FORMAT, KEY, Origin, stored_config
from loga_pl.config_files import MODIFIED, flatten, shapes_results, shipped
from loga_pl.errors import UserError
from loga_pl.games.catalog import Story
from loga_pl.versions import code_version

# What the weights were trained on and for. Nothing that loads them can change these.
FIXED_BY_WEIGHTS = ("model.network", "data.state_hash", "data.fields")
# A change half way would leave scores that belong to neither protocol, or state that fits no part.
FIXED_BY_RUN = (
    "seed_everything", "data.game_seed", "data.step_limit", "data.action_set", "data.invalid_limit",
    "data.count_repeats", "data.frontier.free_returns",
    "data.explorer.class_path", "data.bonus.class_path", "optimizer.class_path",
)  # fmt: skip


def require_same(
    settings: Mapping[str, Any], stored: Mapping[str, Any], fixed: Iterable[str], path: str | Path
) -> None:
    was, now = flatten(stored), flatten(settings)
    for name in [*was, *now]:
        if name.startswith(tuple(fixed)) and was.get(name) != now.get(name):
            raise UserError(
                f"{name} is {json.dumps(was.get(name))} in {path}, and cannot be changed to "
                f"{json.dumps(now.get(name))}."
            )


class Run:
    def __init__(
        self,
        settings: dict[str, Any],
        stories: Sequence[Story],
        accelerator: str,
        seed_was_given: bool,
        origin: Origin | None,
    ) -> None:
        self._accelerator, self._seed_was_given = accelerator, seed_was_given
        self.settings, self.stories = settings, stories
        self._start_from(origin)
        self.changes: list[str] = []  # to what it learns, in any resume
        self.changed_now: list[str] = []  # the names of those in this one
        self.code = [code_version()]  # each version that has trained it

    def _start_from(self, origin: Origin | None) -> None:
        self.origin, self.settings["init_from"] = origin, origin and origin["checkpoint"]

    @property
    def seed(self) -> int:
        return int(self.settings["seed_everything"])

    def go_on_from(self, earlier: "Run") -> None:
        """For a further `fit` by the same Trainer."""
        self.changes, self.code = earlier.changes, earlier.code
        self.settings["seed_everything"] = earlier.seed
        self._start_from(earlier.origin)

    def stamp(self) -> dict[str, Any]:
        """What every checkpoint of the run carries."""
        return {
            "format": FORMAT,
            "config": yaml.safe_dump(self.settings, sort_keys=False),
            "stories": [
                {"name": story.name, "checksum": story.checksum, "fingerprint": story.fingerprint}
                for story in self.stories
            ],
            "origin": self.origin,
            "changes": self.changes,
            "code": self.code,
            "accelerator": self._accelerator,
        }

    def check_weights(self, checkpoint: Mapping[str, Any], path: str | Path) -> None:
        """Refuse weights that were trained for another network."""
        require_same(self.settings, stored_config(checkpoint), FIXED_BY_WEIGHTS, path)

    def _require_same_stories(self, checkpoint: Mapping[str, Any], path: str | Path) -> None:
        stored = checkpoint[KEY]["stories"]
        if [each["checksum"] for each in stored] != [story.checksum for story in self.stories]:
            raise UserError(
                f"data.game: {path} was trained on {stored_config(checkpoint)['data']['game']}, "
                "and a resume needs the same story files in the same order, not "
                f"{self.settings['data']['game']}. To start a new run from its weights, use "
                "--init_from."
            )
        for story, was in zip(self.stories, stored, strict=True):
            if was["fingerprint"] not in (None, story.fingerprint):
                raise UserError(
                    f"The profile {story.profile_path} has changed since {path} was saved, and "
                    "its experience is of the old game. Undo the edit, or start a new run."
                )

    def resume(self, checkpoint: Mapping[str, Any], path: str | Path) -> None:
        """Become the run that `checkpoint` is from, or refuse to by name."""
        stamp, stored, step = checkpoint[KEY], stored_config(checkpoint), checkpoint["global_step"]
        budget = self.settings["trainer"]["max_steps"]
        self._require_same_stories(checkpoint, path)
        self.check_weights(checkpoint, path)
        self._start_from(stamp["origin"])
        if not self._seed_was_given:
            self.settings["seed_everything"] = stored["seed_everything"]
        was, now = flatten(stored), flatten(self.settings)
        if bool(stored["data"]["frontier"]) != bool(self.settings["data"]["frontier"]):
            raise UserError("A resume cannot switch data.frontier on or off. Start a new run.")
        require_same(self.settings, stored, FIXED_BY_RUN, path)
        # A Tuner saves and restores a run that has not yet begun.
        if DATA not in checkpoint and (step or "callbacks" not in checkpoint):
            raise UserError(
                f"{path} holds only weights, and no experience. Resume from a whole checkpoint, "
                "such as a run's last.ckpt."
            )
        if 0 <= budget < step:
            raise UserError(
                f"trainer.max_steps is {budget}, but {path} is already at update {step}."
            )
        changed = [k for k in was | now if shapes_results(k) and now.get(k) != was.get(k)]
        if changed and step == budget:
            raise UserError(
                f"The run has played its whole budget, so {changed[0]} would change only its "
                "record. Raise --trainer.max_steps, or use `loga-pl validate`."
            )
        self.changed_now = changed
        learned = [name for name in changed if step and not name.startswith("data.validation")]
        new = [f"{name} {was.get(name)} -> {now.get(name)} at update {step}" for name in learned]
        self.changes = [*stamp["changes"], *new]
        if self.changes and self.settings["recipe"] in shipped("recipes"):
            self.settings["recipe"] += MODIFIED
        if step:  # code that makes no update has no part in the weights
            self.code = list(dict.fromkeys([*stamp["code"], *self.code * (step != budget)]))
