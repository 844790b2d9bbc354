"""A trained agent, for use from Python."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from loga_pl import specs
from loga_pl.algorithms import Algorithm
from loga_pl.checkpoint import KEY, read_checkpoint, stored_config
from loga_pl.envs.experience import Observation
from loga_pl.envs.text_game import TextGameEnv, extra_fields, hash_label
from loga_pl.errors import UserError
from loga_pl.state import ObservationBuilder, StateHash


def _part(kind: Any, spec: specs.Spec | None) -> Any:
    return spec and specs.build(kind, spec)


class Agent:
    """The policy of a checkpoint, on the CPU. `seed` decides the actions that `act` draws."""

    def __init__(self, ckpt_path: str | Path, seed: int = 0) -> None:
        checkpoint = read_checkpoint(ckpt_path)
        self.config = stored_config(checkpoint)
        self._story: str = checkpoint[KEY]["stories"][0]["checksum"]
        self.state_hash: StateHash | None = _part(StateHash, self.config["data"]["state_hash"])
        self._fields = _part(ObservationBuilder, self.config["data"]["fields"])
        self.module: Algorithm = Algorithm.from_checkpoint(checkpoint).eval()
        self._rng = np.random.default_rng(seed)
        self._memories: dict[int, np.ndarray] = {}  # of a module that has any, by recent steps

    @property
    def network(self) -> nn.Module:
        return self.module.get_submodule("network")

    @property
    def shown_fields(self) -> tuple[str, ...]:
        """The fields of its observations that show what it remembers."""
        return tuple(self._fields.shown) if self._fields else ()

    def make_env(self, **changes: Any) -> TextGameEnv:
        """The environment that the agent was trained in, with any of its arguments changed.

        `game` may be any. Of several in training, it is the first by default.
        """
        names = ("game", "game_seed", "step_limit", "action_set", "invalid_limit", "count_repeats")
        settings = {name: self.config["data"][name] for name in names}
        if isinstance(changes.get("game"), list | tuple):
            raise UserError("An environment plays one game. Make one for each.")
        if isinstance(settings["game"], list):
            settings["game"] = settings["game"][0]
        env = TextGameEnv(**settings | changes, state_hash=self.state_hash, fields=self._fields)
        if "game" not in changes and env.story.checksum != self._story:
            raise UserError(
                f"{env.story.spec} is not the story file that this agent was trained on. To play "
                "it anyway, name it as the game."
            )
        return env

    def _observation(self, obs: Mapping[str, str], info: Mapping[str, Any]) -> Observation:
        names = extra_fields(self._fields)
        if missing := [name for name in names if name not in obs]:
            raise UserError(f"This agent reads the field '{missing[0]}'. Use agent.make_env().")
        seen = Observation.of(obs, info, names)
        label = hash_label(self.state_hash, self.config["data"]["count_repeats"])
        if self.state_hash is None:
            seen = seen._replace(hashes=())
        elif info["state_hash_label"] != label:
            raise UserError(
                f"This agent reads {label}, and the environment gives "
                f"{info['state_hash_label']}. Use agent.make_env()."
            )
        return self._remembered(seen, info.get("steps", 0))

    def _remembered(self, seen: Observation, step: int) -> Observation:
        """It may be asked about one step many times."""
        before = self._memories.get(step - 1)
        (seen,) = self.module.remember([seen], [before])
        if seen.memory is not None:
            if step and before is None:
                raise UserError(
                    f"This agent carries a memory from step to step, and has not seen step "
                    f"{step - 1}. Ask it at every step, and use one Agent for each environment."
                )
            self._memories = {step: seen.memory} | ({} if before is None else {step - 1: before})
        return seen

    @torch.no_grad()
    def _by_action(self, method: str, obs: Mapping[str, str], info: Mapping[str, Any]) -> Any:
        seen = self._observation(obs, info)
        values = getattr(self.module, method)([seen])[0].tolist() if seen.actions else []
        return dict(zip(info["valid_actions"], values, strict=True))

    def policy(self, obs: Mapping[str, str], info: Mapping[str, Any]) -> dict[str, float]:
        """The probability of each valid action, given what `reset` or `step` returned."""
        return dict(self._by_action("policy", obs, info))

    @property
    def has_q_values(self) -> bool:
        return hasattr(self.module, "q_values")

    def q_values(self, obs: Mapping[str, str], info: Mapping[str, Any]) -> dict[str, float]:
        """Q of each valid action."""
        if not self.has_q_values:
            raise UserError(f"{type(self.module).__name__} has no Q-values. Use agent.policy().")
        return dict(self._by_action("q_values", obs, info))

    @torch.no_grad()
    def act(
        self, obs: Mapping[str, str], info: Mapping[str, Any], greedy: bool | None = None
    ) -> str:
        """The best action, or one drawn as in training. By default, as the checkpoint validates."""
        seen = self._observation(obs, info)
        if not seen.actions:
            raise UserError("There is no valid action: the game is over. Call reset().")
        greedy = self.config["data"]["validation"]["greedy"] if greedy is None else greedy
        return str(self.module.act([seen], [self._rng], greedy)[0])
