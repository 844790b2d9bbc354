"""What an agent remembers within an episode: hashes, and fields that it adds to observations."""

from loga_pl.state.base import ObservationBuilder, Probe, StateHash, View
from loga_pl.state.location_graph import LocationGraph
from loga_pl.state.oracles import TrueRoomGraph, WorldState

__all__ = [
    "LocationGraph",
    "ObservationBuilder",
    "Probe",
    "StateHash",
    "TrueRoomGraph",
    "View",
    "WorldState",
]
