import os

import pytest

from loga_pl.envs.pool import ActorPool, Cast
from loga_pl.errors import UserError
from loga_pl.state import LocationGraph

SETTINGS = {"game": "tidemill", "step_limit": 5, "state_hash": LocationGraph()}


def play(pool, rounds):
    """Game i always plays its i-th action, so that a mix-up between games shows."""
    seen = []
    for _ in range(rounds):
        steps, _ = pool.receive()
        seen.append(steps)
        menus = [step.observation.actions for step in steps]
        pool.send([menu[i % len(menu)] for i, menu in enumerate(menus)])
    return seen


def test_workers_play_as_this_process_does_and_take_over_its_games():
    """The first worker has games of both casts."""
    casts = [Cast(SETTINGS, range(1)), Cast(SETTINGS | {"step_limit": 2}, range(1, 5))]
    local = ActorPool(casts, workers=0)
    play(local, 3)
    saved = zip(casts, local.state_dict(), strict=True)
    remote = ActorPool([cast._replace(state=state) for cast, state in saved], workers=2)
    assert play(remote, 8) == play(local, 8)
    remote.close()
    assert all(actor.process.poll() is not None for actor in remote.actors)


def test_an_actor_that_dies_before_a_save_starts_new_episodes():
    pool = ActorPool([Cast(SETTINGS, range(2))], workers=2)
    play(pool, 2)
    pool.receive()
    pool.actors[1].process.kill()
    pool.actors[1].process.wait()
    assert pool.state_dict()[0]["replaced"] == 1
    kept, restarted = pool.receive()[0]
    assert kept.transition is not None and restarted.transition is None
    pool.close()


def test_an_actors_own_error_is_raised_and_not_retried():
    pool = ActorPool([Cast(SETTINGS | {"step_limit": 0}, [0])], workers=1)
    with pytest.raises(UserError, match="step_limit"):
        pool.receive()
    pool.close()
    pool = ActorPool([Cast(SETTINGS | {"no_such_setting": 0}, [0])], workers=1)
    with pytest.raises(RuntimeError, match="no_such_setting"):
        pool.receive()
    pool.close()


class Fatal(LocationGraph):
    def __reduce__(self):
        return os._exit, (1,)


def test_an_actor_that_keeps_dying_stops_the_run():
    pool = ActorPool([Cast(SETTINGS | {"state_hash": Fatal()}, [0])], workers=1)
    with pytest.raises(UserError, match="5 times in a row"):
        pool.receive()
    pool.close()
