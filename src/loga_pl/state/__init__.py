"""What an agent remembers within an episode: hashes, and fields that it adds to observations."""

from loga_pl.state.base import ObservationBuilder, Probe, StateHash, View
from loga_pl.state.knowledge_graph import KnowledgeGraph
from loga_pl.state.location_graph import LocationGraph
from loga_pl.state.oracles import TrueRoomGraph, WorldState
from loga_pl.state.retrieval import Retrieval

__all__ = [
    "KnowledgeGraph",
    "LocationGraph",
    "ObservationBuilder",
    "Probe",
    "Retrieval",
    "StateHash",
    "TrueRoomGraph",
    "View",
    "WorldState",
]
