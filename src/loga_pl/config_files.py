"""Find and read config files: the shipped agents and recipes, and the user's own."""

from collections.abc import Mapping, Sequence
from importlib import resources
from pathlib import Path
from typing import Any

import yaml

from loga_pl.errors import UserError, did_you_mean

LARGEST_CONFIG = 1 << 20  # bytes
# Keys that cannot be null, so that one with nothing after it can only mean "as it was".
SECTIONS = ("trainer", "model", "data", "network", "init_args", "replay", "validation")
NAMES = ("agent", "recipe")
MODIFIED = "-modified"  # marks the name of a shipped agent or recipe that a run departs from


def shipped(kind: str) -> dict[str, Path]:
    """The shipped `agents` or `recipes`, by name."""
    folder = Path(str(resources.files("loga_pl.configs"))) / kind
    return {path.stem: path for path in sorted(folder.glob("*.yaml"))}


def recipes_of(agent: str) -> dict[str, Path]:
    """The shipped recipes, or an agent's own if those make no sense for it."""
    own = shipped(f"recipes/{agent}") if agent in shipped("agents") else {}
    return own or shipped("recipes")


def find_config(name: str) -> Path:
    """A shipped config by its name, or else a file. `./paper` names a file."""
    known = shipped("agents") | shipped("recipes")
    path = known.get(name, Path(name).expanduser())
    if not path.is_file():
        nearby = [*known, *map(str, path.parent.glob("*.y*ml"))]
        hint = did_you_mean(name, nearby) or f" The shipped ones are {', '.join(known)}."
        raise UserError(f"No config named '{name}'.{hint}")
    return path


class _Loader(yaml.SafeLoader):
    """Refuses a repeated key, whose first value YAML would drop without a word."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = []
        for key, _ in node.value:
            if key.value in seen:
                raise yaml.MarkedYAMLError(
                    None, None, f"'{key.value}' is set twice", key.start_mark
                )
            seen.append(key.value)
        return super().construct_mapping(node, deep)


def _whole_number(loader: yaml.SafeLoader, node: yaml.ScalarNode) -> int | str:
    """YAML would take the time 12:30:00 for a number in base 60."""
    return str(node.value) if ":" in node.value else loader.construct_yaml_int(node)


_Loader.add_constructor("tag:yaml.org,2002:int", _whole_number)


def read_yaml(path: Path) -> dict[str, Any]:
    """The settings in a YAML or JSON file. An empty file has none."""
    if path.stat().st_size > LARGEST_CONFIG:
        raise UserError(f"{path} is over 1 MB, which is too large for a config.")
    return _parse(path.read_bytes(), path)


def _parse(text: str | bytes, path: str | Path) -> dict[str, Any]:
    try:
        settings = yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise UserError(f"{path}{line}: {error.problem}.") from None
    except yaml.YAMLError:
        raise UserError(f"{path} is not text in UTF-8.") from None
    if not isinstance(settings, dict | None):
        raise UserError(f"{path} must hold 'name: value' settings.")
    return settings or {}


def read_config(name: str) -> dict[str, Any]:
    """The settings of `--config name`. A section with its lines commented out changes nothing.

    As in any LightningCLI, `name` may be the settings themselves, in braces.
    """

    def filled(section: dict[str, Any]) -> dict[str, Any]:
        return {
            key: filled(value) if isinstance(value, dict) else value
            for key, value in section.items()
            if value is not None or key not in (*SECTIONS, *NAMES)
        }

    inline = name.startswith("{")
    return filled(_parse(name, "The config") if inline else read_yaml(find_config(name)))


def read_configs(names: Sequence[str], under: Mapping[str, Any] | None = None) -> list[Any]:
    """The settings of each `--config` in turn, on top of those `under` them.

    Of several shipped recipes only the last counts, since `open` sets more than the others do.

    For an agent with recipes of its own, a recipe's name means its own, and goes no lower than the
    agent. It has its `default` unless another is named.
    """
    recipes = [i for i, name in enumerate(names) if name in shipped("recipes")]
    names = [name for i, name in enumerate(names) if i not in recipes[:-1]]
    layers = [*map(read_config, names)]
    labels = [layer["agent"] for layer in (under or {}, *layers) if "agent" in layer]
    agent = str(labels[-1]).removesuffix(MODIFIED) if labels else "log"
    agents, common = [name for name in names if name in shipped("agents")], shipped("recipes")
    if len(set(agents)) > 1 and any(recipes_of(name) != common for name in agents):
        raise UserError(f"{' and '.join(agents)} are different agents. Name one.")
    agent = agents[-1] if agents else agent
    own = recipes_of(agent)
    if own != common:
        for i, name in enumerate(names):
            if name in common and name not in own:
                raise UserError(
                    f"The recipe {name} makes no sense for {agent}, whose recipes are "
                    f"{' and '.join(own)}."
                )
            layers[i] = read_yaml(own[name]) if name in own else layers[i]
        if agents:
            at = names.index(agent)
            earlier = [i for i in range(at) if names[i] in own]
            recipe = layers[earlier[-1]] if earlier else read_yaml(own["default"])
            layers.insert(at + 1, recipe)
            layers = [layer for i, layer in enumerate(layers) if i not in earlier]
    return [*filter(None, [under]), *layers]


def flatten(settings: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested settings by their dotted names, as flags spell them."""
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        if isinstance(value, Mapping) and value:
            flat |= flatten(value, prefix if key == "init_args" else f"{prefix}{key}.")
        elif key != "init_args":
            flat[f"{prefix}{key}"] = value
    return flat


def shapes_results(name: str) -> bool:
    """Whether a setting decides the scores on a game, and not just where or how fast a run goes."""
    sections = (
        "model.",
        "data.",
        "optimizer",
        "lr_scheduler",
        "trainer.gradient_clip",
        "trainer.precision",
    )
    return name.startswith(sections) and name not in ("data.game", "data.workers", "data.threads")
