"""The networks and their parts, as plain `nn.Module`s."""

from loga_pl.networks.actor_critic import ActorCritic
from loga_pl.networks.base import QNetwork
from loga_pl.networks.drrn import DRRN
from loga_pl.networks.reader import Reader

__all__ = ["DRRN", "ActorCritic", "QNetwork", "Reader"]
