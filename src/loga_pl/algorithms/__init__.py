"""One LightningModule for each kind of learning, and the parts of it that a config can swap."""

from loga_pl.algorithms.base import Algorithm
from loga_pl.algorithms.q_learning import LoGModule, Loss
from loga_pl.algorithms.td import TDTarget, as_table

__all__ = ["Algorithm", "LoGModule", "Loss", "TDTarget", "as_table"]
