"""The IterableDataset: the collector feeds the replay, and the replay feeds the learner."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
from torch import Tensor
from torch.utils.data import IterableDataset

from loga_pl.envs.experience import Step
from loga_pl.networks.transfer import Download
from loga_pl.replay.batch import Batch
from loga_pl.replay.mixed import MixedReplay
from loga_pl.training.collector import Collector
from loga_pl.training.shares import Share

B = TypeVar("B")


class Stream(IterableDataset[B]):
    """An endless stream, cut into epochs of `length` updates.

    Having a length also stops Lightning from fetching a batch ahead, so that a checkpoint falls
    between two steps.
    """

    def __init__(
        self, collector: Collector, rng: np.random.Generator, updates: int, length: int
    ) -> None:
        self.collector, self.updates, self.rng, self._length = collector, updates, rng, length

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

    def report(self, batch: B, outputs: Mapping[str, Tensor]) -> None:
        """Take what `training_step` returned for a batch."""

    def state_dict(self) -> list[dict[str, Any]]:
        """A state for each share, since a resume on other ranks deals the stories out anew."""
        collector = self.collector
        return [
            {
                "story": share.story,
                "pool": pool,
                "bonuses": {name: bonus.state_dict() for name, bonus in share.bonuses.items()},
                "explorer": share.explorer.state_dict(),
            }
            for share, pool in zip(collector.shares, collector.pool.state_dict(), strict=True)
        ]

    def restore(self, number: int, states: Sequence[Mapping[str, Any]], is_copy: bool) -> None:
        """One share, but for its games, which the pool is built from. See `Explorer.restore`."""
        share, own = self.collector.shares[number], states[0]
        share.explorer.restore([state["explorer"] for state in states], is_copy)
        for name, bonus in share.bonuses.items():
            if name in own["bonuses"]:
                bonus.load_state_dict(own["bonuses"][name])


class ReplayStream(Stream[Batch]):
    def __init__(self, replay: MixedReplay, batch_size: int, *stream: Any) -> None:
        super().__init__(*stream)
        self.replay, self._batch_size = replay, batch_size
        self._errors: list[tuple[Batch, dict[str, Download]]] = []

    def _next(self) -> Batch:
        self.collector.collect(self.updates, self._store)
        self._apply_errors()
        examples = self.collector.explorer.examples()
        sample = self.replay.sample(self._batch_size, self.rng)
        parts = zip(self.replay.parts_of(sample.ids).tolist(), sample.segments, strict=True)
        shares = [self.collector.shares[part] for part, segment in parts for _ in segment]
        return Batch(
            sample, examples, lambda moves: np.array([*map(Share.replay_reward, shares, moves)])
        )

    def _store(self, steps: Sequence[Step]) -> None:
        self._apply_errors()
        self.replay.add(steps)

    def report(self, batch: Batch, outputs: Mapping[str, Tensor]) -> None:
        """Take a batch's `td_errors` and `imitation_errors`, if `training_step` gave any.

        They are read later, when acting has just waited for the device and so they have arrived.
        """
        wanted = ["imitation_errors", *["td_errors"] * bool(self.replay.settings.priority_exponent)]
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

    def state_dict(self) -> list[dict[str, Any]]:
        self._apply_errors()
        states = zip(super().state_dict(), self.replay.parts, strict=True)
        return [state | {"replay": part.state_dict()} for state, part in states]

    def restore(self, number: int, states: Sequence[Mapping[str, Any]], is_copy: bool) -> None:
        self.replay.parts[number].load([state["replay"] for state in states])
        super().restore(number, states, is_copy)
