"""Seeded, made-up play for the tests that need no emulator."""

import numpy as np

from loga_pl.envs.experience import Episode, Observation, Step, Transition
from loga_pl.replay.batch import Batch, Examples, Sample

WORDS = ["a", "dark", "room", "with", "lamp", "troll", "north", "take", "the", ".", "é"]


def text(rng, longest):
    """Few words, so that texts often repeat or share a beginning. Sometimes empty."""
    return " ".join(rng.choice(WORDS[: rng.integers(2, 12)], rng.integers(longest + 1)))


def observation(rng, hash_count=2):
    actions = {f"go {text(rng, 3)}".strip(): None for _ in range(rng.integers(1, 7))}
    hashes = tuple(int(h) << 59 | 7 for h in rng.integers(16, size=hash_count))
    return Observation(text(rng, 40), text(rng, 4), text(rng, 20), hashes, tuple(actions))


def transitions(seed, count, hash_count=2):
    rng = np.random.default_rng(seed)
    seen = [observation(rng, hash_count) for _ in range(count // 2 + 2)]
    made = []
    for before, after in rng.integers(len(seen), size=(count, 2)):
        action = str(rng.choice(seen[before].actions))
        reward, ended = float(rng.integers(-2, 3)), bool(rng.random() < 0.2)
        made.append(Transition(seen[before], action, reward, seen[after], ended))
    return made


def batch(segments, weights=None, examples=()):
    ids = np.arange(len(segments))
    weights = np.ones(len(segments)) if weights is None else np.array(weights)
    return Batch(Sample(segments, weights, ids), Examples(examples, np.arange(len(examples))))


def step(transition, score=None):
    """A game's step, which ends its episode if a score is given."""
    episode = None if score is None else Episode(score, score, 1, 1, "step_limit", [])
    return Step(transition, episode, transition.after)
