"""Turn play into hashes: the location graph, and the two oracles it is compared with."""

from loga_pl.state.base import Probe, StateHash, View
from loga_pl.state.location_graph import LocationGraph
from loga_pl.state.oracles import TrueRoomGraph, WorldState

__all__ = ["LocationGraph", "Probe", "StateHash", "TrueRoomGraph", "View", "WorldState"]
