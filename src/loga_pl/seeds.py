"""The seed of a run that is put together in Python."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import torch


def default_seed() -> int:
    """The one given to Lightning's `seed_everything`, or else 0, as on the command line."""
    return int(os.environ.get("PL_GLOBAL_SEED", 0))


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Draw first weights as `fit` would with this seed, and leave torch's generator as it was."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield
