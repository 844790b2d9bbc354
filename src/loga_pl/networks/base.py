"""What the training loop asks of a network."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from torch import Tensor, nn

from loga_pl.configurable import Configurable
from loga_pl.errors import require_within
from loga_pl.replay.batch import Inputs, Moves


class QNetwork(Configurable, nn.Module, ABC):
    """Subclass this and name the class in `model.network.class_path`.

    `hash_count`, the number of state hashes, is filled in from `data.state_hash`. Recipes set
    `size`, the width of the layers.
    """

    def __init__(self, hash_count: int, size: int = 128) -> None:
        super().__init__()
        require_within("model.network.size", size, 1, 4096)
        self.hash_count, self.size = hash_count, size

    @property
    def on_kernels(self) -> bool:
        """Whether nearly all of its arithmetic is now done by the CPU kernels."""
        return False

    @property
    def batch_invariant(self) -> bool:
        """Whether a pair's Q now has the same bits in any batch, so that it may be remembered."""
        return False

    @abstractmethod
    def encode(self, inputs: Inputs) -> Any:
        """Whatever the other methods share. Called once a batch, on its distinct texts."""

    @abstractmethod
    def q_values(self, encoding: Any, states: np.ndarray, actions: np.ndarray) -> Tensor:
        """Q of each state and action, which index `inputs.states` and `inputs.actions`: [pairs]."""

    def q_values_to_teach(
        self, encoding: Any, states: np.ndarray, actions: np.ndarray
    ) -> tuple[Tensor, Tensor | float]:
        """`q_values` of demonstrated states, and any loss that helps to fit it."""
        return self.q_values(encoding, states, actions), 0.0

    def curiosity(self, encoding: Any, moves: Moves) -> Tensor | None:
        """A bonus to add to each move's reward, [moves], if the network has one."""
        return None

    def auxiliary_losses(self, encoding: Any, moves: Moves) -> dict[str, Tensor]:
        """Scalars to add to the TD loss, by the names they are logged under."""
        return {}
