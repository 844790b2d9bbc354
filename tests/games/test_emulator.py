"""Our instruction loop and our way of playing, held against stock Jericho."""

import json
import random

import jericho
import pytest

from loga_pl import TextGameEnv
from loga_pl.games import catalog
from loga_pl.games.emulator import Emulator
from loga_pl.state import WorldState


def memory(scene) -> bytes:
    return scene.state[-scene.emulator.story.file.memory_bytes :]


@pytest.mark.parametrize("game", catalog.suite())
def test_a_walkthrough_plays_as_in_jericho_and_trials_agree(suite, game):
    story = catalog.find_game(game)
    stock, emulator = jericho.FrotzEnv(str(story.path)), Emulator(story)
    scene = emulator.start(None)
    assert scene.text == stock.reset()[0]
    assert story.max_score == stock.get_max_score()
    for command in stock.get_walkthrough():
        trial = scene.after(command)
        # Other trials in between must leave no trace.
        scene.after("north"), scene.after("xyzzy plugh")
        scene = emulator.play(scene, command)
        text, _, done, info = stock.step(command)
        assert (trial.state, trial.text, trial.status) == (scene.state, scene.text, scene.status)
        assert (scene.score, scene.ended) == (info["score"], done)
        if done:
            break  # Jericho runs on past a story's `quit`.
        assert scene.text == text
        assert memory(scene) == stock._get_ram().tobytes()


@pytest.mark.parametrize("game", ["zork1", "zork3", "ludicorp", "inhumane", "trinity"])
def test_trials_of_random_commands_group_by_effect_as_in_jericho(suite, game):
    story, chooser = catalog.find_game(game), random.Random(0)
    stock, emulator = jericho.FrotzEnv(str(story.path)), Emulator(story)
    stock.reset()
    scene, groups = emulator.start(None), 0
    for command in stock.get_walkthrough()[:25]:
        words = [word for word in scene.after("look").text.lower().split() if word.isalpha()]
        words += scene.after("inventory").text.lower().split()[-1:] * 20
        commands = ["north", "south", "east", "west", "up", "down", "take all", "drop all"]
        for template in chooser.sample(stock.act_gen.templates, 80):
            first, second = chooser.choices(words, k=2)
            commands.append(template.replace("OBJ", first, 1).replace("OBJ", second))
        ours: dict[int, list[str]] = {}
        for each in commands:
            trial = scene.after(each)
            if trial.effect and "(Taken)" not in trial.text:
                ours.setdefault(trial.effect, []).append(each)
        theirs = stock._filter_candidate_actions(commands, use_ctypes=True)
        assert sorted(ours.values()) == sorted(theirs.values())
        groups += len(ours)
        scene = emulator.play(scene, command)
        stock.step(command)
    assert groups > 40


def test_recorded_faults_end_the_episode_and_nothing_else(cases, capfd):
    records = [json.loads(line) for line in (cases / "emulator_faults.jsonl").open()]
    assert records
    for record in records:
        env = TextGameEnv(record["game"])
        opening = env.reset()
        obs, info = opening
        for command in record["path"]:
            obs, *_, info = env.step(command)
        assert record["command"] not in info["valid_actions"]
        assert {way for way, _ in info["exits"]} & set(info["valid_actions"])
        faults = env.finder.stats()["faults"]

        after, reward, terminated, truncated, info = env.step(record["command"])
        assert (reward, terminated, truncated, info["emulator_fault"]) == (0, False, True, True)
        assert after["look"] == obs["look"]
        assert info["valid_actions"]
        assert env.finder.stats()["faults"] > faults
        assert env.reset() == opening
        assert not env.step("look")[4]["emulator_fault"]
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("game", ["zork1", "detective", "inhumane"])
def test_world_state_separates_states_as_jerichos_hash_does(suite, game):
    env, chooser = TextGameEnv(game, state_hash=WorldState(), step_limit=15), random.Random(0)
    stock = jericho.FrotzEnv(str(env.story.path))
    pairs, over = [], True
    for _ in range(150):
        if over:
            (_, info), _ = env.reset(), stock.reset()
        command = chooser.choice([*info["valid_actions"], "wait", "look"])
        _, _, terminated, truncated, info = env.step(command)
        stock.step(command)
        pairs.append((info["state_hashes"], stock.get_world_state_hash()))
        over = terminated or truncated
    ours, theirs = map(set, zip(*pairs, strict=True))
    assert 10 < len(ours) == len(theirs) == len(set(pairs)) < len(pairs)
