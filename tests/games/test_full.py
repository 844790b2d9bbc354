"""The `full` action set, on the real games."""

import json
import pickle

import pytest

from benchmarks.ceilings import ceiling, score_ahead
from benchmarks.stock import Stock
from loga_pl import TextGameEnv
from loga_pl.games.catalog import find_game
from loga_pl.games.emulator import Emulator
from loga_pl.games.finder import Finder


def at_step(game, steps):
    emulator = Emulator(find_game(game))
    scene, walkthrough = emulator.start(None), Stock(emulator.story).env.get_walkthrough()
    for command in walkthrough[:steps]:
        scene = emulator.play(scene, command)
    return scene, walkthrough


def offered(scene, action_set):
    return Finder(scene.emulator, action_set).valid_actions(scene)


@pytest.mark.slow
def test_most_needed_commands_have_a_stand_in(cases):
    """Run with -s to see the rest."""
    lines, missing = (cases / "needed_commands.jsonl").read_text().splitlines(), []
    for case in map(json.loads, lines):
        scene, walkthrough = at_step(case["game"], steps := case["walkthrough_steps"])
        rest = walkthrough[steps + 1 : steps + 80]
        scores = (score_ahead(scene, [command, *rest]) for command in offered(scene, "full"))
        if not any(score >= case["score_within_80"] for score in scores):
            missing.append((case["game"], case["command"]))
    print(f"{len(lines) - len(missing)} of {len(lines)}; missing: {missing}")
    assert len(missing) <= 0.25 * len(lines)


@pytest.mark.parametrize(
    ("game", "steps", "command", "template"),
    [
        ("deephome", 121, "push lever", "push OBJ"),  # It changes only a variable.
        ("wishbringer", 167, "alexis, heel", "OBJ, OBJ"),
        ("balances", 10, "learn bozbar", "learn OBJ"),  # A template that Jericho lacks.
        ("lurking", 9, "push 4", "push OBJ"),
        ("lurking", 11, "push 5", "push OBJ"),
        ("curses", 10, "push wireless north", "push OBJ OBJ"),
        ("hollywood", 11, "push black button", "push OBJ"),
        ("enchanter", 95, "open door", "open OBJ"),  # `look` does not mention it.
    ],
)
def test_each_kind_of_command_that_extended_lacks_is_offered(suite, game, steps, command, template):
    scene, _ = at_step(game, steps)
    actions = {str(each): each for each in Finder(scene.emulator, "full").actions(scene)}
    assert actions[command].template == template
    assert command not in offered(scene, "extended")


def test_a_watched_byte_is_never_scratch(suite):
    """Each of the keypad's ten keys is an action of its own, and all write one variable."""
    _, walkthrough = at_step("ludicorp", 0)
    scene, _ = at_step("ludicorp", walkthrough.index("push button 1"))
    assert "push keypad 1" in offered(scene, "full")


def test_a_wall_is_no_action():
    assert TextGameEnv(action_set="full").reset()[1]["valid_actions"] == ["north", "wait"]


def test_a_synonym_stands_in_for_a_command_that_would_pick_its_object_up(suite):
    scene, _ = at_step("zork3", 0)
    assert "(Taken)" in scene.after("turn on lamp").text and "light lamp" in offered(scene, "full")


def test_an_object_is_called_by_its_own_words(suite):
    scene, _ = at_step("library", 0)
    assert "drop id card" in offered(scene, "full")


def test_a_topic_is_taken_from_the_dictionary(suite):
    scene, walkthrough = at_step("library", 35)
    (asked,) = (each for each in offered(scene, "full") if each.startswith("ask technician about"))
    assert scene.after(asked).text == scene.after(walkthrough[35]).text


def test_what_only_the_parser_changes_is_no_action(suite):
    """Jericho counts an attribute that Enchanter's parser flips once for each object."""
    scene, _ = at_step("enchanter", 1)
    extended, full = offered(scene, "extended"), offered(scene, "full")
    throws = [each for each in extended if each.startswith("throw book at")]
    assert throws and "drop book" in full and not {*throws} & {*full}
    assert scene.after("turn on shack").effect in {scene.after(each).effect for each in extended}
    assert not [each for each in full if "can't" in scene.after(each).text]


def test_what_a_library_notes_or_puts_back_is_no_action(suite):
    scene, _ = at_step("omniquest", 3)
    assert not [each for each in offered(scene, "full") if "need to be" in scene.after(each).text]
    scene = scene.after("drop all")
    assert not [each for each in offered(scene, "full") if each.endswith("to down")]
    scene, _ = at_step("partyfoul", 2)
    assert not [each for each in offered(scene, "full") if "can't talk" in scene.after(each).text]


def test_walls_that_only_the_parser_names_and_spells_that_anything_uses_up(suite):
    assert {"push east wall", "push south wall"} <= {*offered(at_step("zork3", 164)[0], "full")}
    assert "learn frotz spell" in offered(at_step("enchanter", 133)[0], "full")


def test_a_synonym_has_the_same_reply_too(suite):
    """To Jericho, all of these have one effect: that of parsing a spell's name."""
    env = TextGameEnv("enchanter", action_set="full")
    valid = env.reset()[1]["valid_actions"]
    for spell in ("frotz", "nitfol"):
        assert env.synonym(f"MEMORIZE {spell}", valid) == f"learn {spell} spell"
    assert env.synonym("examine frotz", valid) is None


def test_an_environment_plays_saves_and_pickles_under_it(suite):
    env = TextGameEnv("deephome", action_set="full")
    _, info = env.reset()
    assert "wait" in info["valid_actions"]
    assert all(
        env.synonym(each.upper(), info["valid_actions"]) == each for each in info["valid_actions"]
    )
    twin = pickle.loads(pickle.dumps(env))
    for command in ("drop order", "wait", "north"):
        assert env.step(command) == twin.step(command)


def test_the_walkthrough_gets_further_with_it(suite):
    assert ceiling("library", "extended") < ceiling("library", "full") == 30
