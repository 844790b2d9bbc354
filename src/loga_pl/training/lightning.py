"""Every use of Lightning's private parts. It is why `pyproject.toml` allows one minor version."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

import torch
from pytorch_lightning import Callback, Trainer

C = TypeVar("C")


def callbacks(trainer: Trainer) -> list[Callback]:
    found: list[Callback] = trainer.callbacks  # type: ignore[attr-defined]
    return found


def find_callback(trainer: Trainer, kind: type[C]) -> C | None:
    return next((each for each in callbacks(trainer) if isinstance(each, kind)), None)


def put_first(trainer: Trainer, new: Iterable[Callback]) -> None:
    """Have these called before the user's callbacks, in place of any of their types."""
    first = {type(each): each for each in new}
    others = [each for each in callbacks(trainer) if type(each) not in first]
    callbacks(trainer)[:] = [*first.values(), *others]


def setting(trainer: Trainer, name: str) -> Any:
    """A constructor argument that the Trainer keeps but does not declare."""
    return getattr(trainer, name)


def show_callbacks(trainer: Trainer, figures: Mapping[str, float]) -> None:
    """What `self.log(logger=False)` does, from any hook and without its 0.5 ms for each figure."""
    tensors = torch.tensor(list(figures.values()), dtype=torch.float32)
    trainer.callback_metrics.update(zip(figures, tensors.unbind(), strict=True))


def show_loggers(trainer: Trainer, figures: Mapping[str, float], step: int) -> None:
    tensors = {name: torch.tensor(value, dtype=torch.float64) for name, value in figures.items()}
    trainer._logger_connector.log_metrics(tensors, step)


def dump_checkpoint(trainer: Trainer) -> dict[str, Any]:
    """`Trainer.save_checkpoint` would leave the other ranks waiting if rank 0 cannot write."""
    return trainer._checkpoint_connector.dump_checkpoint(weights_only=False)


def set_max_steps(trainer: Trainer, updates: int) -> None:
    trainer.fit_loop.epoch_loop.max_steps = updates


def is_stopping(trainer: Trainer) -> bool:
    """Whether this `fit` will make no further update."""
    return trainer.state.fn == "fit" and trainer.should_stop and trainer.fit_loop._can_stop_early


def validation_interval(trainer: Trainer) -> int | float | None:
    """None if it is a span of time."""
    return getattr(trainer, "val_check_interval", None)


def set_batch_size(trainer: Trainer, size: int) -> None:
    """For `self.log(on_epoch=True)`, which would look for a tensor in the batch."""
    trainer.fit_loop.epoch_loop._results.batch_size = size


def epoch_length(trainer: Trainer, loader_length: int) -> int:
    """As Lightning will work it out, once it has asked for the loader."""
    limit = trainer.limit_train_batches
    return max(
        1, min(limit, loader_length) if isinstance(limit, int) else int(limit * loader_length)
    )


def epochs_done(checkpoint: Mapping[str, Any]) -> tuple[int, int]:
    """How many epochs had begun their closing hooks at the save, and how many were wholly over."""
    total = checkpoint["loops"]["fit_loop"]["epoch_progress"]["total"]
    return total["processed"], total["completed"]


def go_to(trainer: Trainer, global_step: int, updates: int, epoch: int, in_epoch: int) -> None:
    """Put the loops where those of a run that never stopped would be.

    Lightning's own rules for restarting in mid-epoch skip or repeat steps.
    """
    loop = trainer.fit_loop.epoch_loop
    for progress, count in (
        (trainer.fit_loop.epoch_progress.total, epoch),
        (trainer.fit_loop.epoch_progress.current, epoch),
        (loop.batch_progress.total, updates),
        (loop.batch_progress.current, in_epoch),
        (loop.automatic_optimization.optim_progress.optimizer.step.total, global_step),
        (loop.manual_optimization.optim_step_progress.total, global_step),
    ):
        progress.reset()
        progress.increment_by(count)
    loop.batch_progress.is_last_batch = False
    loop._batches_that_stepped = updates
    loop.reset = lambda: delattr(loop, "reset")  # type: ignore[method-assign]  # skip it once


def validation_is_due(trainer: Trainer, updates: int, epoch_length: int) -> bool:
    """Whether Lightning validates after this update, by its count of batches."""
    every = trainer.check_val_every_n_epoch
    if not (updates and trainer.enable_validation and trainer.val_check_batch):
        return False
    if every is None:
        return updates % trainer.val_check_batch == 0
    epoch, batch = divmod(updates - 1, epoch_length)
    return (epoch + 1) % every == 0 and (batch + 1) % trainer.val_check_batch == 0


def validate_now(trainer: Trainer) -> None:
    """One validation in the course of `fit`, with all its hooks."""
    trainer.validating = True
    trainer.fit_loop.epoch_loop.val_loop.run()
    trainer.training = True


def step_plateau_schedulers(trainer: Trainer) -> None:
    """The last thing in an epoch, which Lightning does after it has saved."""
    for config in trainer.lr_scheduler_configs:
        if config.reduce_on_plateau and config.interval == "epoch":
            value = trainer.callback_metrics.get(str(config.monitor))
            if value is not None and trainer.current_epoch % config.frequency == 0:
                trainer.lightning_module.lr_scheduler_step(config.scheduler, value)
