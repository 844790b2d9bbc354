"""What the training loop, validation and `Agent` ask of any learning algorithm."""

import inspect
import math
import traceback
from abc import ABCMeta, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from numbers import Real
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np
import torch
from pytorch_lightning import LightningModule
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LRScheduler

from loga_pl import specs
from loga_pl.checkpoint import KEY, Origin, origin_of, read_checkpoint, stored_config
from loga_pl.configurable import Configurable
from loga_pl.envs.experience import Observation, Transition
from loga_pl.errors import UserError, require_within
from loga_pl.exploration import Bonus
from loga_pl.exploration.policy import draw
from loga_pl.networks.kernels import _adam as kernels
from loga_pl.replay.batch import Example
from loga_pl.seeds import default_seed, seeded
from loga_pl.state import StateHash

N = TypeVar("N")
# Arguments that a config gives outside its `model` section, as in any LightningCLI.
LINKED = ("optimizer", "lr_scheduler", "gradient_clip_val")


class _Noting(ABCMeta):
    """Notes a module's settings once every constructor has run, so that later changes show."""

    def __call__(cls, *args: Any, **kwargs: Any) -> Any:
        module = super().__call__(*args, **kwargs)
        module._note_settings()
        return module

    @property
    def __signature__(cls) -> inspect.Signature:
        return inspect.signature(partial(cls.__init__, None))  # type: ignore[misc]


class Algorithm(Configurable, LightningModule, metaclass=_Noting):
    """Subclass this, with `policy` and `training_step`, and name the class in `--model`.

    Args:
        learning_rate: The optimizer's step size.
        optimizer: A `class_path` and its `init_args`, less `lr`; None for Adam.
        lr_scheduler: Likewise. It takes a step after each update.
        gradient_clip_val: The gradient's largest norm, unless the Trainer gives its own.
    """

    needs_fields: tuple[str, ...] = ()
    """Those that `data.fields` must add to each observation."""
    needs_one_story = False
    """Whether its outputs are those of one story, so that it cannot learn several at once."""
    origin: Origin | None = None
    """What has trained these weights, if anything. A new run puts it in its record."""

    def __init__(
        self,
        learning_rate: float = 1e-3,
        optimizer: dict[str, Any] | None = None,
        lr_scheduler: dict[str, Any] | None = None,
        gradient_clip_val: float | None = 5.0,
    ) -> None:
        super().__init__()
        require_within("model.learning_rate", learning_rate, 0, 1e30)
        for name, spec in (("optimizer", optimizer), ("lr_scheduler", lr_scheduler)):
            if spec is not None and not (isinstance(spec, Mapping) and "class_path" in spec):
                raise UserError(f"{name} takes {{'class_path': ..., 'init_args': ...}}: {spec!r}")
        if optimizer and "lr" in optimizer.get("init_args", {}):
            raise UserError("Give the optimizer's lr as learning_rate.")
        self.learning_rate, self.gradient_clip_val = learning_rate, gradient_clip_val
        self._optimizer, self._lr_scheduler = optimizer, lr_scheduler
        self.save_hyperparameters(specs.arguments_of(self))

    def _built(self, kind: type[N], network: N | specs.Spec, hash_count: int) -> N:
        """A network that was given as a spec gets the weights of the default seed."""
        if not isinstance(network, Mapping):
            return network
        with seeded(default_seed()):
            built = specs.build(kind, network, hash_count=hash_count)
        if "network" in self.hparams:
            self.save_hyperparameters({"network": built})
        return built

    @property
    def hash_count(self) -> int | None:
        """How many state hashes it must be given; None if any number will do."""
        return getattr(getattr(self, "network", None), "hash_count", None)

    @abstractmethod
    def policy(self, observations: Sequence[Observation]) -> list[np.ndarray]:
        """For each observation, the probability of each of its valid actions."""

    def remember(
        self, observations: Sequence[Observation], memories: Sequence[np.ndarray | None]
    ) -> list[Observation]:
        """Each observation with its `memory`, if the module carries one from step to step.

        It is given the last step's, or None at an episode's start. `act` gets what it returns.
        """
        return list(observations)

    def act(
        self, observations: Sequence[Observation], rngs: Sequence[np.random.Generator], greedy: bool
    ) -> list[str]:
        """A command for each observation. Validation and `Agent.act` call this."""
        return [
            seen.actions[int(policy.argmax()) if greedy else draw(policy, rng)]
            for seen, policy, rng in zip(observations, self.policy(observations), rngs, strict=True)
        ]

    def explore(
        self, observations: Sequence[Observation], transitions: Sequence[Transition]
    ) -> tuple[list[np.ndarray], np.ndarray]:
        """The policy in training, and an intrinsic reward for each transition just played."""
        return self.policy(observations), np.zeros(len(transitions))

    def imitate(self, examples: Sequence[Example]) -> None:
        """Learn these commands now, at the end of a run whose explorer has demonstrations."""

    def configure_bonuses(self) -> dict[str, Bonus]:
        """New bonuses for a run to add to its rewards, by the names they are logged under."""
        return {}

    def validation_step(
        self, validation: Callable[["Algorithm"], dict[str, float]], batch_idx: int
    ) -> dict[str, float]:
        figures = validation(self)
        # In a `fit`, loggers get them from the recorder, at the number of updates made.
        logger = False if self.trainer.state.fn == "fit" else None
        self.log_dict(figures, logger=logger, batch_size=1, reduce_fx="max", sync_dist=True)
        return figures

    def configure_optimizers(self) -> Any:
        weights = [weight for weight in self.parameters() if weight.requires_grad]
        optimizer: Optimizer
        if self._optimizer is None:
            # Lightning refuses to clip gradients for a fused optimizer under mixed precision.
            fused = "mixed" not in self.trainer.precision and self.device.type in ("cpu", "cuda")
            kind = kernels.Adam if self.device.type == "cpu" else torch.optim.Adam
            optimizer = kind(weights, self.learning_rate, fused=fused, foreach=not fused)
        else:
            given = {"params": weights, "lr": self.learning_rate}
            optimizer = specs.build(Optimizer, self._optimizer, **given)
        if self._lr_scheduler is None:
            return optimizer
        scheduler = specs.build(LRScheduler, self._lr_scheduler, optimizer=optimizer)
        monitor = getattr(scheduler, "monitor", None)  # one that watches a figure does so by epoch
        when = {"interval": "epoch", "monitor": monitor} if monitor else {"interval": "step"}
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": scheduler, **when}}

    def configure_gradient_clipping(
        self,
        optimizer: Optimizer,
        gradient_clip_val: float | None = None,
        gradient_clip_algorithm: str | None = None,
    ) -> None:
        limit = self.gradient_clip_val if gradient_clip_val is None else gradient_clip_val
        if isinstance(optimizer, kernels.Adam) and gradient_clip_algorithm != "value":
            optimizer.most_norm = limit or math.inf
        else:
            self.clip_gradients(optimizer, limit, gradient_clip_algorithm)

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        if getattr(self._trainer, "datamodule", None) is None:
            raise UserError(
                "This Trainer has no GameData, so nothing could open its checkpoint. After "
                "ddp_spawn only the ranks had it: save with ModelCheckpoint or RunFolder."
            )

    def save_hyperparameters(self, *args: Any, **kwargs: Any) -> None:
        """Every argument is in `hparams` already, as plain data. A dict adds to them."""
        if args and isinstance(args[0], Mapping):
            # Given the outermost frame, Lightning finds no constructor's arguments to compare with.
            *_, (outermost, _) = traceback.walk_stack(None)
            super().save_hyperparameters(specs.describe(args[0]), frame=outermost)

    def _note_settings(self) -> None:
        names = [name for name in self.hparams if hasattr(self, name)]
        self._as_built = {name: getattr(self, name) for name in names}

    def sync_hyperparameters(self) -> None:
        """Make a setting that was changed as an attribute or in `hparams` the same in both."""
        for name, built in self._as_built.items():
            now, is_number = getattr(self, name), isinstance(built, Real | None)
            if now is not built and not (is_number and now == built):
                self.hparams[name] = now
            elif is_number and self.hparams[name] != self.hparams_initial[name]:
                setattr(self, name, self.hparams[name])
        self.save_hyperparameters(dict(self.hparams))
        self._note_settings()

    @classmethod
    def from_settings(cls, settings: Mapping[str, Any], hash_count: int, **changes: Any) -> Self:
        """The module that a run's settings describe, with any of its arguments changed."""
        arguments = dict(settings["model"])
        kind = cls._class_named(arguments.pop("class_path"))
        linked = {name: settings.get(name) for name in LINKED}
        linked["gradient_clip_val"] = settings["trainer"].get("gradient_clip_val")
        for name, value in linked.items():
            if name in specs.defaults(kind):
                arguments[name] = value
            elif value and name != "gradient_clip_val":
                raise UserError(f"{kind.__name__} takes no {name}. Give it **kwargs to pass on.")
        if network := arguments.get("network"):
            sized = {**network.get("init_args", {}), "hash_count": hash_count}
            arguments["network"] = {**network, "init_args": sized}
        # These stay specs. The parser would build any class that a dict of `Any` names.
        as_they_are = {name: arguments[name] for name in LINKED if name in arguments}
        module = specs.construct(kind, arguments, **as_they_are | changes)
        module.save_hyperparameters(arguments | changes)
        return module

    @classmethod
    def _class_named(cls, path: str) -> type[Self]:
        """A script's class may have had another module's name when it was trained."""
        same = path.rpartition(".")[2] == cls.__name__
        if same or path in map(specs.class_path, cls.__mro__):
            return cls
        return specs.find_class(path, cls)

    @classmethod
    def from_checkpoint(
        cls, checkpoint: dict[str, Any], strict: bool = True, **changes: Any
    ) -> Self:
        settings = stored_config(checkpoint)
        state_hash = settings["data"]["state_hash"]
        hash_count = specs.build(StateHash, state_hash).size if state_hash else 0
        with torch.random.fork_rng(devices=[]):  # loading is no draw of the user's
            module = cls.from_settings(settings, hash_count, **changes)
        module.on_load_checkpoint(checkpoint)
        module.load_state_dict(checkpoint["state_dict"], strict)
        return module

    @classmethod
    def load_from_checkpoint(  # type: ignore[override]
        cls,
        checkpoint_path: str | Path,
        map_location: torch.device | str | None = None,
        strict: bool | None = None,
        weights_only: bool | None = None,
        **changes: Any,
    ) -> Self:
        """The module in any loga-pl checkpoint, as the class that it was trained as."""
        checkpoint = read_checkpoint(checkpoint_path, weights_only is not False)
        module = cls.from_checkpoint(checkpoint, strict is not False, **changes)
        module.note_origin(checkpoint[KEY], checkpoint["global_step"], checkpoint_path)
        return module.to(map_location)

    def note_origin(self, stamp: Mapping[str, Any], updates: int, path: str | Path | None) -> None:
        self.origin = origin_of(stamp, updates, path)
