import pytest

from loga_pl.envs.experience import Observation, Transition
from loga_pl.exploration import Novelty


def into(look, inventory="", terminated=False):
    seen = Observation("ignored", inventory, look, (), ())
    return Transition(seen, "wait", 0, seen, terminated)


def test_the_bonus_is_that_of_the_rarest_line():
    novelty = Novelty(weight=3)
    played = [into("Hall")] * 12 + [into("Hall\nA lamp is here.")] * 4
    assert not any(novelty.reward(0, each) for each in [*played, *[into("Cellar", "A sword")] * 9])
    assert novelty.replay_reward(into("Hall")) == pytest.approx(3 / 4)
    assert novelty.replay_reward(into("Hall", "  A sword")) == pytest.approx(3 / 3)
    assert novelty.replay_reward(into("Cellar\nA lamp is here.")) == pytest.approx(3 / 2)
    assert novelty.replay_reward(into("Attic")) == 3
    assert novelty.replay_reward(into("Attic", terminated=True)) == 0
