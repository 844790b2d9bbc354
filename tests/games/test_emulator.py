"""Our instruction loop and our way of playing, held against stock Jericho."""

import json
import random

import jericho
import pytest

from loga_pl import TextGameEnv
from loga_pl.errors import UserError
from loga_pl.games import catalog
from loga_pl.games.emulator import Emulator
from loga_pl.state import WorldState
from tests.games.marks import slow_but


def memory(scene) -> bytes:
    return scene.state[-scene.emulator.story.file.memory_bytes :]


# One of each Z-machine version that the suite has, from both Infocom and Inform.
@pytest.mark.parametrize(
    "game", slow_but(catalog.suite(), "zork1", "trinity", "pentari", "enter", "lostpig")
)
def test_a_walkthrough_plays_as_in_jericho_and_trials_agree(suite, game):
    story = catalog.find_game(game)
    stock, emulator = jericho.FrotzEnv(str(story.path)), Emulator(story)
    scene = emulator.start(None)
    opening = stock.reset()[0]
    assert opening == scene.text if emulator.facts.as_published else opening in scene.text
    assert story.max_score == stock.get_max_score() or game == "afflicted"
    for command in stock.get_walkthrough():
        trial = emulator.attempt(scene, command)
        # Other trials in between must leave no trace.
        scene.after("north"), scene.after("xyzzy plugh")
        before, scene = scene, emulator.play(scene, command)
        text, _, done, info = stock.step(command)
        assert (trial.state, trial.text, trial.status) == (scene.state, scene.text, scene.status)
        restored = emulator.restore(scene.state, scene.text, scene.status)
        assert (restored.state, restored.score) == (scene.state, scene.score)
        assert scene.ended == done
        # Jericho's score lags at a question, and in murdac is some other number.
        assert scene.score == info["score"] or scene.asking or game == "murdac"
        if done:
            break  # Jericho runs on past a story's `quit`.
        # Jericho cuts some replies short, and starts others with the last word of a question.
        assert (text.partition("\n")[2].strip() if before.asking else text) in scene.text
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


@pytest.mark.parametrize("game", slow_but(["zork1", "detective", "inhumane"], "zork1"))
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


@pytest.mark.parametrize("command", ["OPEN MAILBOX", "  Open  mailbox ", "open mailbox?"])
def test_a_synonym_is_found_however_the_command_is_typed(suite, command):
    env = TextGameEnv("zork1")
    valid = env.reset()[1]["valid_actions"]
    assert env.synonym(command, valid) == "open mailbox"
    assert env.synonym("open mailbox", ["north", command]) == command
    assert "leaflet" in env.step(command)[0]["feedback"]


@pytest.mark.parametrize(
    "command",
    ["north\0south", "north\nsouth", "caf\xe9", "\\help", "n" * 150, "n" * 10**6, None, ["north"]],
    ids=lambda command: ascii(command)[:16],
)
def test_synonym_refuses_what_step_refuses(command):
    env = TextGameEnv()
    env.reset()
    with pytest.raises(UserError) as by_step:
        env.step(command)
    with pytest.raises(UserError) as by_synonym:
        env.synonym(command, ["north"])
    assert str(by_synonym.value) == str(by_step.value)
