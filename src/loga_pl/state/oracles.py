"""The paper's two upper bounds. They alone show the agent anything that a player cannot see."""

from typing import TYPE_CHECKING, cast

from loga_pl.hashing import stable_hash
from loga_pl.state.base import StateHash, View
from loga_pl.state.location_graph import Location, LocationGraph

if TYPE_CHECKING:
    from loga_pl.games.emulator import Scene


class TrueRoomGraph(LocationGraph):
    """GT-Room: Algorithm 2 with the room's object number in line 3."""

    oracle = True

    def __init__(self) -> None:
        super().__init__()

    def _locate(self, view: View) -> Location:
        scene = cast("Scene", view.probe)
        return str(scene.emulator.nearby(scene)[0].number), ()


class WorldState(StateHash):
    """GT-State: one hash that separates states as Jericho's `get_world_state_hash` does."""

    oracle = True

    @property
    def size(self) -> int:
        return 1

    def update(self, view: View) -> tuple[int, ...]:
        scene = cast("Scene", view.probe)
        return (stable_hash(scene.emulator.world_state(scene)),)
