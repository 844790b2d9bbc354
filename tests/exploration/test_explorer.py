"""The explorer without a network, on the real emulator."""

import json
from random import Random

import numpy as np
import pytest

from loga_pl import TextGameEnv
from loga_pl.envs import actor as actor_module
from loga_pl.envs.actor import Actor, ActorSpec, Troupe
from loga_pl.exploration import Restart
from loga_pl.exploration.explorer import Context
from loga_pl.exploration.frontier import plans
from loga_pl.exploration.frontier.archive import CELLS_A_PLACE, Archive, Cell
from loga_pl.exploration.frontier.demonstrations import Demonstration, Demonstrations
from loga_pl.exploration.frontier.explorer import Frontier
from loga_pl.exploration.frontier.graph import TransitionGraph
from loga_pl.exploration.frontier.reading import belongings
from loga_pl.exploration.frontier.trajectory import WON, Node
from loga_pl.state import LocationGraph, StateHash

START = Node(None, 0, "Hall", 0, 0)


def explore(game, rounds, limit, game_seed=None, **more):
    env = {"game": game, "step_limit": limit, "game_seed": game_seed, **more}
    actor, frontier = Troupe([ActorSpec(env, range(4))]), Frontier()
    steps, _ = actor.report()
    frontier.start(
        Context(env, 4, steps[0], np.random.default_rng(0), 0, None, 0, lambda own: [own])
    )
    for _ in range(rounds):
        seen = [step.observation for step in steps]
        orders = [frontier.act(i, each, np.ones(len(each.actions))) for i, each in enumerate(seen)]
        for order, each in zip(orders, seen, strict=True):
            assert order in each.actions or len(order.commands) <= limit
        steps, _ = actor.step(orders)
        for i, step in enumerate(steps):
            frontier.observe(i, step)
    return frontier


def test_every_stored_trajectory_replays_with_offered_commands_and_can_be_imitated(suite):
    archive, env = explore("zork1", 200, limit=20).archive, TextGameEnv("zork1", step_limit=20)
    ends = [cells[-1].node for cells in archive.places.values()]
    assert archive.best.score >= 10 and len(ends) > 10
    for end in [archive.best, *archive.prizes.values(), *ends]:
        (obs, info), answers = env.reset(), {}
        for node in end.trajectory():
            sight = (*obs.values(), info["state_hashes"])
            assert node.command in info["valid_actions"]
            earlier = answers.setdefault(sight, node.command)
            assert earlier == node.command or earlier not in info["valid_actions"]
            obs, *_, info = env.step(node.command)
            assert (info["score"], info["location_hash"]) == (node.score, node.place)


@pytest.mark.parametrize("game_seed", [None, "random"])
def test_it_finds_the_shortest_win_and_makes_it_the_demonstration(game_seed):
    frontier = explore("tidemill", 300, limit=30, game_seed=game_seed)
    assert frontier.archive.best.rank == (50, True, -9)
    assert (
        frontier.demonstrations.best[0].score,
        len(frontier.demonstrations.best[0].examples),
    ) == (50, 9)


@pytest.mark.parametrize("bookmarks", [0, 3, 1000])
def test_a_restart_is_the_same_as_playing_from_the_start(suite, monkeypatch, bookmarks):
    monkeypatch.setattr(actor_module, "BOOKMARKS", bookmarks)
    (game,), env, rng = (
        Actor(ActorSpec({"game": "zork1"}, [0])).games,
        TextGameEnv("zork1"),
        Random(0),
    )
    trajectories, earlier = [()], ()
    for _ in range(40):
        more = rng.choices(["north", "east", "up", "south", "take all", "open window"], k=3)
        commands = (*rng.choice(trajectories), *more)
        step = game.step(Restart(commands))
        played = [env.reset(), *((obs, info) for obs, *_, info in map(env.step, commands))]
        for seen, (obs, info) in zip(step.transition[0:4:3], played[-2:], strict=True):
            assert seen[:4] == (*obs.values(), info["state_hashes"])
        assert (step.score, step.location) == (info["score"], info["location_hash"])
        if earlier:
            assert tuple(command for command, _, _ in step.abandoned.transcript[1:]) == earlier
        trajectories += [commands[:-1], commands]
        earlier = commands


@pytest.mark.parametrize("cur_room", [True, False])
def test_only_an_agent_with_the_location_hash_tells_rooms_of_one_name_apart(cur_room):
    rooms = explore("tidemill", 150, 30, state_hash=LocationGraph(cur_room=cur_room)).graph.rooms
    assert (len(rooms) > len(set(rooms.values()))) == cur_room


def test_a_place_keeps_exactly_the_states_that_nothing_beats():
    rng = Random(0)
    for _ in range(50):
        archive, offered = Archive(START, 100), set()
        for _ in range(CELLS_A_PLACE):
            score, steps = rng.randrange(4), rng.randrange(1, 5)
            carried = frozenset(rng.sample("abc", rng.randrange(4)))
            archive.add_cell(Cell(Node(START, 1, "Cellar", score, score, steps), carried))
            offered.add((score, steps, carried))
        unbeaten = {
            a
            for a in offered
            if not any(b != a and b[0] >= a[0] and b[1] <= a[1] and b[2] >= a[2] for b in offered)
        }
        kept = [(cell.node.score, cell.node.steps, cell.carried) for cell in archive.places[1]]
        assert len(kept) == len(unbeaten) and set(kept) == unbeaten


def trajectory_of(*commands):
    """Each takes a thing, or puts down the one of its name; one that ends in ! also pays."""
    node = START
    for command in commands:
        gain, score = -1 if command.startswith("drop") else 1, node.score + command.endswith("!")
        effect = {"gain": gain, "change": gain * hash(command.split()[1])}
        node = Node(node, 0, "Hall", score, score, node.steps + 1, command, **effect)
    return node


def commands_of(plan):
    return (
        *(node.command for node in plan.start.trajectory()),
        *(e.command for e in plan.subgoals),
    )


def test_a_merge_fetches_the_tool_on_the_way_and_keeps_every_reward():
    base = trajectory_of("take lamp", "take map", "take gold!")
    donor = trajectory_of("take lamp", "take rope", "take map", "take torch!")
    merged = [
        commands_of(plans.merge(base, donor, TransitionGraph(), Random(seed))) for seed in range(50)
    ]
    assert all({"take gold!", "take torch!"} <= set(commands) for commands in merged)
    assert ("take lamp", "take rope", "take map", "take gold!", "take torch!") in merged
    assert ("take lamp", "take rope", "take map", "take torch!", "take gold!") in merged


def test_shortening_drops_what_was_undone_and_never_a_reward():
    end = trajectory_of("take leaf", "take egg!", "drop leaf", "take lamp", "take gold!")
    short = [commands_of(plans.shorten(end, TransitionGraph(), Random(seed))) for seed in range(50)]
    assert all(
        [c for c in commands if "!" in c] == ["take egg!", "take gold!"] for commands in short
    )
    assert short.count(("take egg!", "take lamp", "take gold!")) > 5


@pytest.mark.parametrize(
    ("inventory", "count"),
    [
        ("You are empty-handed.", 0),
        ("You're carrying nothing.", 0),
        ("You are carrying:\n  A sack\n  The sack contains:\n    A lunch", 2),
        ("You are carrying:\n  A sword, notched\nYour sword glows.", 1),
        ("You are carrying:\na key\na map\n\nA bell rings, and a door opens.", 2),
        ("You are carrying a lamp (lit, and hot), a key and some sand.", 3),
    ],
)
def test_belongings_are_counted_however_a_game_lists_them(inventory, count):
    assert len(belongings(inventory)) == count


class Clock(StateHash):
    size, steps = 1, 0

    def reset(self):
        self.steps = 0

    def update(self, view):
        self.steps += 1
        return (np.int64(self.steps),)


def test_a_restart_keeps_a_plug_in_hash_that_cannot_save_itself():
    (game,) = Actor(ActorSpec({"game": "tidemill", "state_hash": Clock()}, [0])).games
    hashes = [game.step(Restart(("wait",) * 4)).observation.hashes for _ in range(2)]
    assert json.dumps(hashes) == "[[5], [5]]"


def test_a_repeated_demonstrator_does_not_crowd_out_the_others():
    demonstrations, (a, b) = Demonstrations(2), (Demonstration(5, steps, []) for steps in (1, 2))
    for demonstration in (b, a, a, a):
        demonstrations.offer(demonstration)
    assert demonstrations.best == [a, b]


def test_a_win_that_pays_nothing_is_still_worth_its_step():
    top = Node(START, 1, "Roof", 5, 5, 1, "up")
    won, archive = Node(top, 2, WON, 5, 5, 2, "jump"), Archive(START, 100)
    demonstrations, winning, waiting = (
        Demonstrations(1),
        Demonstration(5, 2, [None] * 2),
        Demonstration(5, 1, [None] * 100),
    )
    for node, demonstration in ((top, waiting), (won, winning), (top, waiting)):
        archive.add_node(node)
        demonstrations.offer(demonstration)
    assert archive.best is won and demonstrations.best == [winning]
    assert waiting.rank < won.rank == winning.rank
