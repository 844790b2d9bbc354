"""Call a user's `StateHash` or `ObservationBuilder`, and check what it returns."""

from dataclasses import replace
from typing import Any

import numpy as np

from loga_pl.errors import UserError
from loga_pl.state import ObservationBuilder, StateHash, View
from loga_pl.state.base import EpisodeMemory, TextProbe


def hashes_of(state_hash: StateHash | None, view: View) -> tuple[int, ...]:
    if state_hash is None:
        return ()
    hashes, size = tuple(state_hash.update(_view_for(state_hash, view))), state_hash.size
    if len(hashes) != size or not all(is_whole(h, -(2**63), 2**63 - 1) for h in hashes):
        name = type(state_hash).__name__
        raise UserError(f"{name}.update must return {size} 64-bit integers, not {hashes}.")
    return tuple(map(int, hashes))


def fields_of(builder: ObservationBuilder, view: View) -> dict[str, str]:
    texts = dict(builder.update(_view_for(builder, view)))
    if texts.keys() != set(builder.names) or not all(type(t) is str for t in texts.values()):
        name = type(builder).__name__
        raise UserError(f"{name}.update must return a text for each of {builder.names}.")
    return texts


def is_whole(value: Any, low: int, high: int) -> bool:
    whole = isinstance(value, int | np.integer) and not isinstance(value, bool)
    return whole and low <= int(value) <= high


def _view_for(memory: EpisodeMemory, view: View) -> View:
    return view if memory.oracle else replace(view, probe=TextProbe(view.probe))
