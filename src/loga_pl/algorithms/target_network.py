"""A TD target from a copy of the network that is brought up to date now and then."""

import copy
from typing import Any

import numpy as np
import torch
from torch import Tensor

from loga_pl.algorithms.td import TDTarget, as_table
from loga_pl.errors import require_within
from loga_pl.networks.base import QNetwork
from loga_pl.replay.batch import Batch, Layout

MOST_REMEMBERED = 1 << 18


class TargetNetwork(TDTarget):
    """Bootstrap from the greatest Q of a frozen copy.

    Between copies a state's value cannot change. So it is remembered, if the network would give
    the same bits in any batch; otherwise a resume, which forgets, would not be exact.

    Args:
        copy_every: Updates between copies.
    """

    def __init__(self, copy_every: int = 300) -> None:
        super().__init__()
        require_within("model.td_target.copy_every", copy_every, 1, 10**9)
        self.copy_every = copy_every
        self._values: dict[Any, float] = {}  # by observation
        self.register_load_state_dict_post_hook(_forget)  # type: ignore[no-untyped-call]

    def setup(self, network: QNetwork) -> None:
        self.frozen = copy.deepcopy(network).requires_grad_(False)

    def begin_update(self, network: QNetwork, updates: int) -> None:
        if updates % self.copy_every == 0:
            self.frozen.load_state_dict(network.state_dict())
            self._values.clear()

    def forward(self, network: QNetwork, encoding: Any, batch: Batch) -> Tensor:
        frozen, wanted = self.frozen, batch.next_observations
        if not frozen.batch_invariant:
            return super().forward(frozen, frozen.encode(batch.inputs), batch)
        if len(self._values) > MOST_REMEMBERED:
            self._values.clear()
        if new := [seen for seen in wanted if seen not in self._values]:
            layout = Layout(new[0])
            pairs = layout.valid_actions(new)
            q = frozen.q_values(frozen.encode(layout.inputs()), pairs.state, pairs.action)
            self._values.update(zip(new, as_table(q, pairs).amax(1).tolist(), strict=True))
        return torch.from_numpy(np.array([self._values[seen] for seen in wanted], np.float32))


def _forget(target: TargetNetwork, _: Any) -> None:
    target._values.clear()
