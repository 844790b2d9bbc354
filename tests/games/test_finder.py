"""The finder, held against Jericho's recorded answers and against trying every command."""

import json
import os
import random
import signal
from pathlib import Path

import pytest

from benchmarks.finder_record import RECORDED_GAMES
from benchmarks.finder_speed import PAPER_GAMES
from benchmarks.stock import Stock
from loga_pl import TextGameEnv
from loga_pl.games import memory
from loga_pl.games.catalog import find_game
from loga_pl.games.emulator import Emulator
from loga_pl.games.finder import Finder, is_farm
from loga_pl.games.zmachine import lib
from tests.games.marks import slow_but


def play(emulator, commands):
    scene = emulator.start(None)
    for command in commands:
        scene = emulator.play(scene, command)
    return scene


def effects(scene, commands):
    return {scene.after(command).effect for command in commands} - {0}


def count_offered(path):
    """How many of the effects in a file of Jericho's answers we offer, and how many there are."""
    story = find_game(path.stem)
    stock, finder = Stock(story), Finder(Emulator(story))
    walkthrough, offered, wanted, left_out = stock.env.get_walkthrough(), 0, 0, 0
    for case in map(json.loads, path.read_text().splitlines()):
        commands = walkthrough[: case["walkthrough_steps"]] + case["then"]
        stock.replay(commands)
        scene = play(finder.emulator, commands)
        ours = stock.effects(finder.valid_actions(scene)).keys()
        paying = [each for each in case["valid"] if scene.after(each).score > scene.score]
        farms = {each for each in paying if is_farm(scene, each)}  # Left out on purpose.
        theirs = stock.effects([each for each in case["valid"] if each not in farms]).keys()
        left_out += len(farms)
        offered, wanted = offered + len(theirs & ours), wanted + len(theirs)
        if case.get("offers_next_step"):
            assert stock.effects([walkthrough[len(commands)]]).keys() <= ours, case
    print(f"{path.stem}: {offered} of {wanted}, and {left_out} point farms")
    return offered, wanted


@pytest.mark.parametrize(
    "games", [["zork3"], pytest.param(PAPER_GAMES, marks=pytest.mark.slow)], ids=["one", "all"]
)
def test_recorded_effects_are_offered(cases, games):
    """Run with -s to see the counts."""
    counts = [count_offered(cases / "valid_actions" / f"{game}.jsonl") for game in games]
    assert all(offered >= 0.98 * wanted for offered, wanted in counts), counts
    offered, wanted = map(sum, zip(*counts, strict=True))
    assert offered >= 0.99 * wanted or games != PAPER_GAMES


@pytest.mark.parametrize("game", slow_but(RECORDED_GAMES, "temple"))
def test_recorded_effects_are_offered_in_other_games(suite, game):
    offered, wanted = count_offered(Path(__file__).parent / "recorded" / f"{game}.jsonl")
    assert offered >= 0.97 * wanted > 0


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


def wander(finder, steps, start=()):
    """Random play, in episodes of 50 steps that begin with `start`. Yields scenes and answers."""
    chooser, first = random.Random(1), play(finder.emulator, start)
    scene = first
    for step in range(steps):
        scene = first if step % 50 == 0 or not scene.playable else scene
        yield scene, (valid := finder.valid_actions(scene))
        scene = finder.emulator.play(scene, chooser.choice(valid))


@pytest.mark.parametrize("game", slow_but(["tidemill", "zork1", "inhumane", "zenon"], "tidemill"))
def test_screens_and_memory_add_nothing_and_lose_little_in_random_play(request, game):
    if game != "tidemill":
        request.getfixturevalue("suite")
    emulator = Emulator(find_game(game))
    finder, plain = Finder(emulator), Finder(emulator, remember=False)
    assert emulator.knows_performer
    offered = wanted = 0
    for step, (scene, valid) in enumerate(wander(finder, 1000)):
        if step % 50 == 49:
            every = plain.valid_actions(scene)
            assert valid == [command for command in every if command in valid]
            offered, wanted = offered + len(valid), wanted + len(every)
    assert offered >= 0.99 * wanted
    assert finder.stats()["hits"] > 200


@pytest.mark.parametrize("action_set", ["default", "full"])
def test_names_are_an_empty_finders_even_in_a_fight(suite, action_set):
    """Whether a blow changes anything is a matter of luck, and so is the name of what it does."""
    emulator = Emulator(find_game("zork1"))
    walkthrough = Stock(emulator.story).env.get_walkthrough()
    fight = next(i for i, command in enumerate(walkthrough) if "troll" in command.lower())
    finder, empty = Finder(emulator, action_set), Finder(emulator, action_set)
    nothing, blows = empty.state_dict(), set()
    for scene, valid in wander(finder, 200, walkthrough[:fight]):
        empty.load_state_dict(nothing)
        # A turn that kills scatters everything, by bytes that the memory takes for background.
        if scene.after("wait").score >= scene.score:
            assert valid == empty.valid_actions(scene)
        blows.add(any("troll with" in command for command in valid))
    assert blows == {True, False} and finder.stats()["hits"] > 0


@pytest.mark.parametrize("game", slow_but(["omniquest", "zenon", "pentari"], "omniquest"))
def test_a_remembered_full_list_is_an_empty_finders(suite, game):
    """Inform's library leaves much behind in its variables, which must not come into a list."""
    emulator = Emulator(find_game(game))
    finder, empty = Finder(emulator, "full"), Finder(emulator, "full")
    nothing, hits = empty.state_dict(), 0
    for scene, valid in wander(finder, 200):
        if finder.stats()["hits"] > hits:
            hits += 1
            empty.load_state_dict(nothing)
            assert valid == empty.valid_actions(scene)
    assert hits > 20


def test_a_memory_that_fills_is_emptied_and_answers_stay_right(suite, monkeypatch):
    roomy = Finder(Emulator(find_game("zork1")))
    path = list(wander(roomy, 100))
    limit = roomy._memory.size // 4
    monkeypatch.setattr(memory, "MAX_BYTES", limit)
    cramped = Finder(roomy.emulator)
    for scene, valid in path:
        assert cramped.valid_actions(scene) == valid
        assert cramped._memory.size <= 2 * limit


@pytest.mark.parametrize("call", ["search_parse", "search_actions", "search_words", "search_try"])
def test_a_signal_is_answered_in_the_middle_of_a_search(suite, monkeypatch, call):
    """A search is many short calls into C, and Python answers signals between them."""
    emulator = Emulator(find_game("ludicorp"))
    finder, scene, usual = Finder(emulator), emulator.start(None), getattr(lib, call)

    def signalled(*arguments):
        usual(*arguments)
        signal.raise_signal(signal.SIGINT)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(lib, call, signalled)
        finder.valid_actions(scene)
    assert finder.valid_actions(scene) == Finder(emulator, remember=False).valid_actions(scene)


def test_a_story_with_a_parser_of_its_own_is_searched_command_by_command(suite):
    emulator = Emulator(find_game("murdac"))
    walkthrough = Stock(emulator.story).env.get_walkthrough()
    take = next(
        i for i, command in enumerate(walkthrough) if command.lower().startswith(("get", "take"))
    )
    scene = play(emulator, walkthrough[:take])
    valid = Finder(emulator).valid_actions(scene)
    assert scene.after(walkthrough[take]).effect in effects(scene, valid)
    assert valid == Finder(emulator, remember=False).valid_actions(scene)
    assert not emulator.knows_performer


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
