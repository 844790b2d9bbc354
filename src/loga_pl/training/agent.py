"""A trained agent, for use from Python."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from jsonargparse import ArgumentError, ArgumentParser

from loga_pl.envs.actor import Observation
from loga_pl.envs.text_game import TextGameEnv
from loga_pl.errors import UserError
from loga_pl.networks.base import QNetwork
from loga_pl.state import StateHash
from loga_pl.training.checkpoint import KEY, read_checkpoint, stored_config
from loga_pl.training.policy import appraise, boltzmann, draw


def _build(kind: Any, spec: Mapping[str, Any] | None, **more: Any) -> Any:
    """The object that a `class_path` names, which must be of `kind`."""
    if spec is None:
        return None
    parser = ArgumentParser(exit_on_error=False)
    parser.add_argument("--part", type=kind)
    part = {**spec, "init_args": {**spec.get("init_args", {}), **more}}
    try:
        return parser.instantiate(parser.parse_object({"part": part})).part
    except ArgumentError as error:
        raise UserError(f"Cannot build the checkpoint's {spec['class_path']}: {error}") from None


class Agent:
    """The network of a checkpoint, on the CPU. `seed` decides the actions that `act` draws."""

    def __init__(self, ckpt_path: str | Path, seed: int = 0) -> None:
        checkpoint = read_checkpoint(ckpt_path)
        self.config = stored_config(checkpoint)
        self._story: str = checkpoint[KEY]["story"]
        self.state_hash: StateHash | None = _build(StateHash, self.config["data"]["state_hash"])
        hash_count = self.state_hash.size if self.state_hash else 0
        network = self.config["model"]["network"]
        self.network: QNetwork = _build(QNetwork, network, hash_count=hash_count).eval()
        weights = checkpoint["state_dict"]
        self.network.load_state_dict({k.removeprefix("network."): weights[k] for k in weights})
        self._rng = np.random.default_rng(seed)

    def make_env(self, **changes: Any) -> TextGameEnv:
        """The environment that the agent was trained in, with any of its arguments changed."""
        names = ("game", "game_seed", "step_limit", "action_set")
        settings = {name: self.config["data"][name] for name in names}
        env = TextGameEnv(**settings | changes, state_hash=self.state_hash)
        if env.story.checksum != self._story:
            raise UserError(
                f"This agent was trained on {settings['game']}, and {env.story.spec} is another "
                "story file."
            )
        return env

    def q_values(self, obs: Mapping[str, str], info: Mapping[str, Any]) -> dict[str, float]:
        """Q of each valid action, given what `reset` or `step` returned."""
        seen = Observation.of(obs, info)
        if self.state_hash is None:
            seen = seen._replace(hashes=())
        elif info["state_hash_label"] != self.state_hash.label:
            raise UserError(
                f"This agent reads {self.state_hash.label}, and the environment gives "
                f"{info['state_hash_label']}. Use agent.make_env()."
            )
        if not seen.actions:
            return {}
        (values,), _ = appraise(self.network, [seen])
        return dict(zip(seen.actions, values.tolist(), strict=True))

    def choose(self, q_values: Mapping[str, float], greedy: bool = False) -> str:
        """An action drawn as in training, or the best one."""
        if not q_values:
            raise UserError("There is no valid action: the game is over. Call reset().")
        temperature = 0 if greedy else self.config["model"]["temperature"]
        policy = boltzmann(np.array(list(q_values.values())), temperature)
        return list(q_values)[draw(policy, self._rng)]

    def act(self, obs: Mapping[str, str], info: Mapping[str, Any], greedy: bool = False) -> str:
        return self.choose(self.q_values(obs, info), greedy)
