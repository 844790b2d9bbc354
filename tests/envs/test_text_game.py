"""`TextGameEnv` as its users meet it."""

import copy
import json
import pickle
import random
import shutil
import subprocess
import sys
import zlib

import gymnasium as gym
import jericho
import pytest
from gymnasium.utils.env_checker import check_env

import loga_pl.envs  # noqa: F401
from loga_pl import TextGameEnv
from loga_pl.errors import UserError
from loga_pl.games import saved
from loga_pl.hashing import stable_hash
from loga_pl.state import ObservationBuilder, StateHash, TrueRoomGraph

ID = "loga_pl/TextGame-v0"


def wander(envs, valid, steps, seed):
    """Steps each environment in turn at random; `valid` holds each one's valid actions."""
    chooser, results = random.Random(seed), []
    for step in range(steps):
        i = step % len(envs)
        results.append(result := envs[i].step(chooser.choice(valid[i])))
        valid[i] = (envs[i].reset()[1] if result[2] or result[3] else result[4])["valid_actions"]
    return results


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("game_seed", [None, "random"])
def test_it_passes_gymnasiums_checker(game_seed):
    check_env(gym.make(ID, game_seed=game_seed).unwrapped)


@pytest.mark.parametrize("mode", ["sync", "async"])
def test_it_works_in_vector_environments(mode):
    options = {"context": "spawn"} if mode == "async" else {}
    envs = gym.make_vec(ID, 2, vectorization_mode=mode, vector_kwargs=options)
    try:
        envs.reset(seed=0)
        envs.step(("north", "north"))
        obs, _, terminated, _, info = envs.step(("west", "down"))
        assert obs["look"][0].startswith("Wheel House")
        assert list(terminated) == [False, True]
        assert info["valid_actions"][0] == ["east", "turn wheel"]
        assert envs.step(("east", ""))[0]["look"][1].startswith("Quay")
    finally:
        envs.close()


def test_it_is_registered_and_runs_without_torch():
    code = (
        f"import sys, gymnasium; gymnasium.make('loga_pl.envs:{ID}').reset();"
        "assert not {'torch', 'spacy'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
    code = f"import gymnasium, loga_pl; gymnasium.spec('{ID}')"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_limit_truncates_and_the_end_terminates():
    env = TextGameEnv(step_limit=2)
    with pytest.raises(gym.error.ResetNeeded):
        env.step("north")
    env.reset()
    env.step("north")
    _, _, terminated, truncated, info = env.step("west")
    assert (terminated, truncated, info["valid_actions"]) == (False, True, ["east", "turn wheel"])
    with pytest.raises(gym.error.ResetNeeded):
        env.step("east")
    env.reset()
    env.step("north")
    assert env.step("down")[2:4] == (True, False)


@pytest.mark.parametrize("game", ["tidemill", "zork1", "detective"])
def test_odd_commands_are_played_or_refused_and_leave_no_trace(
    request, game, tmp_path, monkeypatch, capfd
):
    if game != "tidemill":
        request.getfixturevalue("suite")
    monkeypatch.chdir(tmp_path)
    env = TextGameEnv(game)
    start, _ = env.reset()
    for command in ["x" * 199, "a " * 90, "café", "look\nnorth", "\\R", "\0", None, 3]:
        with pytest.raises(UserError, match="command"):
            env.step(command)
    harmless = ["", " ", "look;look", "%s%n", "save", "restore", "script", "unscript", "undo"]
    for command in [*harmless, "recording on", "replay", "restart", "no", "quit", "no"]:
        obs, reward, terminated, truncated, _ = env.step(command)
        assert (reward, terminated, truncated) == (0, False, False), command
    assert obs["look"] == start["look"]
    for command in ["restart", "quit"]:
        env.step(command)
        assert env.step("yes")[1:4] == (0, True, False)
        assert env.reset()[0] == start
    assert not list(tmp_path.iterdir())
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    "settings",
    [
        {"game_seed": -1},
        {"game_seed": "rand"},
        {"game_seed": 2**31},
        {"step_limit": 0},
        {"action_set": "extend"},
        {"state_hash": TrueRoomGraph},
        {"render_mode": "human"},
    ],
)
def test_a_bad_setting_is_refused_by_name(settings):
    with pytest.raises(UserError, match=next(iter(settings))):
        TextGameEnv(**settings)


def test_game_seeds(suite):
    def episodes(game_seed, seed):
        env = TextGameEnv("zork1", game_seed=game_seed)
        texts = []
        for episode in range(2):
            env.reset(seed=None if episode else seed)
            texts.append([env.step(c)[0]["feedback"] for c in ["jump"] * 8 + ["hello"] * 8])
        return texts

    standard, drawn = episodes(None, 0), episodes("random", 0)
    assert standard[0] == standard[1] == episodes(12, 1)[0] != episodes(6, 0)[0]
    assert drawn[0] != drawn[1]
    assert drawn == episodes("random", 0) != episodes("random", 1)


def test_an_opening_with_another_seed_shows_nothing_of_earlier_play(suite):
    seeded, standard = TextGameEnv("enchanter", game_seed=5), TextGameEnv("enchanter")
    assert seeded.reset()[0]["feedback"] == standard.reset()[0]["feedback"]


def test_siblings_play_apart_and_share_the_finder(suite):
    env, alone = TextGameEnv("zork1"), TextGameEnv("zork1")
    other = env.sibling()
    env.reset(), other.reset(), alone.reset()
    for command in ["north", "east", "open window", "west", "take all", "west", "move rug"]:
        other.step("south")
        assert env.step(command) == alone.step(command)
    assert env.finder.stats()["calls"] == 2 * alone.finder.stats()["calls"]


@pytest.mark.parametrize("game", ["tidemill", "zork1"])
def test_a_fresh_process_continues_bit_for_bit(request, game, tmp_path):
    if game != "tidemill":
        request.getfixturevalue("suite")
    settings = {"game": game, "game_seed": "random", "step_limit": 30}
    env = TextGameEnv(**settings, state_hash=TrueRoomGraph())
    envs = [env, env.sibling()]
    valid = [each.reset(seed=i)[1]["valid_actions"] for i, each in enumerate(envs)]
    wander(envs, valid, 210, seed=0)
    state = (settings, env.finder.state_dict(), [each.state_dict() for each in envs], valid)
    code = """
import pickle, sys
from tests.envs.test_text_game import TextGameEnv, TrueRoomGraph, wander
settings, memory, episodes, valid = pickle.load(sys.stdin.buffer)
env = TextGameEnv(**settings, state_hash=TrueRoomGraph())
envs = [env, env.sibling()]
env.finder.load_state_dict(memory)
for each, episode in zip(envs, episodes):
    each.load_state_dict(episode)
results = wander(envs, valid, 200, seed=1)
pickle.dump((results, env.finder.state_dict(), env.state_dict()), sys.stdout.buffer)
"""
    output = subprocess.check_output(
        [sys.executable, "-c", code], input=pickle.dumps(state), cwd=request.config.rootpath
    )
    results = wander(envs, valid, 200, seed=1)
    assert pickle.loads(output) == (results, env.finder.state_dict(), env.state_dict())


def test_saved_state_of_the_wrong_kind_is_refused(monkeypatch):
    env = TextGameEnv()
    env.reset()
    with pytest.raises(UserError, match="damaged"):
        env.load_state_dict(env.state_dict()[:-9])
    with pytest.raises(UserError, match="this is a saved finder"):
        env.load_state_dict(env.finder.state_dict())
    with monkeypatch.context() as patch:
        patch.setattr(saved, "VERSION", saved.VERSION + 1)
        newer = env.state_dict()
    with pytest.raises(UserError, match="newer"):
        env.load_state_dict(newer)


class LastReply(StateHash):
    size = 1

    def update(self, view):
        return (stable_hash(view.feedback),)


def test_a_plugged_in_hash_is_used_and_checked():
    obs, info = TextGameEnv(state_hash=LastReply()).reset()
    assert info["state_hashes"] == (stable_hash(obs["feedback"]),)
    wrong = LastReply()
    wrong.size = 2
    with pytest.raises(UserError, match=r"LastReply\.update must return 2"):
        TextGameEnv(state_hash=wrong).reset()


class Steps(StateHash):
    """It has no `state_dict`, and gives another answer each time that it is asked."""

    size, count = 1, 0

    def update(self, view):
        self.count += 1
        return (self.count,)


class LastCommand(ObservationBuilder):
    names = ("command",)

    def update(self, view):
        return {"command": str(view.command)}


def by_pickle(thing):
    return pickle.loads(pickle.dumps(thing))


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, by_pickle])
def test_a_duplicate_goes_on_alike_and_apart(duplicate):
    def opened():
        env = TextGameEnv(game_seed="random", step_limit=9, state_hash=Steps())
        env.reset(seed=3)
        return env, env.step("north")[4]["valid_actions"]

    (env, valid), (untouched, _) = opened(), opened()
    twin, expected = duplicate(env), wander([untouched], [valid], 30, seed=0)
    assert (twin.finder is env.finder) == (duplicate is copy.copy)
    assert wander([twin], [valid], 30, seed=0) == expected
    assert wander([env], [valid], 30, seed=0) == expected
    assert env.state_dict() == twin.state_dict() == untouched.state_dict()
    assert duplicate(TextGameEnv()).reset() == TextGameEnv().reset()


def test_a_pickle_plays_on_in_a_fresh_process_without_the_storys_file(suite, request, tmp_path):
    env = TextGameEnv(shutil.copy(suite / "zork1.z5", tmp_path), game_seed="random")
    valid = [env.reset(seed=0)[1]["valid_actions"]]
    wander([env], valid, 40, seed=0)
    sent, expected = pickle.dumps((env, valid)), wander([env], valid, 80, seed=1)
    (tmp_path / "zork1.z5").unlink()
    code = """
import pickle, sys
from tests.envs.test_text_game import wander
env, valid = pickle.load(sys.stdin.buffer)
pickle.dump(wander([env], valid, 80, seed=1), sys.stdout.buffer)
"""
    command, root = [sys.executable, "-c", code], request.config.rootpath
    assert pickle.loads(subprocess.check_output(command, input=sent, cwd=root)) == expected


@pytest.mark.parametrize("plug_ins", [{}, {"state_hash": Steps(), "fields": LastCommand()}])
def test_a_loaded_episode_can_be_observed_without_changing_it(plug_ins):
    env, other = TextGameEnv(**plug_ins), TextGameEnv(**plug_ins)
    with pytest.raises(gym.error.ResetNeeded):
        env.observe()
    assert env.reset() == env.observe()
    for command in ["north", "west", "east", "down"]:
        obs, *_, info = env.step(command)
        other.load_state_dict(state := env.state_dict())
        assert other.observe() == other.observe() == (obs, info)
        assert other.state_dict() == state
    assert other.finder.stats()["calls"] == 0


def test_observing_finds_the_actions_that_a_skim_or_an_older_save_left_out():
    env, other = TextGameEnv(), TextGameEnv()
    env.reset(), other.reset()
    obs, *_, info = env.step("north")
    assert other.skim("north")[4]["valid_actions"] == []
    assert other.observe() == (obs, info)

    header, _, raw = zlib.decompress(env.state_dict()).partition(b"\n")
    fields = json.loads(header)
    with pytest.raises(UserError, match="damaged"):
        other.load_state_dict(saved.pack("episode", fields | {"shown": [[], {}, 5, False]}, raw))
    del fields["shown"]
    other.load_state_dict(saved.pack("episode", fields, raw))
    assert other.observe() == (obs, info)


def test_won_tells_a_win_from_a_death(suite):
    env = TextGameEnv("detective")
    assert env.reset()[1]["won"] is False
    walkthrough = jericho.FrotzEnv(str(env.story.path)).get_walkthrough()
    results = [env.skim(command) for command in walkthrough]
    assert [r[4]["won"] for r in results] == [r[2] for r in results] == [False] * 50 + [True]
    env = TextGameEnv()
    env.reset(), env.step("north")
    _, _, terminated, _, info = env.step("down")
    assert (terminated, info["won"]) == (True, False)


@pytest.mark.parametrize("typed", ["north\n", "north\r\n", " north \n\n", "\n\tnorth", "\n"])
def test_blanks_and_line_ends_around_a_command_are_harmless(typed):
    env, other = (TextGameEnv(fields=LastCommand()) for _ in range(2))
    env.reset(), other.reset()
    assert env.synonym(typed, ["north"]) == (typed.strip() or None)
    assert env.step(typed) == other.step(typed.strip())
    assert env.state_dict() == other.state_dict()


@pytest.mark.parametrize("game", ["balances", "enchanter", "hhgg", "murdac", "snacktime", "zork2"])
def test_games_of_each_kind_survive_random_play(suite, game, capfd):
    """The short form of `benchmarks.random_play`."""
    env = TextGameEnv(game)
    for obs, *_ in wander([env], [env.reset()[1]["valid_actions"]], 12, seed=0):
        assert obs in env.observation_space
    assert capfd.readouterr() == ("", "")


def test_with_an_invalid_limit_only_valid_steps_count_and_a_run_of_others_ends_it():
    env = TextGameEnv(step_limit=2, invalid_limit=3)
    for commands, end in (
        ("xyz xyz north xyz xyz south", "step_limit"),
        ("north x y z", "invalid"),
    ):
        env.reset()
        results = [env.step(command) for command in commands.split()]
        assert [truncated for *_, truncated, _ in results] == [*[False] * (len(results) - 1), True]
        assert (results[-1][4]["end"], results[-1][4]["steps"]) == (end, len(results))
    with pytest.raises(UserError, match="invalid_limit"):
        TextGameEnv(invalid_limit=0)


def test_an_invalid_step_spares_the_search_and_shows_what_a_search_would():
    quick, plain = (TextGameEnv(invalid_limit=n, state_hash=None) for n in (1000, None))
    chooser, infos = random.Random(0), [env.reset()[1] for env in (quick, plain)]
    for _ in range(80):
        command = chooser.choice([*infos[1]["valid_actions"], "xyzzy", "push sky", "wait"])
        quick.load_state_dict(quick.state_dict())
        results = [env.step(command) for env in (quick, plain)]
        assert results[0] == results[1]
        infos = (
            [env.reset()[1] for env in (quick, plain)] if results[0][2] else [r[4] for r in results]
        )
    assert quick.finder.stats()["calls"] < 0.7 * plain.finder.stats()["calls"]


def test_repeats_are_counted_into_the_last_hash_and_survive_a_copy_and_a_save():
    plain, env = TextGameEnv(), TextGameEnv(count_repeats=True)
    assert env.reset()[1]["state_hashes"] == plain.reset()[1]["state_hashes"]
    same = [plain.step("look")[-1]["state_hashes"] for _ in range(3)]
    counted = [env.step("look")[-1]["state_hashes"] for _ in range(3)]
    assert len(set(same)) == 1 and len(set(counted)) == 3 and counted[0] == same[0]
    assert {location for location, _ in counted} == {same[0][0]}
    twin, loaded = copy.copy(env), TextGameEnv(count_repeats=True)
    loaded.load_state_dict(env.state_dict())
    fourth = {each.step("look")[-1]["state_hashes"] for each in (env, twin, loaded)}
    assert len(fourth) == 1 and not fourth & set(counted)
    env.reset()
    assert env.step("look")[-1]["state_hashes"] == same[0]
