"""One LightningModule for each kind of learning, and the parts of it that a config can swap."""

from loga_pl.algorithms.a2c import KGA2C
from loga_pl.algorithms.base import Algorithm
from loga_pl.algorithms.on_policy import OnPolicy
from loga_pl.algorithms.q_learning import LoGModule, Loss
from loga_pl.algorithms.target_network import TargetNetwork
from loga_pl.algorithms.td import TDTarget, as_table

__all__ = [
    "KGA2C", "Algorithm", "LoGModule", "Loss", "OnPolicy", "TDTarget", "TargetNetwork", "as_table",
]  # fmt: skip
