"""Choose the next commands, by the policy or by the frontier; and bonuses for exploring."""

from loga_pl.envs.experience import Restart
from loga_pl.exploration.bonus import Bonus, Novelty
from loga_pl.exploration.counting import RareTemplates
from loga_pl.exploration.explorer import Explorer
from loga_pl.exploration.frontier.explorer import Frontier
from loga_pl.exploration.scouting.explorer import Scouts

__all__ = ["Bonus", "Explorer", "Frontier", "Novelty", "RareTemplates", "Restart", "Scouts"]
