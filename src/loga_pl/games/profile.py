"""A profile tells us what Jericho's bindings would, for a story that Jericho does not know."""

import glob
import re
from dataclasses import MISSING, asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any

from loga_pl.config_files import read_yaml
from loga_pl.errors import UserError, did_you_mean
from loga_pl.games.storyfile import StoryFile

MAX_TEMPLATES = 2000
MAX_WATCHED = 64
_TEMPLATE = re.compile(r"[a-z0-9][a-z0-9' -]*( ?OBJ[a-z0-9' -]*){0,2}")


@dataclass(frozen=True)
class Profile:
    """The fields of a profile's YAML file; docs/own-story.md describes them."""

    max_score: int
    score_global: int
    end_global: int
    player_object: int
    templates: tuple[str, ...]
    watched_globals: tuple[int, ...] = ()
    ignored_attributes: tuple[int, ...] = ()
    seed: int = 1
    training_steps: int | None = None

    def rules(self) -> dict[str, Any]:
        """The fields that decide play or scores, in one spelling for profiles that play alike.

        Defaults are left out, so that a field added later changes no story's fingerprint.
        """
        # `watched_globals` keeps its order, which the `WorldState` hash depends on.
        tidy = replace(
            self,
            templates=tuple(sorted(set(self.templates))),
            ignored_attributes=tuple(sorted(set(self.ignored_attributes))),
            training_steps=None,
        )
        values = asdict(tidy)
        return {f.name: values[f.name] for f in fields(self) if values[f.name] != f.default}


def find_profile(story: Path) -> Path:
    """The profile beside a story file, with either of YAML's extensions in any letter case."""
    namesakes = sorted(story.parent.glob(glob.escape(story.stem) + ".*"))
    found = [p for p in namesakes if p.stem == story.stem and p.suffix.lower() in (".yaml", ".yml")]
    if len(found) > 1:
        names = " and ".join(path.name for path in found)
        raise UserError(f"{story} has more than one profile, {names}. Keep only one.")
    if not found:
        raise UserError(
            f"{story} is not a release that Jericho recognises, so its score cannot be read. "
            f"Describe it in a profile, {story.with_suffix('.yaml')} (see docs/own-story.md)."
        )
    return found[0]


def read_profile(path: Path, story: StoryFile) -> Profile:
    """Raises `UserError`, naming the field, unless the profile is complete and fits `story`."""
    try:
        values = read_yaml(path)
    except OSError as error:
        raise UserError(f"Cannot read the profile {path}: {error.strerror}.") from error
    known = {field.name: field for field in fields(Profile)}
    for name in values:
        if name not in known:
            raise UserError(f"{path}: unknown field {name!r}.{did_you_mean(str(name), known)}")
    # A list whose items are all commented out has no value, which is as good as leaving it out.
    values = {name: value for name, value in values.items() if value is not None}
    for name, field in known.items():
        if field.default is MISSING and name not in values:
            raise UserError(f"{path}: the field {name!r} is missing.")
    for name, value in values.items():
        if problem := _problem(name, value, story):
            raise UserError(f"{path}: {name} {problem}.")
    values.update({k: tuple(v) for k, v in values.items() if isinstance(v, list)})
    return Profile(**values)


def _problem(name: str, value: Any, story: StoryFile) -> str | None:
    if name == "templates":
        if not isinstance(value, list) or not 0 < len(value) <= MAX_TEMPLATES:
            return f"must be a list of 1 to {MAX_TEMPLATES} commands"
        return next(filter(None, (_template_problem(each, story) for each in value)), None)
    last_global = min(240, (story.memory_bytes - story.globals_address) // 2) - 1
    low, high = {
        "max_score": (1, 32767),
        "score_global": (0, last_global),
        "end_global": (0, last_global),
        "watched_globals": (0, last_global),
        "player_object": (1, len(story.object_names) - 1),
        "ignored_attributes": (0, 8 * story.attribute_bytes - 1),
        "seed": (1, 2**31 - 1),
        "training_steps": (1, 10**12),
    }[name]
    if name not in ("watched_globals", "ignored_attributes"):
        value = [value]
    elif not isinstance(value, list) or len(value) > MAX_WATCHED:
        return f"must be a list of at most {MAX_WATCHED} numbers"
    for number in value:
        if type(number) is not int or not low <= number <= high:
            hint = ": leave the quotes out" if isinstance(number, str) and number.isdigit() else ""
            return f"takes whole numbers from {low} to {high}, not {number!r}{hint}"
    return None


def _template_problem(template: Any, story: StoryFile) -> str | None:
    if not isinstance(template, str) or not _TEMPLATE.fullmatch(template):
        return f"has {template!r}: write lower-case words, with OBJ for each of up to two objects"
    for word in template.split():
        if word.isalpha() and word != "OBJ" and word[: story.word_length] not in story.dictionary:
            return f"has {template!r}, but the story does not know the word {word!r}"
    return None
