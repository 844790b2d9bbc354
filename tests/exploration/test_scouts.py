"""A scout without a network, on the real emulator."""

import json
import math
from random import Random

import pytest

from loga_pl import FrotzEnv, TextGameEnv
from loga_pl.exploration.scouting import player as player_module
from loga_pl.exploration.scouting.archive import REWARD, THING
from loga_pl.exploration.scouting.atlas import Atlas
from loga_pl.exploration.scouting.pruning import prune
from loga_pl.exploration.scouting.reader import _things
from loga_pl.exploration.scouting.scout import Scout
from loga_pl.exploration.scouting.trajectory import plan_of
from loga_pl.exploration.scouting.walker import Walker
from loga_pl.games.actions import parse_action

SECOND = 1_000_000
TO_THE_LAMP = "north, east, open window, west, west, take lamp"
TO_THE_CELLAR = f"{TO_THE_LAMP}, move rug, open trap door, turn on lamp, down"


def scout_of(game, seed=0, limit=200):
    env = {"game": game, "game_seed": None, "step_limit": limit, "action_set": "full"}
    return Scout(env, seed, patience=12)


def played(scout, commands):
    player = scout.player
    state = player.return_to(player.archive.start)
    for command in commands.split(", "):
        state = player.play(state, parse_action(command), is_offered=True)
    return state.node


def knowledge(scout):
    return json.loads(scout.state_dict()["json"])


def scores_in_the_environment(game, commands, limit=200):
    """After each command, which must be on offer."""
    env, scores = TextGameEnv(game, step_limit=limit, action_set="full"), []
    _, info = env.reset()
    for command in commands:
        assert command in info["valid_actions"]
        *_, info = env.step(command)
        scores.append(info["score"])
    return scores


@pytest.fixture(scope="module")
def zork(suite):
    scout = scout_of("zork1")
    scout.search(2 * SECOND)
    return scout


@pytest.mark.parametrize("seed", range(3))
def test_it_finds_the_shortest_win_and_then_rests(seed):
    scout = scout_of("tidemill", seed)
    scout.search(10 * SECOND)
    assert scout.proofreader.best.rank == (50, True, -9)
    assert scout.search(SECOND) == 0


def test_stored_trajectories_replay_in_the_environment(zork):
    archive, env = zork.player.archive, TextGameEnv("zork1", step_limit=200, state_hash=None)
    ends = [end for cell in archive.cells for end in (cell.shortest, cell.richest) if end]
    assert archive.best.score >= 35
    for end in [archive.best, *Random(0).sample(ends, 12)]:
        env.reset()
        for node in end.trajectory():
            assert env.skim(node.move.command)[-1]["score"] == node.score


def test_a_saved_scout_goes_on_alike_whatever_states_it_has_kept(zork, monkeypatch):
    one, other = scout_of("zork1", 1), scout_of("zork1", 2)
    for scout in (one, other):
        scout.load_state_dict(zork.state_dict())
    assert knowledge(one) == knowledge(zork)
    steps = zork.search(SECOND // 2)
    assert one.search(SECOND // 2) == steps > 500
    monkeypatch.setattr(player_module, "SAVES", 0)  # each return is played from the start
    assert other.search(SECOND // 2) == steps
    assert knowledge(one) == knowledge(other) == knowledge(zork)


def test_news_brings_another_scout_the_best_and_every_reward(zork):
    other = scout_of("zork1", 1)
    other.hear(zork.news(is_whole=True))

    def rewards(scout):
        return {c.shortest.move.reward for c in scout.player.archive.cells if c.kind == REWARD}

    assert other.player.archive.best.rank == zork.player.archive.best.rank
    assert rewards(other) == rewards(zork)


def test_pruning_leaves_only_what_a_goal_needs(suite):
    scout = scout_of("zork1")
    junk = "open mailbox, take leaflet, drop leaflet, "
    played(scout, junk + TO_THE_CELLAR.replace("take lamp", "take sword, open case, take lamp"))
    for _ in range(60):
        prune(scout.player, scout.rng, math.inf)
    cellar = next(
        c for c in scout.player.archive.cells if c.kind == REWARD and c.shortest.score > 30
    )
    commands = cellar.shortest.commands()
    assert {"open window", "move rug", "open trap door"} <= set(commands)
    assert not {"open mailbox", "drop leaflet", "take sword", "open case"} & set(commands)


def test_a_walker_finds_its_way_and_opens_what_is_shut(suite):
    scout = scout_of("zork1")
    lamp = played(scout, TO_THE_LAMP)
    walker = Walker(
        scout.player, played(scout, "north, north, up, take egg, down, south"), Random(0)
    )
    assert walker.repeat([lamp])
    assert walker.node.commands()[6:] == ["east", "open window", "west", "west", "take lamp"]


def test_what_a_walker_cannot_repeat_leaves_no_trace(suite):
    scout = scout_of("zork1")
    plan = plan_of(played(scout, f"{TO_THE_LAMP}, move rug, open trap door").trajectory())
    walker = Walker(scout.player, scout.player.archive.start, Random(0))
    assert not walker.repeat(plan[-1:]) and walker.node is scout.player.archive.start


def test_a_reward_that_repeats_is_had_once(suite):
    """Even if it is taken to be on offer, which this farm is not."""
    scout = scout_of("ztuu")
    way = FrotzEnv("ztuu").get_walkthrough()[:12]
    state = scout.player.return_to(played(scout, ", ".join([*way, "lower rune"])))
    first = state.node.score
    for _ in range(5):
        state = scout.player.play(state, "lower rune", is_offered=True) or state
    assert state.scene.after("lower rune").score > state.node.score <= first + 1


def test_proofreading_leaves_only_offered_commands(suite):
    scout = scout_of("zork1")
    played(scout, "n, jump, e, open window, w")
    assert scout.proofreader.run(math.inf) and not scout.proofreader.run(math.inf)
    commands = scout.proofreader.best.commands()
    assert scores_in_the_environment("zork1", commands)[-1] == 10


def test_what_was_built_on_a_command_that_is_not_offered_is_forgotten(suite):
    scout = scout_of("zork1")
    sound = played(scout, "north, north, up, take egg")
    faulty = played(scout, "north. east. open window, west")
    archive = scout.player.archive
    assert archive.best is faulty
    scout.proofreader.run(math.inf)
    assert archive.best.commands() == sound.commands()
    assert not any(cell.richest is faulty for cell in archive.cells)


def test_a_bug_that_no_valid_action_reaches_is_refused(suite):
    player = scout_of("inhumane").player
    state = player.return_to(player.archive.start)
    for command in ("south", "east"):
        state = player.play(state, command, is_offered=True)
    assert "(yourself)" in state.scene.after("drop all").text
    assert player.play(state, "drop all") is None


def test_an_episode_is_not_waited_out_beside_the_troll(suite):
    scout = scout_of("zork1", limit=60)
    played(scout, f"{TO_THE_CELLAR}, north")
    proofreader = scout.proofreader
    proofreader.best = scout.player.archive.cells[-1].shortest
    assert scout.player.atlas.places[proofreader.best.place].name == "The Troll Room"
    played(scout, f"{TO_THE_CELLAR}, north, south")
    env = TextGameEnv("zork1", step_limit=60, state_hash=None)

    def final_score(refuges):
        env.reset()
        return [env.skim(command) for command in proofreader.script(refuges)[0]][-1][-1]["score"]

    assert final_score(0) < final_score(30) == 35


def test_one_more_of_a_thing_is_no_discovery():
    bars = [f"You are carrying:\n  {n} bars of chocolate" for n in ("two", "forty-nine", "12")]
    assert {_things(each, "Hall") for each in bars} == {frozenset({"bars of chocolate"})}


def test_news_of_the_turn_is_no_thing():
    look, inventory = "Hall\nA rat runs by.", "You are carrying:\na key\nA rat runs by."
    assert _things(inventory, look) == {"key"}


def test_the_best_with_a_thing_is_kept_when_a_better_has_lost_it(suite):
    scout = scout_of("zork1")
    archive, egg = scout.player.archive, "north, north, up, take egg"
    whole = played(scout, egg)
    richer = played(scout, f"{egg}, drop egg, down, south, east, open window, west")
    for node in (whole, richer):
        archive.hold(node)
    assert archive.richest is richer and archive.find(THING, "jewel-encrusted egg").holder is whole


@pytest.mark.parametrize(
    ("one", "other", "is_same"),
    [
        (("Hall", {"north": "Study"}), ("Hall", {"north": "Study", "down": "Cellar"}), True),
        (("Hall", {"north": "Study"}), ("Hall", {"north": ""}), True),
        (("Hall", {"north": "Study"}), ("Hall", {"north": "Garden"}), False),
        (("Dead End", {"north": "Maze"}), ("Dead End", {"west": "Maze"}), False),
        (("Maze", {"north": "Maze"}), ("Maze", {"north": "Maze", "up": "Maze"}), False),
        (("", {"north": ""}), ("", {"north": "", "up": ""}), False),
    ],
)
def test_a_room_is_known_again_when_its_doors_or_lights_change(one, other, is_same):
    atlas = Atlas()
    first, second = (
        atlas.identify((name, (*exits.items(),)), name) for name, exits in (one, other)
    )
    assert (first == second) == is_same
