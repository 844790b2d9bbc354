"""DRRN's loop with a bag-of-words model, written against Jericho's API: drrn_loop.py zork1.z5"""

import random
import sys
from zlib import crc32

import numpy as np

from loga_pl import FrotzEnv

ENVS, STEP_LIMIT, BATCH, DISCOUNT, RATE = 8, 100, 16, 0.9, 0.2
STATE_WORDS, ACTION_WORDS = 1024, 256

Observation = tuple[np.ndarray, list[str]]


def bag(text: str, size: int) -> np.ndarray:
    return np.unique([crc32(word.encode()) % size for word in text.lower().split() or [""]])


def observe(env: FrotzEnv, reply: str, done: bool) -> Observation:
    """The words of the reply, `look` and `inventory`, and the valid actions."""
    if done:
        return bag(reply, STATE_WORDS), []
    state = env.get_state()
    for command in ("look", "inventory"):
        reply += " " + env.step(command)[0]
        env.set_state(state)
    return bag(reply, STATE_WORDS), sorted(env.get_valid_actions()) or ["wait"]


class Model:
    """Q(s, a) has a weight for each pair of a state's word and an action's word."""

    def __init__(self) -> None:
        self.weights = np.zeros((STATE_WORDS, ACTION_WORDS), np.float32)
        self.bags: dict[str, np.ndarray] = {}

    def words(self, action: str) -> np.ndarray:
        if action not in self.bags:
            self.bags[action] = bag(action, ACTION_WORDS)
        return self.bags[action]

    def values(self, state: np.ndarray, actions: list[str]) -> np.ndarray:
        by_word = self.weights[state].sum(0) / len(state)
        return np.array([by_word[self.words(action)].sum() for action in actions])

    def learn(self, state: np.ndarray, action: str, reward: int, after: Observation) -> None:
        target = reward + DISCOUNT * self.values(*after).max(initial=0)
        error = target - self.values(state, [action])[0]
        self.weights[np.ix_(state, self.words(action))] += RATE * error


def main(story: str, steps: int = 500) -> int:
    envs, chooser, model = [FrotzEnv(story) for _ in range(ENVS)], random.Random(0), Model()
    seen = [observe(env, env.reset()[0], False) for env in envs]
    lengths, replay, best = [0] * ENVS, [], 0
    for _ in range(steps):
        for i, env in enumerate(envs):
            state, actions = seen[i]
            values = model.values(state, actions)
            action = chooser.choices(actions, np.exp(values - values.max()))[0]
            reply, reward, done, info = env.step(action)
            seen[i], best = observe(env, reply, done), max(best, info["score"])
            replay.append((state, action, reward, seen[i]))
            lengths[i] += 1
            if done or lengths[i] == STEP_LIMIT:
                print(f"Episode of {lengths[i]} steps: {info['score']} of {env.get_max_score()}")
                seen[i], lengths[i] = observe(env, env.reset()[0], False), 0
        for transition in chooser.choices(replay, k=BATCH):
            model.learn(*transition)
    for env in envs:
        env.close()
    return best


if __name__ == "__main__":
    main(sys.argv[1], *map(int, sys.argv[2:]))
