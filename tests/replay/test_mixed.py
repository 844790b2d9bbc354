from collections import Counter

import numpy as np
import pytest

from loga_pl.envs.experience import Observation, Step, Transition
from loga_pl.replay.mixed import MixedReplay
from loga_pl.replay.replay import Replay, ReplaySettings


def filled(games, rounds=40):
    """A transition's command names its story and its round."""
    settings = ReplaySettings(capacity=200, priority_exponent=1, best_fraction=0)
    replay = MixedReplay([Replay(settings, 0) for _ in games], games)
    seen = Observation("", "", "", (), ("wait",))
    for number in range(rounds):
        stories = np.repeat(range(len(games)), games)
        moves = [Transition(seen, f"{story} {number}", 0, seen, True) for story in stories]
        replay.add([Step(move, None, seen) for move in moves])
    return replay


def stories(sample):
    return [int(segment[0].action.split()[0]) for segment in sample.segments]


def test_a_storys_share_of_a_batch_is_that_of_its_games_whatever_its_errors():
    replay, rng, drawn = filled([1, 1, 2]), np.random.default_rng(0), Counter()
    for _ in range(300):
        sample = replay.sample(7, rng)
        assert stories(sample) == replay.parts_of(sample.ids).tolist() and len(sample.ids) == 7
        replay.update_priorities(sample.ids, np.where(np.array(stories(sample)) == 0, 1e3, 1e-2))
        drawn.update(stories(sample))
    assert [drawn[story] / 2100 for story in range(3)] == pytest.approx([0.25, 0.25, 0.5], abs=0.02)


def test_an_error_comes_back_to_its_own_transition():
    replay, rng = filled([1, 1]), np.random.default_rng(0)
    sample = replay.sample(2, rng)
    replay.update_priorities(sample.ids, np.array([1e9, 1e9]))
    again = replay.sample(20, rng)
    assert {s[0].action for s in again.segments} == {s[0].action for s in sample.segments}
