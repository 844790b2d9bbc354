"""MPRC-DQN's exploration by template counts."""

import math
from types import SimpleNamespace

import numpy as np
import pytest

from loga_pl.envs.experience import Observation
from loga_pl.exploration import RareTemplates
from loga_pl.games.actions import parse_action


def test_its_odds_and_its_schedule():
    explorer = RareTemplates()
    assert explorer.epsilon == 1
    explorer.load_state_dict({"uses": {"north": 2, "wait": 9_998}})
    assert explorer.epsilon == pytest.approx(0.05 + 0.95 / math.e)
    # n is 3, 1 and 1, so S is 5, and exp(ln(10) / n) is a root of 10.
    odds = np.array([10 ** (1 / 3), 10, 10])
    np.testing.assert_allclose(explorer.odds(["north", "take OBJ", "take OBJ"]), odds / odds.sum())


def test_it_counts_templates_and_comes_to_follow_the_policy():
    explorer = RareTemplates(decay=20, floor=0)
    explorer.start(SimpleNamespace(rng=np.random.default_rng(0)))
    seen = Observation("", "", "", (), tuple(map(parse_action, ["n", "take \ta\t", "take \tb\t"])))
    played = [explorer.act(0, seen, np.array([1.0, 0, 0])) for _ in range(300)]
    assert set(played[:30]) == set(seen.actions) and set(played[200:]) == {"n"}
    assert explorer.uses == {"n": played.count("n"), "take OBJ": 300 - played.count("n")}
