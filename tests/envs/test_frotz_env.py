"""`FrotzEnv` as its users meet it. test_frotz_against_jericho.py follows the walkthroughs."""

import copy
import json
import multiprocessing
import pickle
import random
import shutil
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import jericho
import numpy as np
import pytest

from loga_pl import FrotzEnv, TextGameEnv
from loga_pl.envs.frotz import stock_engine
from loga_pl.envs.frotz.objects import read_object
from loga_pl.errors import UserError
from loga_pl.games import catalog
from tests.games.test_catalog import STORY, blorb, patched
from tests.programs import ROOT

pytestmark = pytest.mark.filterwarnings("ignore::jericho.UnsupportedGameWarning")
HALTED = "Emulator halted due to runtime error.\n"


def play(env, commands):
    return [env.step(command) for command in commands]


def counting_story(version):
    """It opens with "/7", answers command n with " -n/n" as TextWorld would, and hangs at 5."""
    data = bytearray(0x400)
    data[0], data[0x300], data[0x340], data[0x3F1] = version, 40, 5, 9
    header = {4: 0x400, 6: 0x100 if version == 6 else 0x401, 8: 0x3F0, 10: 0x40, 12: 0x100}
    for at, value in (header | {14: 0x3F0, 0x18: 0x40}).items():
        data[at : at + 2] = value.to_bytes(2)
    data[0x101], data[0x85], data[0x200:0x203] = 1, 2, b"\1\x98\xa5"  # An old story's room.
    read = "e2 17 0300 01 00  e4 0f 0300 0340" + " 14" * (version >= 5)
    count_or_hang = "95 13  41 13 05 bf fd"
    report = "e5 7f 20  e5 7f 2d  e6 bf 13  e5 7f 2f  e6 bf 13  bb"
    loop = bytes.fromhex(f"{read} {count_or_hang} {report} 8c")
    return bytes(
        data
        + bytes.fromhex("00 bb e5 7f 2f e5 7f 37 bb")
        + loop
        + (-len(loop)).to_bytes(2, signed=True)
    )


@pytest.fixture
def zork(suite):
    return FrotzEnv(str(suite / "zork1.z5"))


def test_it_runs_without_torch_spacy_or_processes():
    code = """
import multiprocessing, sys
from loga_pl import FrotzEnv, TextGameEnv
env = FrotzEnv("tidemill")
assert env.get_valid_actions() == TextGameEnv().reset()[1]["valid_actions"] == ["north"]
env._filter_candidate_actions(["north"], use_parallel=True), env._identify_interactive_objects()
assert not {"torch", "spacy"} & set(sys.modules) and not multiprocessing.active_children()
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_it_has_every_attribute_of_jerichos(zork):
    stock = jericho.FrotzEnv(zork.story_file.decode())
    assert isinstance(zork, jericho.FrotzEnv)
    assert set(dir(stock)) - set(dir(zork)) == {"_cache"}


def by_pickle(thing):
    return pickle.loads(pickle.dumps(thing))


@pytest.mark.parametrize("duplicate", [FrotzEnv.copy, copy.copy, copy.deepcopy, by_pickle])
def test_a_duplicate_goes_on_alike_and_apart(zork, duplicate):
    walkthrough = zork.get_walkthrough()
    play(zork, walkthrough[:4])
    twin, state = duplicate(zork), copy.deepcopy(by_pickle(zork.get_state()))
    assert twin._get_world_diff() == zork._get_world_diff() != ((),) * 4
    expected = play(zork, walkthrough[4:60])
    assert (twin.get_score(), twin.get_player_location().name) == (5, "Up a Tree")
    assert play(twin, walkthrough[4:60]) == expected
    twin.set_state(state)
    assert play(twin, walkthrough[4:60]) == expected


def test_a_pickle_plays_on_in_a_fresh_process_without_the_storys_file(suite, tmp_path):
    env = FrotzEnv(shutil.copy(suite / "zork1.z5", tmp_path), seed=3)
    play(env, ["north", "east"])
    script = "[env.get_valid_actions(), env.step('jump'), env.reset(), env.step('jump')]"
    sent, expected = pickle.dumps(env), eval(script)
    (tmp_path / "zork1.z5").unlink()
    with pytest.raises(FileNotFoundError):
        env.reset()
    code = f"import pickle, sys; env = pickle.load(sys.stdin.buffer); print({script})"
    assert subprocess.check_output([sys.executable, "-c", code], input=sent).decode() == (
        f"{expected}\n"
    )


def test_threads_do_not_disturb_each_other(zork):
    def wander(seed):
        env, chooser = FrotzEnv(zork.story_file.decode(), seed), random.Random(seed)
        ways = chooser.choices(["n", "s", "e", "w", "u", "take all", "jump"], k=150)
        return [(env.step(way), env.get_world_state_hash(), env._world_changed()) for way in ways]

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(wander, range(1, 5))) == list(map(wander, range(1, 5)))


def test_a_forked_worker_can_play_a_story_that_another_thread_was_playing(zork):
    busy = threading.Event()

    def hold():
        with zork._engine.lock:
            busy.set()
            time.sleep(0.2)

    thread = threading.Thread(target=hold)
    thread.start()
    busy.wait()
    worker = multiprocessing.get_context("fork").Process(target=zork.step, args=["north"])
    worker.start()
    worker.join(60)
    thread.join()
    status = worker.exitcode
    worker.kill()
    assert status == 0


def test_a_damaged_story_plays_with_a_warning_that_says_so(suite, tmp_path):
    data = bytearray((suite / "zork1.z5").read_bytes())
    data[60_000] ^= 1
    (tmp_path / "zork1.z5").write_bytes(data)
    with pytest.warns(jericho.UnsupportedGameWarning, match="checksum"):
        assert "West of House" in FrotzEnv(tmp_path / "zork1.z5").reset()[0]


def test_environments_of_one_story_share_a_finder_until_the_last_has_gone(tmp_path, suite):
    path = shutil.copy(suite / "zork1.z5", tmp_path)
    first, second = FrotzEnv(path), FrotzEnv(path)
    assert first.get_valid_actions() == second.get_valid_actions()
    assert second._engine.finder.stats()["hits"] == 1
    del first, second
    assert FrotzEnv(path)._engine.finder.stats()["calls"] == 0


@pytest.mark.parametrize("seed", [None, 0, 7, -7, 2**31 + 7, np.int64(7)])
def test_a_seed_plays_as_in_jericho(suite, seed):
    def episodes(kind, seed):
        env = kind(str(suite / "zork1.z5"), seed)
        first = play(env, ["jump"] * 8)
        return first, env.seed(9), env.step("jump"), env.reset(), play(env, ["jump"] * 8)

    assert episodes(FrotzEnv, seed) == episodes(jericho.FrotzEnv, seed and int(seed))


def test_the_seed_minus_one_changes_with_each_episode(zork):
    zork.seed(-1)
    assert len({str((zork.reset(), play(zork, ["jump"] * 8))) for _ in range(4)}) > 1


def test_load_changes_the_game_and_close_does_no_harm(zork, suite):
    zork.close()
    zork.load(suite / "detective.z5")
    assert (zork.bindings["name"], zork.get_max_score(), zork.get_score()) == ("detective", 360, 10)
    for missing in ("zork1.z5", "no/such.z5", suite):
        with pytest.raises(FileNotFoundError):
            zork.load(missing)
    assert zork.step("take paper")[1] == 10


def test_an_edited_state_is_used_and_a_bad_one_refused(zork):
    ram, stack, pc, *rest = state = zork.get_state()
    ram[8820] = 77
    zork.set_state(state)
    assert zork.get_score() == 77
    other = FrotzEnv("tidemill").get_state()
    for bad in (None, state[:7], other, (ram, stack, pc + 1, *rest), (ram, stack[:9], pc, *rest)):
        with pytest.raises(UserError, match=r"not a state|another story|damaged"):
            zork.set_state(bad)
    assert "score is 77" in zork.step("score")[0]


def test_a_state_keeps_its_ending(zork):
    alive = zork.get_state()
    play(zork, ["quit", "yes"])
    ended = zork.get_state()
    zork.set_state(alive)
    assert not zork.game_over() and zork.get_valid_actions()
    zork.set_state(ended)
    assert zork.game_over() and not zork.victory() and zork.step("look")[2]
    assert zork.get_valid_actions() == [] and zork._filter_candidate_actions(["north"]) == {}


@pytest.mark.parametrize("typed", ["north\n", "north\r\n", "\nnorth", "north\nsouth", "go\tnorth"])
def test_line_ends_in_a_command_are_harmless(zork, typed):
    other = zork.copy()
    assert play(zork, [typed, "east"]) == play(other, ["north", "east"])


def test_no_odd_command_raises_hangs_or_touches_a_file(zork, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    opening = zork.reset()
    odd = ["", "café", "\\help", "\\R", "\0", "\ud800", "save", "restore", "script", "unscript"]
    assert {result[1:3] for result in play(zork, odd)} == {(0, False)}
    for long in ("open mailbox" + " " * 150, "close mailbox" + " " * 10**5):
        with pytest.warns(jericho.TruncatedInputActionWarning):
            zork.step(long)
        assert zork._world_changed()
    with pytest.raises(UserError, match="A command is a string"):
        zork.step(None)
    assert play(zork, ["north", "restart", "yes"])[-1] == (opening[0], 0, False, opening[1])
    assert not list(tmp_path.iterdir())
    assert capfd.readouterr() == ("", "")


def test_the_commands_that_hang_or_halt_jericho_only_end_the_game(cases, capfd):
    for record in map(json.loads, (cases / "emulator_faults.jsonl").read_text().splitlines()):
        env, command = FrotzEnv(record["game"]), record["command"]
        play(env, record["path"])
        state, valid = env.get_state(), env.get_valid_actions()
        found = env._filter_candidate_actions([command, *valid], use_ctypes=True).values()
        assert found and command not in [action for group in found for action in group]
        assert env.step(command)[:3] == env.step("look")[:3] == (HALTED, 0, True)
        assert env._emulator_halted() and env.game_over()
        env.set_state(state)
        assert not env._emulator_halted() and env.step("inventory")[0] != HALTED
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("version", range(1, 9))
def test_a_story_of_any_version_plays_as_in_jericho_but_cannot_hang(tmp_path, monkeypatch, version):
    path = tmp_path / f"count.z{version}"
    path.write_bytes(counting_story(version))
    with pytest.warns(jericho.UnsupportedGameWarning, match="not fully supported"):
        env = FrotzEnv(path)
    stock = jericho.FrotzEnv(str(path))
    assert env.reset() == stock.reset()
    assert play(env, "ab") == play(stock, "ab")
    twin, state = by_pickle(env), env.get_state()
    expected = play(stock, "cd")
    assert play(env, "cd") == play(twin, "cd") == expected and "4/4" in expected[1][0]
    with monkeypatch.context() as patch:
        patch.setattr(stock_engine, "HANG_SECONDS", 0.05)
        assert env.step("e")[:3] == (HALTED, 0, True)
    env.set_state(state)
    with pytest.warns(jericho.TruncatedInputActionWarning, match="truncated to 'c{39,40}'"):
        assert play(env, ["c" * 1000, "d"]) == expected


def test_a_story_without_bindings_answers_as_in_jericho(tmp_path):
    path = tmp_path / "zork1.z5"
    path.write_bytes(STORY[:0x1C] + b"\1\1" + STORY[0x1E:])  # With a wrong checksum.

    def answers(env):
        with pytest.warns(jericho.UnsupportedGameWarning) as caught:
            lists = env.get_valid_actions(), env.get_walkthrough()
        facts = env.is_fully_supported, env.bindings, env.act_gen, env._seed, env.get_max_score()
        words = [word.word for word in env.get_dictionary()]
        world = env.get_world_state_hash(), env.get_player_object()
        return len(caught), lists, facts, words, world, env.reset(), play(env, ["n", "w", "x me"])

    assert answers(FrotzEnv(path)) == answers(jericho.FrotzEnv(str(path)))


def test_a_textworld_storys_score_belongs_to_its_state(tmp_path):
    """Jericho reads it from the last status line, for a file whose name begins with `tw-`."""
    (path := tmp_path / "tw-count.z8").write_bytes(counting_story(8))
    env, stock = FrotzEnv(path), jericho.FrotzEnv(str(path))
    assert env.is_fully_supported and env.get_max_score() == stock.get_max_score()
    assert (env.reset(), play(env, "a")) == (stock.reset(), play(stock, "a"))
    state, twin = env.get_state(), env.copy()
    assert play(env, "bc") == play(stock, "bc")
    assert twin.step("b")[1:] == (1, False, {"moves": 2, "score": 2})
    env.set_state(state)
    assert (env.get_score(), env.get_moves(), env.frotz_lib.get_score()) == (1, 1, 1)
    assert env.reset()[1] == {"moves": 7, "score": 0}


def test_a_story_with_a_profile_has_a_score_objects_and_actions():
    env, gym_env = FrotzEnv(catalog.BUNDLED / "tidemill.z5"), TextGameEnv()
    gym_env.reset()
    hashes = [env.get_world_state_hash()]
    for command in ["north", "west", "look", "turn wheel"]:
        obs, reward, done, _, info = gym_env.step(command)
        text, *rest = env.step(command)
        assert (text.strip(), *rest[:2]) == (obs["feedback"], reward, done)
        assert env.get_valid_actions() == info["valid_actions"]
        assert env.get_player_location().name == info["room"]
        hashes.append(env.get_world_state_hash())
    assert [*map(hashes.index, hashes)] == [0, 1, 2, 2, 4]
    assert (env.get_score(), env.get_max_score(), env.get_inventory()) == (5, 50, [])
    assert env.get_world_objects()[env.player_obj_num] == env.get_player_object()
    assert "turn wheel" in env.act_gen.generate_actions(["wheel"])


@pytest.mark.parametrize("game", ["zork1", "trinity", "detective"])
def test_our_reading_of_objects_is_jerichos(suite, game):
    story = catalog.find_game(game)
    stock = jericho.FrotzEnv(str(story.path))
    ram, things = stock._get_ram().tobytes(), [o for o in stock.get_world_objects() if o.num]
    assert len(things) > 90
    for theirs in things:
        ours = read_object(story.file, ram, theirs.num)
        assert str(ours).rpartition(" Parent")[2] == str(theirs).rpartition(" Parent")[2]
        # Jericho leaves out the words that a story stores as abbreviations.
        assert ours.name == theirs.name or len(ours.name) > len(theirs.name)


@pytest.mark.parametrize("wrap", [lambda data: blorb((b"ZCOD", data)), lambda data: data[:85_000]])
def test_a_wrapped_or_repadded_game_has_its_bindings(zork, suite, tmp_path, wrap):
    (tmp_path / "game.zblorb").write_bytes(wrap((suite / "zork1.z5").read_bytes()))
    env, commands = FrotzEnv(tmp_path / "game.zblorb"), zork.get_walkthrough()[:9]
    assert (env.bindings, str(env.get_dictionary())) == (zork.bindings, str(zork.get_dictionary()))
    assert play(env, commands) == play(zork, commands)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"Call me Ishmael. " * 100, "not a Z-machine story"),
        (b"\6" + bytes(5000), "not a Z-machine story"),
        (STORY[:20000], "is truncated"),
        (blorb((b"GLUL", b"Glul")), "Glulx"),
        (patched(int.from_bytes(STORY[6:8]), b"\x8c\xff\xff"), "before its first prompt"),
        (patched(int.from_bytes(STORY[6:8]), b"\xba"), "before its first prompt"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_file_that_would_end_or_hang_jerichos_process_is_refused(tmp_path, data, cause):
    (tmp_path / "bad.z5").write_bytes(data)
    with pytest.raises(UserError, match=rf"bad\.z5.*{cause}"):
        FrotzEnv(tmp_path / "bad.z5")


@pytest.mark.parametrize("home", ["loga_pl", "jericho"])
@pytest.mark.parametrize("script", ["tree_search", "drrn_loop"])
def test_an_example_runs_with_only_its_import_changed(suite, capsys, without_spacy, script, home):
    source = (ROOT / "examples" / f"{script}.py").read_text()
    assert source.count("loga_pl") == 1
    exec(source.replace("loga_pl", home), scope := {"__name__": __name__})
    assert scope["FrotzEnv"].__module__.startswith(home)
    scope |= {"DEPTH": 1, "ENVS": 1, "STEP_LIMIT": 2}
    scope["main"](str(suite / "zork1.z5"), *{"tree_search": (2, 1), "drrn_loop": (4,)}[script])
    assert capsys.readouterr().out.count(" 0 of 350\n") == 2


def test_the_docs_examples_run(suite, monkeypatch):
    from tests.test_docs import blocks

    monkeypatch.chdir(suite)
    examples = [block for block in blocks("README.md", "python") if "FrotzEnv" in block]
    for example in [examples[0], *blocks("docs/frotz-env.md", "python")]:
        exec(example, {})
