"""Seeded play of the real games, for the tests of MPRC-DQN and KG-A2C."""

import numpy as np
import torch

import loga_pl
from loga_pl.algorithms import KGA2C
from loga_pl.envs.pool import ActorPool, Cast
from loga_pl.exploration import Explorer
from loga_pl.networks import ActorCritic
from loga_pl.state import KnowledgeGraph, Retrieval
from loga_pl.training.collector import Collector
from loga_pl.training.rollouts import RolloutStream
from loga_pl.training.shares import Share


def transitions(count, game="tidemill", seed=0):
    """Of random valid actions, with retrieved looks."""
    settings = {"game": game, "state_hash": None, "fields": Retrieval(), "step_limit": 30}
    pool, rng, made = ActorPool([Cast(settings, [seed])], 0), np.random.default_rng(seed), []
    while len(made) < count:
        (step,), _ = pool.receive()
        made += [step.transition] * bool(step.transition)
        pool.send([step.observation.actions[rng.integers(len(step.observation.actions))]])
    return made


def actor_critic(size=20, dropout=0.2, **settings):
    """With a graph embedding that is not all zeros, so that every weight has a gradient."""
    torch.manual_seed(0)
    module = KGA2C(ActorCritic(size=size, dropout=dropout), **settings)
    torch.nn.init.normal_(module.network.graph.embedding)
    return module


def rollouts(module, game="tidemill", games=5, steps=6):
    data = loga_pl.GameData(
        game, state_hash=None, fields=KnowledgeGraph(), step_limit=4, invalid_limit=7
    )
    pool = ActorPool([Cast(data.stream_settings.env_of(0), range(games))], 0)
    collector = Collector(pool, None, [Share(0, games, Explorer(), {})])
    shared = (collector, np.random.default_rng(0), 0, 10**6)
    return iter(RolloutStream(module, torch.no_grad, steps, *shared))
