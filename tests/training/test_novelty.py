import pytest

from loga_pl.envs.actor import Observation
from loga_pl.training.novelty import Novelty


def seen(look, inventory=""):
    return Observation("ignored", inventory, look, (), ())


def test_the_bonus_is_that_of_the_rarest_line():
    novelty = Novelty()
    novelty.count([seen("Hall")] * 12 + [seen("Hall\nA lamp is here.")] * 4)
    novelty.count([seen("Cellar", "A sword")] * 9)
    assert novelty.bonus(seen("Hall")) == pytest.approx(1 / 4)
    assert novelty.bonus(seen("Hall", "  A sword")) == pytest.approx(1 / 3)
    assert novelty.bonus(seen("Cellar\nA lamp is here.")) == pytest.approx(1 / 2)
    assert novelty.bonus(seen("Attic")) == 1
