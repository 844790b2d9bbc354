"""The finder, held against Jericho's recorded answers and against itself without a memory."""

import json
import os
import random

import pytest

from benchmarks.finder_speed import PAPER_GAMES
from benchmarks.stock import Stock
from loga_pl import TextGameEnv
from loga_pl.games import finder as finder_module
from loga_pl.games.catalog import find_game
from loga_pl.games.emulator import Emulator
from loga_pl.games.finder import Finder
from tests.games.marks import slow_but


def play(emulator, commands):
    scene = emulator.start(None)
    for command in commands:
        scene = emulator.play(scene, command)
    return scene


def effects(scene, commands):
    return {scene.after(command).effect for command in commands} - {0}


@pytest.mark.parametrize(
    "games", [["zork3"], pytest.param(PAPER_GAMES, marks=pytest.mark.slow)], ids=["one", "all"]
)
def test_recorded_effects_are_offered(cases, games):
    """Run with -s to see the counts."""
    all_offered = all_wanted = 0
    for game in games:
        story = find_game(game)
        stock, finder = Stock(story), Finder(Emulator(story))
        walkthrough, offered, wanted = stock.env.get_walkthrough(), 0, 0
        for line in (cases / "valid_actions" / f"{game}.jsonl").read_text().splitlines():
            case = json.loads(line)
            path = walkthrough[: case["walkthrough_steps"]] + case["then"]
            stock.replay(path)
            ours = stock.effects(finder.valid_actions(play(finder.emulator, path))).keys()
            theirs = stock.effects(case["valid"]).keys()
            offered, wanted = offered + len(theirs & ours), wanted + len(theirs)
            if case.get("offers_next_step"):
                assert stock.effects([walkthrough[len(path)]]).keys() <= ours, (game, len(path))
        print(f"{game}: {offered} of {wanted}")
        assert offered >= 0.98 * wanted, game
        all_offered, all_wanted = all_offered + offered, all_wanted + wanted
    if games == PAPER_GAMES:
        assert all_offered >= 0.99 * all_wanted


@pytest.mark.parametrize("game", slow_but(PAPER_GAMES, "zork1"))
def test_a_full_memory_hides_no_step_of_the_walkthrough(suite, game):
    """The whole walkthroughs take many minutes, so they are played only with LOGA_PL_LONG=1."""
    length = None if os.environ.get("LOGA_PL_LONG") else 40
    emulator = Emulator(find_game(game))
    finder, plain = Finder(emulator), Finder(emulator, remember=False)
    walkthrough, chooser = Stock(emulator.story).env.get_walkthrough(), random.Random(0)
    scene = emulator.start(None)
    for step, command in enumerate(walkthrough[:length]):
        # Every earlier step is in the memory, and so is each room before its puzzle was solved.
        valid, detour = finder.valid_actions(scene), scene
        for _ in range(3 if step % 20 == 0 else 0):
            detour = detour.after(chooser.choice(finder.valid_actions(detour)))
            detour = detour if detour.playable else scene
        needed = scene.after(command).effect
        if needed and needed not in effects(scene, valid):
            assert needed not in effects(scene, plain.valid_actions(scene)), (step, command)
        scene = emulator.play(scene, command)


def test_a_change_in_another_room_makes_an_old_command_work(suite):
    """The dam's bolt turns only after the yellow button, two rooms away, has been pushed."""
    finder = Finder(Emulator(find_game("zork1")))
    walkthrough = Stock(finder.emulator.story).env.get_walkthrough()
    push = next(i for i, command in enumerate(walkthrough) if "yellow" in command.lower())
    turn = next(i for i, command in enumerate(walkthrough) if "bolt" in command.lower())
    # The same number of turns, so that the thief and the lamp are the same too.
    unpushed = [*walkthrough[:push], "examine yellow button", *walkthrough[push + 1 : turn]]
    before, after = (play(finder.emulator, path) for path in (unpushed, walkthrough[:turn]))
    assert finder.emulator.nearby(before) == finder.emulator.nearby(after)
    for _ in range(20):
        assert "turn bolt with wrench" not in finder.valid_actions(before)
    assert "turn bolt with wrench" in finder.valid_actions(after)


@pytest.mark.parametrize("game", slow_but(["tidemill", "zork1"], "tidemill"))
def test_memory_changes_no_answer_in_random_play(request, game):
    if game != "tidemill":
        request.getfixturevalue("suite")
    emulator, chooser = Emulator(find_game(game)), random.Random(1)
    finder, plain = Finder(emulator), Finder(emulator, remember=False)
    for step in range(1500):
        if step % 50 == 0:
            scene = emulator.start(None)
        valid = finder.valid_actions(scene)
        if step % 40 == 39:
            assert valid == plain.valid_actions(scene)
        scene = emulator.play(scene, chooser.choice(valid))
        scene = scene if scene.playable else emulator.start(None)
    assert finder.stats()["hits"] > 500


def test_a_memory_that_fills_is_emptied_and_answers_stay_right(suite, monkeypatch):
    roomy, chooser = Finder(Emulator(find_game("zork1"))), random.Random(0)
    scene, path = roomy.emulator.start(None), []
    for _ in range(60):
        path.append((scene, valid := roomy.valid_actions(scene)))
        scene = roomy.emulator.play(scene, chooser.choice(valid))
    limit = finder_module.lib.memo_header_words() + 20_000
    assert roomy._memo[0] > limit
    monkeypatch.setattr(finder_module, "MEMORY_WORDS", limit)
    cramped = Finder(roomy.emulator)
    for scene, valid in path:
        assert cramped.valid_actions(scene) == valid
        assert cramped._memo[0] <= limit


def test_commands_are_whole_words_that_a_player_would_type(suite):
    env = TextGameEnv("zork1")
    env.reset()
    for command in ["north", "east", "open window", "west", "take all", "open sack", "west"]:
        info = env.step(command)[4]
    expected = {"take lantern", "take sword", "turn on lantern", "open case", "drop sack"}
    assert expected | {"take all", "drop all", "east"} <= set(info["valid_actions"])
    words = {word for command in info["valid_actions"] for word in command.split()}
    assert not words & {"it", "a", "lanter", "activa", "exting", "x"}


def test_the_extended_set_offers_what_examining_reveals_and_always_wait(suite):
    emulator = Emulator(find_game("ludicorp"))
    walkthrough = [command.lower() for command in Stock(emulator.story).env.get_walkthrough()]
    scene = play(emulator, walkthrough[: walkthrough.index("push button")])
    default = Finder(emulator).valid_actions(scene)
    extended = Finder(emulator, "extended").valid_actions(scene)
    assert {"push button", "wait"} <= set(extended) - set(default)
    assert effects(scene, default) < effects(scene, extended)


def test_the_extended_set_offers_look_only_where_it_changes_the_world(suite):
    emulator = Emulator(find_game("pentari"))
    walkthrough = Stock(emulator.story).env.get_walkthrough()
    before, scene = play(emulator, walkthrough[:-2]), play(emulator, walkthrough[:-1])
    assert scene.playable and scene.after("look").ended
    extended = Finder(emulator, "extended")
    assert "look" not in extended.valid_actions(before)
    assert "look" in extended.valid_actions(scene)
    assert "look" not in Finder(emulator).valid_actions(scene)
