"""The explorer without a network, on the real emulator."""

import json
from random import Random

import numpy as np
import pytest

from loga_pl import TextGameEnv
from loga_pl.envs import actor as actor_module
from loga_pl.envs.actor import Actor, Plan, Restart
from loga_pl.frontier import plans
from loga_pl.frontier.archive import CELLS_A_PLACE, Archive, Cell
from loga_pl.frontier.atlas import Atlas
from loga_pl.frontier.explorer import Frontier
from loga_pl.frontier.lessons import Lesson, Lessons
from loga_pl.frontier.reading import belongings
from loga_pl.frontier.settings import FrontierSettings
from loga_pl.frontier.trail import WON, Move
from loga_pl.state import StateHash

START = Move(None, 0, "Hall", 0, 0)


def explore(game, rounds, limit, game_seed=None):
    actor = Actor(Plan({"game": game, "step_limit": limit, "game_seed": game_seed}, range(4)))
    steps, _ = actor.report()
    frontier = Frontier(FrontierSettings(), steps[0], limit, game_seed == "random", seed=0)
    for _ in range(rounds):
        seen = [step.observation for step in steps]
        orders = frontier.direct((each, [1.0] * len(each.actions)) for each in seen)
        for order, each in zip(orders, seen, strict=True):
            assert order in each.actions or len(order.commands) <= limit
        steps, _ = actor.step(orders)
        frontier.observe(steps)
    return frontier


def test_every_stored_trail_replays_with_offered_commands_and_can_be_taught(suite):
    archive, env = explore("zork1", 200, limit=20).archive, TextGameEnv("zork1", step_limit=20)
    ends = [cells[-1].move for cells in archive.places.values()]
    assert archive.best.score >= 10 and len(ends) > 10
    for end in [archive.best, *archive.prizes.values(), *ends]:
        (obs, info), answers = env.reset(), {}
        for move in end.trail():
            sight = (*obs.values(), info["state_hashes"])
            assert move.command in info["valid_actions"]
            earlier = answers.setdefault(sight, move.command)
            assert earlier == move.command or earlier not in info["valid_actions"]
            obs, *_, info = env.step(move.command)
            assert (info["score"], info["location_hash"]) == (move.score, move.place)


@pytest.mark.parametrize("game_seed", [None, "random"])
def test_it_finds_the_shortest_win_and_makes_it_the_lesson(game_seed):
    frontier = explore("tidemill", 300, limit=30, game_seed=game_seed)
    assert frontier.archive.best.rank == (50, True, -9)
    assert (frontier.lessons.best[0].score, len(frontier.lessons.best[0].examples)) == (50, 9)


@pytest.mark.parametrize("bookmarks", [0, 3, 1000])
def test_a_restart_is_the_same_as_playing_from_the_start(suite, monkeypatch, bookmarks):
    monkeypatch.setattr(actor_module, "BOOKMARKS", bookmarks)
    (game,), env, rng = Actor(Plan({"game": "zork1"}, [0])).games, TextGameEnv("zork1"), Random(0)
    trails, earlier = [()], ()
    for _ in range(40):
        more = rng.choices(["north", "east", "up", "south", "take all", "open window"], k=3)
        commands = (*rng.choice(trails), *more)
        step = game.step(Restart(commands))
        played = [env.reset(), *((obs, info) for obs, *_, info in map(env.step, commands))]
        for seen, (obs, info) in zip(step.transition[0:4:3], played[-2:], strict=True):
            assert seen[:4] == (*obs.values(), info["state_hashes"])
        assert (step.score, step.location) == (info["score"], info["location_hash"])
        if earlier:
            assert tuple(command for command, _, _ in step.abandoned.transcript[1:]) == earlier
        trails += [commands[:-1], commands]
        earlier = commands


def test_a_place_keeps_exactly_the_states_that_nothing_beats():
    rng = Random(0)
    for _ in range(50):
        archive, offered = Archive(START, 100), set()
        for _ in range(CELLS_A_PLACE):
            score, steps = rng.randrange(4), rng.randrange(1, 5)
            carried = frozenset(rng.sample("abc", rng.randrange(4)))
            archive.add_cell(Cell(Move(START, 1, "Cellar", score, score, steps), carried))
            offered.add((score, steps, carried))
        unbeaten = {
            a
            for a in offered
            if not any(b != a and b[0] >= a[0] and b[1] <= a[1] and b[2] >= a[2] for b in offered)
        }
        kept = [(cell.move.score, cell.move.steps, cell.carried) for cell in archive.places[1]]
        assert len(kept) == len(unbeaten) and set(kept) == unbeaten


def trail_of(*commands):
    """Each takes a thing, or puts down the one of its name; one that ends in ! also pays."""
    move = START
    for command in commands:
        gain, score = -1 if command.startswith("drop") else 1, move.score + command.endswith("!")
        effect = {"gain": gain, "change": gain * hash(command.split()[1])}
        move = Move(move, 0, "Hall", score, score, move.steps + 1, command, **effect)
    return move


def commands_of(outing):
    return (*(move.command for move in outing.start.trail()), *(e.command for e in outing.errands))


def test_a_merge_fetches_the_tool_on_the_way_and_keeps_every_reward():
    base = trail_of("take lamp", "take map", "take gold!")
    donor = trail_of("take lamp", "take rope", "take map", "take torch!")
    merged = [commands_of(plans.merge(base, donor, Atlas(), Random(seed))) for seed in range(50)]
    assert all({"take gold!", "take torch!"} <= set(commands) for commands in merged)
    assert ("take lamp", "take rope", "take map", "take gold!", "take torch!") in merged
    assert ("take lamp", "take rope", "take map", "take torch!", "take gold!") in merged


def test_shortening_drops_what_was_undone_and_never_a_reward():
    end = trail_of("take leaf", "take egg!", "drop leaf", "take lamp", "take gold!")
    short = [commands_of(plans.shorten(end, Atlas(), Random(seed))) for seed in range(50)]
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
    (game,) = Actor(Plan({"game": "tidemill", "state_hash": Clock()}, [0])).games
    hashes = [game.step(Restart(("wait",) * 4)).observation.hashes for _ in range(2)]
    assert json.dumps(hashes) == "[[5], [5]]"


def test_a_repeated_rehearsal_does_not_crowd_out_the_others():
    lessons, (a, b) = Lessons(2), (Lesson(5, steps, []) for steps in (1, 2))
    for lesson in (b, a, a, a):
        lessons.offer(lesson)
    assert lessons.best == [a, b]


def test_a_win_that_pays_nothing_is_still_worth_its_step():
    top = Move(START, 1, "Roof", 5, 5, 1, "up")
    won, archive = Move(top, 2, WON, 5, 5, 2, "jump"), Archive(START, 100)
    lessons, winning, waiting = Lessons(1), Lesson(5, 2, [None] * 2), Lesson(5, 1, [None] * 100)
    for move, lesson in ((top, waiting), (won, winning), (top, waiting)):
        archive.add_move(move)
        lessons.offer(lesson)
    assert archive.best is won and lessons.best == [winning]
    assert waiting.rank < won.rank == winning.rank
