"""Each method of `FrotzEnv`, held to stock Jericho along every walkthrough."""

import ctypes
import random
import re

import jericho
import numpy as np
import pytest

from loga_pl import FrotzEnv
from loga_pl.games import catalog
from tests.games.marks import slow_but

AT_EVERY_STEP = [
    *("get_moves", "game_over", "get_player_object", "get_player_location", "get_inventory"),
    *("_world_changed", "_get_world_diff", "_emulator_halted", "_get_special_ram"),
]
AT_SAMPLES = ["get_world_state_hash", "get_world_objects", "_get_ram"]
ONCE = ["get_walkthrough", "seed"]
ATTRIBUTES = ["bindings", "story_file", "is_fully_supported", "player_obj_num", "_seed"]
SAMPLES = 3
SLOW_TO_SEARCH = {"acorncourt", "afflicted", "lostpig", "partyfoul", "sherlock"}

# Where Jericho is wrong. docs/frotz-env.md describes each kind.
WRONG_SCORES = {
    "anchor": [526, 527],
    "enter": [39],
    "murdac": [*range(302), 304],
    "theatre": [283, 289],
    "tryst205": [88, 516],
    "yomomma": [65, 73, 97],
}
MISSED_WINS = {"anchor", "deephome"}
WRONG_MAXIMA = {"afflicted"}
WRONG_PARTS_OF_SPEECH = {"sherlock": ("knight", "disrobe"), "trinity": ("umbrella", "open")}
QUIT = 0xBA


def exact(value):
    """Equal only for equal values of the same types."""
    if isinstance(value, np.ndarray):
        return value.dtype, value.tobytes()
    if isinstance(value, ctypes.Array | ctypes.Structure):
        return type(value), bytes(value)
    if isinstance(value, dict):
        return type(value), exact(list(value.items()))
    return type(value), [*map(exact, value)] if isinstance(value, list | tuple) else value


def answer(env, name, *arguments):
    try:
        return exact(getattr(env, name)(*arguments))
    except AttributeError:  # Where the player's object has no name, Jericho cannot find it.
        return AttributeError


def assert_alike(ours, stock, names, *arguments):
    for name in names:
        assert answer(ours, name, *arguments) == answer(stock, name, *arguments), name


def game_in(state):
    """Without the stack's unused part, which holds leftovers, and without the reply."""
    ram, stack, pc, sp, *rest, _ = state
    return exact((ram, stack[2 * sp :], len(stack), pc, sp, *rest))


def assert_says_no_less(ours, theirs, our_last):
    """Jericho cuts some replies short, and may show the last word of one with the next."""
    if ours != theirs:
        first, *rest = theirs.split(maxsplit=1) or [""]
        is_late = bool(first) and our_last.rstrip().endswith(first)
        assert ("".join(rest) if is_late else theirs).strip() in ours
        assert is_late or ours.strip() != theirs.strip()


def assert_only_wrong_scores_differ(game, scores):
    """`scores` has ours, Jericho's and any that the game itself stated, before each step."""
    differing = [step for step, (ours, theirs, _) in enumerate(scores) if ours != theirs]
    assert differing == WRONG_SCORES.get(game, [])
    if game == "murdac":
        stated = [(ours, own) for ours, _, own in scores if own]
        assert len(stated) > 290 and all(str(ours) == own[0] for ours, own in stated)
    else:  # Jericho reads the status line, which a pause leaves behind.
        for step in differing:
            assert scores[step][0] in [theirs for _, theirs, _ in scores[step : step + 3]]


def assert_dictionaries_agree(game, ours, stock):
    if game not in WRONG_PARTS_OF_SPEECH:
        return assert_alike(ours, stock, ["get_dictionary"])
    assert str(ours.get_dictionary()) == str(stock.get_dictionary())
    noun, verb = WRONG_PARTS_OF_SPEECH[game]
    kinds = {each.word: each.pos() for each in ours.get_dictionary()}
    assert (kinds[noun], kinds[verb][0]) == (["noun"], "verb")


def assert_trials_agree(ours, spare, state, upcoming, chooser):
    """`spare` is a stock environment whose state does not matter."""
    spare.set_state(state)
    # Jericho keeps afflicted's score outside the state.
    ctypes.c_int.in_dll(spare.frotz_lib, "score").value = ours.get_score()
    words = [word for command in upcoming for word in command.lower().split()[1:]] or ["all"]
    templates = chooser.sample(spare.act_gen.templates, 15)
    commands = [t.replace("OBJ", chooser.choice(words)) for t in templates if t.count("OBJ") == 1]
    commands += [command for command in upcoming if command.strip()]
    for in_c in (False, True):
        assert_alike(ours, spare, ["_filter_candidate_actions"], commands, in_c)

    # Either takes the other's state, and a copy goes on as its original would.
    twin, fresh = ours.copy(), ours.copy()
    fresh.reset(), fresh.set_state(state), spare.set_state(ours.get_state())
    for env in (twin, fresh, spare):
        env.step(upcoming[0])
    assert game_in(twin.get_state()) == game_in(fresh.get_state()) == game_in(spare.get_state())


@pytest.mark.parametrize("game", slow_but(catalog.suite(), "detective", "pentari", "zork3"))
def test_a_walkthrough(suite, game):
    path, chooser = str(catalog.find_game(game).path), random.Random(0)
    ours, stock, spare = FrotzEnv(path), jericho.FrotzEnv(path), jericho.FrotzEnv(path)
    assert_alike(ours, stock, ONCE)
    assert_dictionaries_agree(game, ours, stock)
    assert [exact(getattr(ours, n)) for n in ATTRIBUTES] == [
        exact(getattr(stock, n)) for n in ATTRIBUTES
    ]
    assert ours.act_gen.templates == stock.act_gen.templates
    assert (answer(ours, "get_max_score") != answer(stock, "get_max_score")) == (
        game in WRONG_MAXIMA
    )

    (text, info), (their_text, their_info) = ours.reset(), stock.reset()
    assert_says_no_less(text, their_text, "")
    assert exact(info) == exact(their_info | {"score": ours.get_score()})
    walkthrough, scores = stock.get_walkthrough(), []
    samples = chooser.sample(range(len(walkthrough)), SAMPLES)
    for step, command in enumerate(walkthrough):
        state, score, our_state = stock.get_state(), ours.get_score(), ours.get_state()
        assert game_in(our_state) == game_in(state)
        assert exact(our_state[-1]) == exact(text.encode("cp1252"))
        assert_alike(ours, stock, ["victory"])
        spare.set_state(state)
        stated = game == "murdac" and re.findall(r"scored (\d+)", spare.step("score")[0])
        scores.append((score, stock.get_score(), stated))
        if step in samples:
            assert_alike(ours, stock, AT_SAMPLES)
            assert_alike(ours, stock, ["get_world_objects"], True)
            for number in (0, chooser.randrange(1, 99), 5000):
                assert_alike(ours, stock, ["get_object"], number)
            assert_trials_agree(ours, spare, state, walkthrough[step : step + 5], chooser)

        last, (text, *result) = text, ours.step(command)
        their_text, _, done, info = stock.step(command)
        if ours.get_state()[6] == QUIT:  # Jericho runs on, into whatever code comes next.
            info["moves"] = ours.get_moves()
        else:
            assert_says_no_less(text, their_text, last)
            assert_alike(ours, stock, AT_EVERY_STEP)
        now = ours.get_score()
        assert exact(result) == exact([now - score, done, info | {"score": now}])

    assert_only_wrong_scores_differ(game, [*scores, (ours.get_score(), stock.get_score(), None)])
    assert (ours.victory(), stock.victory()) == (True, game not in MISSED_WINS)
    assert_alike(ours, stock, ["game_over", "close"])
    assert ours.get_valid_actions() == []


@pytest.mark.slow
@pytest.mark.parametrize("game", [game for game in catalog.suite() if game not in SLOW_TO_SEARCH])
def test_jericho_finds_each_of_our_valid_actions_valid(suite, game):
    """At the first prompt for a command only, since in some games a new state takes seconds."""
    ours = FrotzEnv(game)
    stock = jericho.FrotzEnv(ours.story_file.decode())
    for command in ours.get_walkthrough():
        if ours.copy().step("look")[0] != ours.copy().step("inventory")[0]:
            break
        ours.step(command), stock.step(command)
    actions = ours.get_valid_actions()
    assert exact(actions) == exact([*map(str, actions)]) and actions
    valid = stock._filter_candidate_actions(actions, use_ctypes=True).values()
    assert set(actions) - {action for group in valid for action in group} <= {"wait"}


@pytest.mark.parametrize("game", slow_but(["zork1", "zork3", "detective", "inhumane"], "zork3"))
def test_objects_and_valid_actions_cover_jerichos(suite, without_spacy, game):
    """tests/games/test_finder.py holds the finder to many more of Jericho's answers."""
    ours = FrotzEnv(game)
    stock = jericho.FrotzEnv(ours.story_file.decode())
    for command in stock.get_walkthrough()[:3]:
        text, _ = stock.step(command)[0], ours.step(command)
        groups, theirs = (env._identify_interactive_objects(text, True) for env in (ours, stock))
        assert len(groups) > 1
        for reply, names in groups.items():
            assert {word for word, _, _ in names} <= {word for word, _, _ in theirs[reply]}
        in_tree = [
            {n for ns in g.values() for n in ns if n[2] == "OBJTREE"} for g in (groups, theirs)
        ]
        assert in_tree[0] == in_tree[1]

    by_steps = ours.act_gen.generate_actions(ours._score_object_names(groups))
    effects = [
        set(stock._filter_candidate_actions(actions, use_ctypes=True))
        for actions in (stock.get_valid_actions(), ours.get_valid_actions(), by_steps)
    ]
    assert effects[0] == effects[1] == effects[2] != set()
