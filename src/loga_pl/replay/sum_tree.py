"""Draw slots in proportion to their priorities, in time logarithmic in their number."""

import numpy as np


class SumTree:
    def __init__(self, capacity: int) -> None:
        self._depth = (capacity - 1).bit_length()
        self._first_leaf = 1 << self._depth
        self._sums = np.zeros(2 * self._first_leaf)  # node i's children are 2i and 2i + 1

    @property
    def total(self) -> float:
        return float(self._sums[1])

    def __getitem__(self, slots: np.ndarray) -> np.ndarray:
        priorities: np.ndarray = self._sums[slots + self._first_leaf]
        return priorities

    def __setitem__(self, slots: np.ndarray, priorities: np.ndarray | float) -> None:
        nodes = slots + self._first_leaf
        self._sums[nodes] = priorities
        for _ in range(self._depth):
            nodes = nodes // 2
            # Added afresh, so that the leaves alone decide the tree and no rounding piles up.
            self._sums[nodes] = self._sums[2 * nodes] + self._sums[2 * nodes + 1]

    def find(self, fractions: np.ndarray) -> np.ndarray:
        """For each fraction in [0, 1), the slot at which the running total passes it."""
        mass = fractions * self.total
        nodes = np.ones(len(mass), np.int64)
        for _ in range(self._depth):
            left = self._sums[2 * nodes]
            right = (mass >= left) & (self._sums[2 * nodes + 1] > 0)
            mass = np.where(right, mass - left, mass)
            nodes = 2 * nodes + right
        return nodes - self._first_leaf
