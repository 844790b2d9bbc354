"""The Q-network and its parts, as plain `nn.Module`s."""

from loga_pl.networks.base import QNetwork
from loga_pl.networks.drrn import DRRN

__all__ = ["DRRN", "QNetwork"]
