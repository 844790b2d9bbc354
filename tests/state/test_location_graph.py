"""Algorithms 1 and 2, room names, and the oracles."""

import copy
import json
import os
import random
import re
import subprocess
import sys
from random import Random

import jericho
import pytest

from benchmarks.finder_speed import PAPER_GAMES
from loga_pl import TextGameEnv
from loga_pl.errors import UserError
from loga_pl.games import catalog
from loga_pl.games.emulator import Emulator
from loga_pl.games.grammar import DIRECTIONS
from loga_pl.state import LocationGraph, TrueRoomGraph, WorldState
from loga_pl.state.rooms import room_name
from tests.games.marks import slow_but

TO_STRONGROOM = ["north", "west", "turn wheel", "east", "down", "east", "north", "west"]


def infos(env, commands):
    return [env.reset()[1]] + [env.step(command)[4] for command in commands]


def words(text):
    return re.findall(r"[a-z0-9]+", text.lower())


def test_the_papers_trajectory(cases):
    record = json.loads((cases / "paper_trajectory.json").read_text())
    env = TextGameEnv(record["game"], game_seed=record["game_seed"])
    obs, info = env.reset()
    mazes = set()
    for step in record["steps"]:
        for text in ("feedback", "inventory", "look"):
            assert words(obs[text]) == words(step[text])
        if info["room"] == "Maze":
            scene = env._scene
            mazes.add((scene.emulator.nearby(scene)[0].number, info["location_hash"]))
        obs, *_, info = env.step(step["action"])
        assert info["score"] == step["score_after"]
    assert len(record["steps"]) == 31
    assert len(mazes) == len(dict(mazes)) == len(set(dict(mazes).values())) == 8


def test_dropping_an_object_changes_the_map_but_not_the_location(suite):
    commands = ["open mailbox", "take leaflet", "north", "drop leaflet", "take leaflet"]
    *_, before, dropped, retaken = infos(TextGameEnv("zork1"), commands)
    assert before["location_hash"] == dropped["location_hash"]
    assert before["map_hash"] == retaken["map_hash"] != dropped["map_hash"]


def test_hashes_agree_between_processes():
    code = (
        "from loga_pl import TextGameEnv; env = TextGameEnv(); env.reset();"
        f"print([env.step(c)[4] for c in {TO_STRONGROOM}])"
    )
    environment = {**os.environ, "PYTHONHASHSEED": "123"}
    output = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
    assert output.strip() == str(infos(TextGameEnv(), TO_STRONGROOM)[1:])


def test_hashes_never_change_since_checkpoints_depend_on_them():
    assert infos(TextGameEnv(), ["north"])[1]["state_hashes"] == (
        2363661079136310595,
        7340455314242631569,
    )


@pytest.mark.parametrize("game", ["zork1", "pentari", "ludicorp"])
def test_exits_are_what_plain_probing_of_jericho_finds(suite, game):
    env, chooser = TextGameEnv(game), random.Random(0)
    stock = jericho.FrotzEnv(str(env.story.path))
    (_, info), _ = env.reset(), stock.reset()
    for _ in range(40):
        state, room, exits = stock.get_state(), stock.get_player_location().num, []
        for direction in DIRECTIONS:
            if stock.step(direction)[2]:
                exits.append((direction, ""))
            elif stock.get_player_location().num != room:
                exits.append((direction, room_name(stock.step("look")[0])))
            stock.set_state(state)
        assert info["exits"] == tuple(exits)
        command = chooser.choice([way for way, name in exits if name])
        stock.step(command)
        info = env.step(command)[4]


def test_the_bundled_game_needs_the_hashes():
    env = TextGameEnv()
    env.reset()
    steps = [env.step(command) for command in [*TO_STRONGROOM, "take ledger"]]
    (landing, _, _, _, info), (landing_again, _, _, _, info_again) = steps[0], steps[3]
    assert landing == landing_again
    assert info["map_hash"] != info_again["map_hash"]
    vaults = steps[4:7]
    assert vaults[0][0] == vaults[1][0] == vaults[2][0]
    assert len({vault[4]["location_hash"] for vault in vaults}) == 3
    assert (steps[-1][2], steps[-1][4]["score"]) == (True, 50)


def test_depth_two_sees_the_neighbours_of_neighbours():
    """From the Quay, only the Landing's ladder shows whether the wheel was turned."""
    there_and_back = ["north", "west", "turn wheel", "east", "south"]
    for depth, locations in ((1, 1), (2, 2)):
        first, *_, last = infos(TextGameEnv(state_hash=LocationGraph(depth)), there_and_back)
        assert len({first["location_hash"], last["location_hash"]}) == locations
        assert last["exits"] == (("north", "Landing"),)


def test_flags_choose_the_agents_hashes_and_info_keeps_both():
    both = infos(TextGameEnv(), ["north"])[1]
    for state_hash, keys in [
        (LocationGraph(), ["location_hash", "map_hash"]),
        (LocationGraph(last_look=False), ["location_hash"]),
        (LocationGraph(cur_room=False), ["map_hash"]),
        (None, []),
    ]:
        info = infos(TextGameEnv(state_hash=state_hash), ["north"])[1]
        assert info["state_hashes"] == tuple(both[key] for key in keys)
        assert info["map_hash"] == both["map_hash"]
    with pytest.raises(UserError, match="leaves no hash"):
        LocationGraph(cur_room=False, last_look=False)


@pytest.mark.parametrize("depth", [0, 6, 50, 1.5, True])
def test_a_depth_out_of_range_is_refused_at_once(depth):
    with pytest.raises(UserError, match="depth must be from 1 to 5"):
        LocationGraph(depth)


def test_the_greatest_depth_plays():
    assert infos(TextGameEnv(state_hash=LocationGraph(5)), ["north"])[1]["room"] == "Landing"


@pytest.mark.parametrize("state", [{}, None, {"last_looks": [[1]]}, {"last_looks": [["a", 2]]}])
def test_a_malformed_saved_graph_is_refused(state):
    graph = LocationGraph()
    graph.load_state_dict({"last_looks": [[1, 2]]})
    with pytest.raises(UserError, match="saved location graph"):
        graph.load_state_dict(state)
    assert graph.state_dict() == {"last_looks": [(1, 2)]}


def test_the_oracles_know_the_true_room_and_the_true_state():
    rooms = infos(TextGameEnv(state_hash=TrueRoomGraph()), TO_STRONGROOM)
    assert rooms[1]["state_hashes"][0] == rooms[4]["state_hashes"][0]
    assert rooms[1]["state_hashes"][1] != rooms[4]["state_hashes"][1]
    assert len({info["state_hashes"][0] for info in rooms}) == 7
    states = infos(TextGameEnv(state_hash=WorldState()), ["north", "west", "look", "turn wheel"])
    assert states[2]["state_hashes"] == states[3]["state_hashes"] != states[4]["state_hashes"]


@pytest.mark.parametrize(
    ("look", "name"),
    [
        ("\nArmory\nRacks line the walls.", "Armory"),
        ("\n<< Chief's office >>\nA desk.", "Chief's office"),
        ("Bedroom (in bed)\nIt is early.", "Bedroom"),
        ("Dam Base, in the magic boat\nWater.", "Dam Base"),
        ("Garden (North Side)\nWeeds.", "Garden (North Side)"),
        ("(lab center)\nBenches.", "lab center"),
        (">\n Cabin      Score: 0   Moves: 1\nCabin\nA bunk.", "Cabin"),
        ("A bell rings somewhere.\n\nChapel\nPews.", "Chapel"),
        ("You are in a low cave. It drips.", "You are in a low cave"),
        ("It is pitch black. You may be eaten.", ""),
        ("\nDarkness\nIt is pitch dark.", ""),
        ("Dark Tunnel\nIt slopes.", "Dark Tunnel"),
        ("(Please type YES or NO.)", ""),
        ("", ""),
    ],
)
def test_room_names(look, name):
    assert room_name(look) == name


@pytest.mark.parametrize("game", slow_but(catalog.suite(), *PAPER_GAMES))
def test_rooms_get_names_along_each_walkthrough(suite, game):
    story = catalog.find_game(game)
    emulator = Emulator(story)
    scene, named = emulator.start(None), []
    walkthrough = jericho.FrotzEnv(str(story.path)).get_walkthrough()
    for command in walkthrough if game in PAPER_GAMES else walkthrough[:60]:
        name = room_name(scene.after("look").text)
        true_name = story.file.object_names[emulator.nearby(scene)[0].number]
        named.append(bool(name))
        # Pentari's transporter and fireplace are objects that describe the room around them.
        if name and game in PAPER_GAMES and not name.startswith("The "):
            assert words(name) == words(true_name)
        scene = scene.after(command)
    assert sum(named) >= (0.95 if game in PAPER_GAMES else 0.7) * len(named)


def test_a_copied_graph_is_not_changed_by_later_play():
    env = TextGameEnv()
    env.reset()
    twin, before = copy.deepcopy(env.state_hash), env.state_hash.state_dict()
    for command in TO_STRONGROOM:
        env.step(command)
    assert twin.state_dict() == before != env.state_hash.state_dict()


@pytest.mark.parametrize(("cur_room", "last_look"), [(True, True), (False, True), (True, False)])
def test_the_joint_hash_changes_exactly_when_one_of_its_parts_does(suite, cur_room, last_look):
    graph = LocationGraph(cur_room=cur_room, last_look=last_look, joint=True)
    env, rng, pairs = TextGameEnv("zork1", state_hash=graph, step_limit=300), Random(0), set()
    obs, info = env.reset()
    for _ in range(200):
        parts = [info["location_hash"]] * cur_room + [
            info["map_hash"],
            obs["inventory"],
        ] * last_look
        pairs.add((tuple(parts), *info["state_hashes"]))
        obs, _, over, _, info = env.step(rng.choice(info["valid_actions"]))
        if over:
            obs, info = env.reset()
    assert len({parts for parts, _ in pairs}) == len({h for _, h in pairs}) == len(pairs) > 5
