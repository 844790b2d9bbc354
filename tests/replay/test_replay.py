"""The replay, against lists and loops written from its description."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from loga_pl.checkpoint import pack, unpack
from loga_pl.envs.experience import Observation, Step, Transition
from loga_pl.replay.replay import LEAST_ERROR, Replay, ReplaySettings
from loga_pl.replay.sum_tree import SumTree
from tests import made_up

quick = settings(derandomize=True, deadline=None, database=None, max_examples=60)


def numbered(n):
    """A transition with texts of its own, known by its reward."""
    before = Observation(f"before {n}", "nothing", f"look {n}", (n, -n), ())
    after = Observation(f"after {n}", "", f"look {n + 1}", (n + 1, 0), ("north", f"take {n}"))
    return Transition(before, f"go {n}", float(n), after, n % 3 == 0)


def held(replay, ring):
    return replay.codec.decode(ring.rows[ring.oldest_first()])


def reloaded(settings, *replays):
    replay = Replay(settings, 2)
    replay.load([unpack(pack(old.state_dict())) for old in replays])
    return replay


def filled(settings, numbers, score=0):
    replay = Replay(settings, 2)
    for n in numbers:
        replay.add([made_up.step(numbered(n), score if n % 5 == 4 else None)])
    return replay


endings = st.sampled_from([None, None, None, "lost", -1, 0, 2, 5])


@quick
@given(st.lists(st.tuples(endings, endings), max_size=60), st.integers(1, 30))
def test_it_holds_the_latest_transitions_and_the_best_episodes(rounds, capacity):
    replay = Replay(ReplaySettings(capacity, best_fraction=0.4, priority_exponent=0), 2)
    recent, best, best_score, playing = [], [], -np.inf, [[], []]
    episode_of = {}
    for number, ends in enumerate(rounds):
        steps = []
        for game, end in enumerate(ends):
            transition = numbered(2 * number + game)
            if end == "lost":
                steps.append(Step(None, None, transition.after))
            else:
                steps.append(made_up.step(transition, end))
                recent.append(transition)
                playing[game].append(transition)
                episode_of[transition] = playing[game]
                if end is not None and end >= best_score:
                    best, best_score = (best if end == best_score else []) + playing[game], end
            if end is not None:
                playing[game] = []
        replay.add(steps)
    room = int(0.4 * capacity)
    assert held(replay, replay.best) == best[::-1][:room][::-1]
    assert held(replay, replay.recent) == recent[room - capacity :]
    for segment in replay.sample(30, np.random.default_rng(0))[0]:
        episode = episode_of[segment[0]]
        assert list(segment) == episode[episode.index(segment[0]) :][:3]


def test_two_fifths_of_a_batch_come_evenly_from_the_best_episodes():
    replay = filled(ReplaySettings(100, priority_exponent=0), range(30), score=9)
    for n in range(100, 160):
        replay.add([made_up.step(numbered(n), 1)])
    rng, drawn = np.random.default_rng(0), Counter()
    for _ in range(2000):
        batch, weights, _ = replay.sample(20, rng)
        assert len(set(batch)) == 20
        assert sum(t.reward < 100 for t, *_ in batch) == 8
        assert (weights == 1).all()
        drawn.update(t.reward for t, *_ in batch)
    np.testing.assert_allclose([drawn[n] for n in range(30)], 2000 * 8 / 30, rtol=0.15)
    np.testing.assert_allclose([drawn[n] for n in range(100, 160)], 2000 * 12 / 60, rtol=0.15)


@quick
@given(st.lists(st.integers(0, 9), min_size=1, max_size=40).filter(any), st.integers(0, 99))
def test_the_sum_tree_finds_what_a_running_total_finds(priorities, seed):
    tree = SumTree(len(priorities))
    tree[np.arange(len(priorities))] = 7.0
    tree[np.arange(len(priorities))] = np.array(priorities, float)
    fractions = np.append(np.random.default_rng(seed).random(30), 0)
    expected = np.searchsorted(np.cumsum(priorities), fractions * sum(priorities), side="right")
    assert tree.find(fractions).tolist() == expected.tolist()


def test_td_errors_set_the_odds_and_the_importance_weights():
    alpha, beta = 0.6, 0.4
    replay = filled(ReplaySettings(10, 0, alpha, beta), range(10))
    rng, errors = np.random.default_rng(0), np.linspace(-4, 5, 10)
    for _ in range(30):
        batch, _, ids = replay.sample(10, rng)
        replay.update_priorities(ids, errors[[int(t.reward) for t, *_ in batch]])
    odds = (np.abs(errors) + LEAST_ERROR) ** alpha
    odds /= odds.sum()
    drawn = []
    for _ in range(1500):
        batch, weights, _ = replay.sample(10, rng)
        slots = [int(t.reward) for t, *_ in batch]
        expected = (10 * odds[slots]) ** -beta
        np.testing.assert_allclose(weights, expected / expected.max())
        drawn += slots
    np.testing.assert_allclose(np.bincount(drawn) / len(drawn), odds, atol=0.01)

    replay.add([made_up.step(numbered(10))])
    assert replay.priorities[np.array([0])] == pytest.approx((5 + LEAST_ERROR) ** alpha)


@pytest.mark.parametrize("later", [0, 3, 10])
def test_errors_reach_their_own_transitions_however_late_they_come(later):
    replay, rng = filled(ReplaySettings(10, 0, 1), range(17)), np.random.default_rng(0)
    segments, _, ids = replay.sample(10, rng)
    for n in range(17, 17 + later):
        replay.add([made_up.step(numbered(n))])
        replay.sample(10, rng)
    drawn = np.array([first.reward for first, *_ in segments])
    replay.update_priorities(ids, drawn)
    rewards, found = replay.recent.rows["reward"], replay.priorities[np.arange(10)]
    np.testing.assert_allclose(found, np.where(np.isin(rewards, drawn), rewards + LEAST_ERROR, 1))


def test_texts_leave_with_their_transitions():
    replay = filled(ReplaySettings(50), range(3000))
    assert len(replay.codec.texts) < 7 * 50
    assert held(replay, replay.recent) == [numbered(n) for n in range(2970, 3000)]


@pytest.mark.parametrize("count", [0, 7, 53])
@pytest.mark.parametrize("exponent", [0, 0.6])
def test_a_reloaded_replay_goes_on_exactly(count, exponent):
    def go_on(replay, numbers):
        rng, seen = np.random.default_rng(0), []
        for n in numbers:
            replay.add([made_up.step(numbered(n), 0 if n % 5 == 4 else None)])
            batch, weights, ids = replay.sample(8, rng)
            if exponent:
                replay.update_priorities(ids, rng.normal(size=len(batch)))
            seen.append((batch, weights.tolist()))
        return seen

    settings = ReplaySettings(30, 0.4, exponent, n_step=3)
    replay = Replay(settings, 2)
    go_on(replay, range(count))
    copy = reloaded(settings, replay)
    assert go_on(copy, range(count, 90)) == go_on(replay, range(count, 90))


def test_merging_keeps_the_newest_of_each_and_only_the_best_score():
    settings = ReplaySettings(20, n_step=2)
    low, high = filled(settings, range(20), 1), filled(settings, range(100, 105), 2)
    merged = reloaded(settings, low, high)
    assert {t.reward for t in held(merged, merged.recent)} == {*range(13, 20), *range(100, 105)}
    assert held(merged, merged.best) == [numbered(n) for n in range(100, 105)]
    for first, *rest in merged.sample(20, np.random.default_rng(0))[0]:
        assert rest == ([] if first.reward % 5 == 4 else [numbered(int(first.reward) + 1)])


def test_no_segment_runs_on_into_a_restarted_episode():
    first, second = made_up.transitions(0, 2)
    replay = Replay(
        ReplaySettings(capacity=10, best_fraction=0, priority_exponent=0, n_step=3), hash_count=2
    )
    replay.add([made_up.step(first)])
    replay.add([made_up.step(second)._replace(abandoned=made_up.step(first, score=0).episode)])
    segments = replay.sample(2, np.random.default_rng(0)).segments
    assert [len(segment) for segment in segments] == [1, 1]


def test_the_second_queue_takes_episodes_whose_clipped_return_beats_the_recent_mean():
    settings = ReplaySettings(40, best_fraction=0.5, best_rule="above_mean", priority_exponent=0)
    replay, kept = Replay(settings, 2), []
    assert len(filled(settings, range(1, 4)).sample(3, np.random.default_rng(0)).segments) == 3
    # Before the last, the plain mean of the signs' sums is 1, and the weighted one is 0.99.
    episodes = [[0], [50, 1, 2], [9], [0, -4, 3], [1]]
    for number, rewards in enumerate(episodes):
        replay, before = reloaded(settings, replay), replay.best.size
        for i, reward in enumerate(rewards, 1):
            move = numbered(number)._replace(reward=float(reward))
            replay.add([made_up.step(move, sum(rewards) if i == len(rewards) else None)])
        kept.append(replay.best.size - before)
    assert kept == [0, 3, 0, 0, 1]
    assert (replay.sample(8, np.random.default_rng(0)).ids < 0).sum() == 4
