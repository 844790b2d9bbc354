"""The callback by which a run ends with an agent that has learned its explorer's best episode.

The agent then plays the run's closing episodes.
"""

import logging
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any

import torch
from pytorch_lightning import Callback, LightningModule, Trainer
from torch import Tensor

from loga_pl.algorithms import Algorithm
from loga_pl.envs.experience import Episode
from loga_pl.replay.batch import Example
from loga_pl.training import lightning
from loga_pl.training.experience import Experience
from loga_pl.training.modes import in_mode
from loga_pl.training.ranks import gather, on_rank_zero
from loga_pl.training.recorder import Recorder

log = logging.getLogger(__name__)


class FinalImitation(Callback):
    """It is a side branch: a run that goes on takes up the weights from before it.

    So a run that a time limit or early stopping ended still resumes bit for bit.
    """

    def __init__(
        self,
        experience: Experience,
        recorder: Recorder,
        play: Callable[[int, float], list[Episode]],
    ) -> None:
        """`play` is given the most episodes and the most game steps."""
        self._experience, self._recorder, self._play = experience, recorder, play
        self.env_steps: int | None = None  # those that it took; None while the run goes on
        self._weights_before: dict[str, Tensor] | None = None  # if it changed them

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if self._weights_before is not None:
            pl_module.load_state_dict(self._weights_before)
            self._forget_validation()
        self.env_steps = self._weights_before = None
        self._recorder.history.closing = []

    def _forget_validation(self) -> None:
        history = self._recorder.history
        history.validations.pop(history.updates, None)

    def on_validation_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if lightning.is_stopping(trainer):
            self._finish(trainer, pl_module)

    on_train_epoch_end = on_validation_start

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._finish(trainer, pl_module)

    on_fit_end = on_train_end  # Lightning skips training if there is none left to do

    def _finish(self, trainer: Trainer, module: LightningModule) -> None:
        stream = self._experience.stream
        if self.env_steps is not None or stream is None:
            return
        assert isinstance(module, Algorithm)
        explorer = stream.collector.explorer
        self._recorder.keep_time()  # Lightning skips training if there is none left to do
        examples, self.env_steps = explorer.final_examples(stream.updates)
        if examples:
            self._imitate(module, examples)
        if explorer.closing_episodes:
            steps = sum(gather(explorer.steps_left(stream.updates))) - self.env_steps
            with _forked_rng(module):
                episodes = on_rank_zero(lambda: self._play(explorer.closing_episodes, steps))
            self._recorder.close(trainer, episodes, self.env_steps)
            if len(episodes) < explorer.closing_episodes and trainer.is_global_zero:
                log.warning(
                    "Only %d closing episodes fit the budget. final_score is the mean of %s.",
                    len(episodes),
                    "those" if episodes else "exploring ones",
                )
            self.env_steps += sum(episode.steps for episode in episodes)

    def _imitate(self, module: Algorithm, examples: Sequence[Example]) -> None:
        def imitate() -> dict[str, Tensor]:
            with torch.enable_grad(), in_mode(module, training=True):
                module.imitate(examples)
            return _on_host(module)

        before = _on_host(module)
        with _forked_rng(module):
            after = on_rank_zero(imitate)  # on GPUs the ranks would not come to the same weights
        if any(not torch.equal(before[name], after[name]) for name in before):
            module.load_state_dict(after)
            self._weights_before = before
            self._forget_validation()

    def with_weights_before(self, module: LightningModule, action: Callable[[], None]) -> None:
        """Do `action` with the weights as they were, if they have changed."""
        if self._weights_before is None:
            return
        after = _on_host(module)
        module.load_state_dict(self._weights_before)
        try:
            action()
        finally:
            module.load_state_dict(after)

    def state_dict(self) -> dict[str, Any]:
        return {"env_steps": self.env_steps, "weights_before": self._weights_before}

    def on_load_checkpoint(
        self, trainer: Trainer, pl_module: LightningModule, checkpoint: dict[str, Any]
    ) -> None:
        """In place of `load_state_dict`, which `validate` calls too."""
        if trainer.state.fn == "fit":
            state = checkpoint["callbacks"][self.state_key]
            self.env_steps, self._weights_before = state["env_steps"], state["weights_before"]


def _forked_rng(module: LightningModule) -> AbstractContextManager[Any]:
    return torch.random.fork_rng(devices=[module.device] if module.on_gpu else [])


def _on_host(module: LightningModule) -> dict[str, Tensor]:
    return {name: value.to("cpu", copy=True) for name, value in module.state_dict().items()}
