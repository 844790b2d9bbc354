"""The LightningModule: one update and one validation, for every agent."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import torch
from pytorch_lightning import LightningModule
from torch import Tensor

from loga_pl.envs.actor import Observation, Transition
from loga_pl.errors import require_within
from loga_pl.networks.base import QNetwork
from loga_pl.replay.batch import Batch
from loga_pl.training.evaluation import Trial
from loga_pl.training.imitation import imitation_loss
from loga_pl.training.policy import appraise, boltzmann
from loga_pl.training.scores import ScoreSpread
from loga_pl.training.td import td_loss, td_target

if TYPE_CHECKING:
    from loga_pl.training.data import GameData


class LoGModule(LightningModule):
    """Q-learning over valid actions, with the network's auxiliary losses.

    Args:
        network: The Q-network.
        learning_rate: Adam's step size.
        discount: The TD target's discount for each game step.
        temperature: Actions are drawn from softmax(Q / temperature).
        curiosity: The weight of the network's curiosity in the reward. Scores never include it.
        novelty: The weight of the count bonus in the reward. Scores never include it either.
        reward_exponent: Learn from the game's rewards to this power, with their signs kept.
    """

    def __init__(
        self,
        network: QNetwork,
        learning_rate: float = 1e-4,
        discount: float = 0.9,
        temperature: float = 1.0,
        curiosity: float = 1.0,
        novelty: float = 0.0,
        reward_exponent: float = 1.0,
    ) -> None:
        super().__init__()
        require_within("model.learning_rate", learning_rate, 0, 1e30)
        require_within("model.discount", discount, 0, 1)
        require_within("model.temperature", temperature, 0, 1_000_000)
        require_within("model.curiosity", curiosity, 0, 1_000_000)
        require_within("model.novelty", novelty, 0, 1_000_000)
        require_within("model.reward_exponent", reward_exponent, 0, 1)
        self.network = network
        self.novelty, self.reward_exponent = novelty, reward_exponent
        self.learning_rate, self.discount = learning_rate, discount
        self.temperature, self.curiosity = temperature, curiosity
        self.interrupted = False  # a signal handler sets it, and a validation then gives up
        self.validation: dict[str, float] = {}  # the last one's figures; empty if it gave up

    @property
    def data(self) -> "GameData":
        return cast("GameData", self.trainer.datamodule)  # type: ignore[attr-defined]

    def explore(
        self, observations: Sequence[Observation], transitions: Sequence[Transition]
    ) -> tuple[list[np.ndarray], np.ndarray]:
        """The stream's `Explorer`. Lightning's mixed precision does not reach a dataset unasked."""
        with self.trainer.precision_plugin.forward_context():
            values, curiosity = appraise(self.network, observations, transitions)
        return [boltzmann(q, self.temperature) for q in values], self.curiosity * curiosity

    def losses(self, batch: Batch) -> tuple[dict[str, Tensor], Tensor, Tensor]:
        """The losses by name, then Q and its TD error, [batch] each."""
        encoding = self.network.encode(batch.inputs)
        target = td_target(self.network, encoding, batch, self.discount, self.reward_exponent)
        q = self.network.q_values(encoding, batch.moves.before, batch.moves.action).float()
        auxiliary = self.network.auxiliary_losses(encoding, batch.moves)
        if len(batch.answers):
            loss, self.data.stream.lesson_losses = imitation_loss(self.network, encoding, batch)
            auxiliary = {**auxiliary, "imitation": loss}
        return {"td": td_loss(q, target, batch), **auxiliary}, q.detach(), target - q.detach()

    def training_step(self, batch: Batch, batch_idx: int) -> dict[str, Tensor]:
        losses, q, errors = self.losses(batch)
        self.data.stream.td_errors = errors
        parts = {f"loss/{name}": loss.detach() for name, loss in losses.items()}
        return {"loss": torch.stack(list(losses.values())).sum(), "train/q": q.mean(), **parts}

    def validation_step(self, trial: Trial, batch_idx: int) -> None:
        episodes = trial.play(self.network, self.temperature, lambda: self.interrupted)
        spread = ScoreSpread(self.data.validation.episodes).to(self.device)
        slots = slice(self.global_rank, None, self.trainer.world_size)
        spread.update(slots, [episode.score for episode in episodes])
        figures = {f"val/{name}": float(value) for name, value in spread.compute().items()}
        self.validation = figures if figures["val/episodes"] == len(spread.scores) else {}
        # For callbacks and `Trainer.validate`. The recorder gives it to loggers, at the right step.
        self.log_dict(self.validation, logger=False, batch_size=1, reduce_fx="max", sync_dist=True)

    def _optimizer_settings(self) -> dict[str, Any]:
        # Lightning refuses to clip gradients for a fused optimizer under mixed precision.
        device = self.trainer.strategy.root_device.type
        fused = "mixed" not in self.trainer.precision and device in ("cpu", "cuda")
        return {"lr": self.learning_rate, "fused": fused}

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.parameters(), **self._optimizer_settings())

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        for optimizer in checkpoint.get("optimizer_states", []):
            for group in optimizer["param_groups"]:
                group.update(self._optimizer_settings())  # or the old learning rate comes back
        # The stream has no epochs, and Lightning's rules for restarting in the middle of one skip
        # or repeat steps. So each `fit` is a fresh loop that starts at the saved step.
        checkpoint.pop("loops", None)
        loop, step = self.trainer.fit_loop.epoch_loop, checkpoint["global_step"]
        loop._batches_that_stepped = step
        loop.batch_progress.total.ready = loop.batch_progress.total.completed = step
        loop.automatic_optimization.optim_progress.optimizer.step.total.completed = step

    def on_train_start(self) -> None:
        # Adam's averages for rare words decay into subnormal numbers, which are very slow.
        torch.set_flush_denormal(True)

    def teardown(self, stage: str) -> None:
        torch.set_flush_denormal(False)
