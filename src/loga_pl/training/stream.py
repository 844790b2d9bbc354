"""The IterableDataset: the collector feeds the replay, and the replay feeds the learner."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
from torch import Tensor
from torch.utils.data import IterableDataset

from loga_pl.envs.experience import Step, Transition
from loga_pl.networks.transfer import Download
from loga_pl.replay.batch import Batch
from loga_pl.replay.replay import Replay
from loga_pl.training.collector import Collector

B = TypeVar("B")


class Stream(IterableDataset[B]):
    """An endless stream, cut into epochs of `length` updates.

    Having a length also stops Lightning from fetching a batch ahead, so that a checkpoint falls
    between two steps.
    """

    def __init__(
        self, collector: Collector, rng: np.random.Generator, updates: int, length: int
    ) -> None:
        self.collector, self.updates, self._rng, self._length = collector, updates, rng, length

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[B]:
        for _ in range(self._length):
            batch = self._next()
            self.updates += 1
            yield batch

    @abstractmethod
    def _next(self) -> B:
        """Play what comes before the next update, and make its batch."""

    def _replay_rewards(self, transitions: Sequence[Transition]) -> np.ndarray:
        bonuses = self.collector.bonuses.values()
        each = [[*map(bonus.replay_reward, transitions)] for bonus in bonuses]
        return np.asarray(np.sum(each, 0, np.float64))

    def report(self, batch: B, outputs: Mapping[str, Tensor]) -> None:
        """Take what `training_step` returned for a batch."""

    def state_dict(self) -> dict[str, Any]:
        collector = self.collector
        return {
            "pool": collector.pool.state_dict(),
            "bonuses": {name: bonus.state_dict() for name, bonus in collector.bonuses.items()},
            "explorer": collector.explorer.state_dict(),
            "rng": self._rng.bit_generator.state,
        }

    def restore(self, states: Sequence[Mapping[str, Any]], is_copy: bool) -> None:
        """All but the pool, which is built from its state. See `Explorer.restore`."""
        own = states[0]
        self.collector.explorer.restore([state["explorer"] for state in states], is_copy)
        for name, bonus in self.collector.bonuses.items():
            if name in own["bonuses"]:
                bonus.load_state_dict(own["bonuses"][name])
        if not is_copy:
            self._rng.bit_generator.state = own["rng"]


class ReplayStream(Stream[Batch]):
    def __init__(self, replay: Replay, batch_size: int, *stream: Any) -> None:
        super().__init__(*stream)
        self.replay, self._batch_size = replay, batch_size
        self._errors: list[tuple[Batch, dict[str, Download]]] = []

    def _next(self) -> Batch:
        self.collector.collect(self.updates, self._store)
        self._apply_errors()
        examples = self.collector.explorer.examples()
        sample = self.replay.sample(self._batch_size, self._rng)
        return Batch(sample, examples, self._replay_rewards)

    def _store(self, steps: Sequence[Step]) -> None:
        self._apply_errors()
        self.replay.add(steps)

    def report(self, batch: Batch, outputs: Mapping[str, Tensor]) -> None:
        """Take a batch's `td_errors` and `imitation_errors`, if `training_step` gave any.

        They are read later, when acting has just waited for the device and so they have arrived.
        """
        wanted = ["imitation_errors", *["td_errors"] * (self.replay.priorities is not None)]
        errors = {name: Download(outputs[name]) for name in wanted if name in outputs}
        self._errors.append((batch, errors))

    def _apply_errors(self) -> None:
        for batch, errors in self._errors:
            if "td_errors" in errors:
                self.replay.update_priorities(batch.ids, errors["td_errors"].read())
            if "imitation_errors" in errors:
                losses = errors["imitation_errors"].read()
                self.collector.explorer.update_losses(batch.demonstration_ids, losses)
        self._errors.clear()

    def state_dict(self) -> dict[str, Any]:
        self._apply_errors()
        return super().state_dict() | {"replay": self.replay.state_dict()}

    def restore(self, states: Sequence[Mapping[str, Any]], is_copy: bool) -> None:
        self.replay.load([state["replay"] for state in states])
        super().restore(states, is_copy)
