"""Scores, endings, questions and texts, held to what each game itself says."""

import json
import re

import jericho
import pytest

from benchmarks.truth import Search, stated_score, walkthrough
from loga_pl import TextGameEnv
from loga_pl.games import catalog, facts
from loga_pl.games.emulator import Emulator
from loga_pl.games.finder import Finder
from loga_pl.games.zmachine import lib
from tests.games.marks import slow_but

RECORDED_FAULTS = 21
MISQUOTED = {"<Click>": "<Click!>"}  # What karn prints, which Jericho cuts to "<Clic".
PAPER_GAMES = ["zork1", "zork3", "pentari", "detective", "ludicorp", "inhumane"]


def reach(game, steps, *then):
    emulator = Emulator(catalog.find_game(game))
    scene = emulator.start(None)
    for command in [*walkthrough(emulator.story)[:steps], *then]:
        scene = emulator.play(scene, command)
    return scene


def offered(scene):
    return Finder(scene.emulator).valid_actions(scene)


@pytest.mark.parametrize("number", range(RECORDED_FAULTS))
def test_a_recorded_fault_is_put_right(cases, number):
    records = (cases / "game_faults.jsonl").read_text().splitlines()
    assert len(records) == RECORDED_FAULTS
    case = json.loads(records[number])
    env = TextGameEnv(case.pop("game"), step_limit=1000)
    commands = walkthrough(env.story)[: case.pop("walkthrough_steps")] + case.pop("then")
    (obs, info), terminated = env.reset(), False
    for left, command in zip(range(len(commands), 0, -1), commands, strict=True):
        searches = left == 1 and case.keys() & {"offers", "never_offers", "not_stuck"}
        obs, _, terminated, _, info = (env.step if searches else env.skim)(command)

    def continues(action):
        env.load_state_dict(state)
        return env.skim(action)[0]["inventory"] != ""

    state, valid = env.state_dict(), set(info["valid_actions"])
    checks = {
        "score": lambda score: info["score"] == score,
        "terminated": lambda right: terminated == right,
        "offers": lambda actions: valid >= set(actions),
        "never_offers": lambda actions: valid and valid.isdisjoint(actions),
        "feedback_has": lambda text: MISQUOTED.get(text, text) in obs["feedback"],
        "room_in": lambda rooms: info["room"] in rooms,
        "not_stuck": lambda _: any(map(continues, valid)),
        "within_maximum": lambda _: info["score"] <= env.story.max_score,
    }
    assert case
    assert [key for key, right in case.items() if not checks[key](right)] == [], (obs, info)


@pytest.mark.parametrize(
    "game", slow_but(catalog.suite(), "murdac", "night", "enter", "wishbringer", "905")
)
def test_a_short_search_finds_no_untruth(suite, game):
    report = Search(game).run(detours=2, length=10)
    assert report.problems == []
    assert report.counts["endings"]


@pytest.mark.parametrize(
    ("game", "wrong", "problem"),
    [
        ("library", {"score_global": 9, "score_factor": -1}, "the game says"),
        ("murdac", {}, "the game says"),
    ],
)
def test_the_search_notices_wrong_facts(suite, monkeypatch, game, wrong, problem):
    monkeypatch.setitem(facts._table(), game, facts.Facts(**wrong))
    assert problem in Search(game).run(detours=0, length=0).problems[0]


def test_the_search_notices_dead_prompts(suite, monkeypatch):
    monkeypatch.setattr("loga_pl.games.finder.answers", lambda *_: ("wait",))
    assert Search("905").run(detours=0, length=0).problems[0] == "a dead prompt: step 19"


def test_every_game_has_facts():
    assert facts._table().keys() == catalog.suite().keys()
    assert {game for game, each in facts._table().items() if each.as_published} == {*PAPER_GAMES}


# inhumane and theatre state no number until late, and the search covers them.
SCORED = [game for game, each in facts._table().items() if each.score_global is not None]


@pytest.mark.parametrize(
    "game", slow_but(sorted({*SCORED} - {"inhumane", "theatre"}), "afflicted", "lurking", "karn")
)
def test_a_score_may_be_negative_or_over_255(suite, game):
    scene = reach(game, 14)
    emulator = scene.emulator
    at = lib.snapshot_header_bytes() + emulator.story.file.globals_address
    at += 2 * emulator.facts.score_global
    for value in (-7, 300):
        state = scene.state[:at] + value.to_bytes(2, signed=True) + scene.state[at + 2 :]
        marked = emulator.restore(state, "")
        assert abs(marked.score) == abs(value)
        assert stated_score(marked) == marked.score


@pytest.mark.parametrize(
    ("game", "steps", "then", "won"),
    [("anchor", 999, [], True), ("deephome", 999, [], True), ("sorcerer", 0, ["wake me"], False)],
)
def test_a_win_is_told_from_a_death(suite, game, steps, then, won):
    scene = reach(game, steps, *then)
    assert (scene.ended, scene.won) == (True, won)
    assert scene.emulator.restore(scene.state, scene.text, scene.status).won == won


def test_a_trial_does_not_see_the_last_trials_text(suite):
    scene = reach("905", 21)
    emulator = scene.emulator
    assert emulator.attempt(scene, "yes").score == 1
    assert emulator.attempt(scene, "maybe").effect == 0
    assert emulator.attempt(scene, "yes").won
    assert emulator.restore(scene.state, scene.text).score == 0


@pytest.mark.parametrize(
    ("game", "steps", "right"),
    [
        ("huntdark", 3, ["wait"]),
        ("tryst205", 88, ["space"]),
        ("sherlock", 8, ["yes", "no"]),
        ("seastalker", 116, ["yes", "no"]),
        ("enter", 6, ["1", "2", "0"]),
    ],
)
def test_a_question_offers_each_answer_once(suite, game, steps, right):
    assert offered(reach(game, steps)) == right


def test_a_menu_can_be_left(suite):
    menu = reach("night", 0, "allhints")
    assert menu.asking
    assert not all(menu.after(action).asking for action in offered(menu))


@pytest.mark.parametrize(("game", "steps"), [("zork1", 94), ("jewel", 21)])
def test_another_prompt_that_takes_commands_is_no_question(suite, game, steps):
    scene = reach(game, steps)
    assert scene.state[20:30] != scene.emulator.start(None).state[20:30]
    assert not scene.asking


def test_a_question_shows_the_room_and_nothing_of_the_next_turn(suite):
    env = TextGameEnv("huntdark")
    env.reset()
    for command in walkthrough(env.story)[:3]:
        obs, *_, info = env.skim(command)
    assert (obs["look"], obs["inventory"], info["exits"]) == ("Branching Cave", "", ())


def test_a_question_in_the_dark_does_not_give_the_true_room_away(suite):
    way = [
        "e",
        "take keys",
        "w",
        "s",
        "s",
        "s",
        "unlock grate with keys",
        "open grate",
        "d",
        "w",
        "w",
    ]
    lit, dark = reach("advent", 0, "quit"), reach("advent", 0, *way, "quit")
    assert lit.asking and dark.asking
    assert (lit.after("look").text, dark.after("look").text) == ("At End Of Road", "")


def test_a_farm_is_offered_only_the_first_time(suite):
    scene = reach("ballyhoo", 39)
    finder = Finder(scene.emulator)
    paying = [each for each in finder.valid_actions(scene) if scene.after(each).score > scene.score]
    scene = scene.emulator.play(scene, paying[0])
    assert scene.after(paying[0]).score > scene.score
    assert all(scene.after(each).score == scene.score for each in finder.valid_actions(scene))


@pytest.mark.parametrize(
    ("game", "steps", "pattern"),
    [
        ("enchanter", 0, r"^It must be the warlock Krill"),
        ("jewel", 0, r"crushed and disfigured\.$"),
        ("murdac", 1, r"\.$"),
        ("acorncourt", 4, r"gone up by ten points\.\]$"),
        ("ludicorp", 219, r"might come in useful\.$"),
        ("partyfoul", 55, r'out of my way\."$'),
        ("theatre", 284, r"^\s*You are slowly awakened"),
    ],
)
def test_a_reply_is_whole(suite, game, steps, pattern):
    assert re.search(pattern, reach(game, steps).text)


@pytest.mark.parametrize("game", PAPER_GAMES)
def test_the_papers_games_keep_jerichos_text_unless_it_lacks_words(suite, game):
    scene = reach(game, 0)
    stock = jericho.FrotzEnv(str(scene.emulator.story.path))
    assert scene.text == stock.reset()[0]
    for command in walkthrough(scene.emulator.story)[:-1]:
        scene, text = scene.emulator.play(scene, command), stock.step(command)[0]
        assert scene.text == text or re.fullmatch(re.escape(text) + r".*>.*\w.*", scene.text, re.S)
