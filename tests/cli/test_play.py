import io
import re
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import pytest

import loga_pl
from loga_pl.analysis.location_map import location_map
from loga_pl.analysis.transcript import Turn
from loga_pl.cli.screen import Screen
from tests.programs import ROOT, here

AWKWARD = '<b>[red]"a\\n" &amp; \\N[/]:smile:</b>'


def test_watching_shows_each_actions_q_and_the_location(trained, capsys):
    assert here("play", "--ckpt_path", trained / "best.ckpt", "--greedy") == 0
    out = capsys.readouterr().out
    agent = loga_pl.Agent(trained / "best.ckpt")
    env = agent.make_env()
    env.reset()
    obs, *_, info = env.step("north")
    for action, q in agent.q_values(obs, info).items():
        assert f"{q:.2f} {action}" in out
    assert f"> {agent.act(obs, info, greedy=True)}\n" in out
    assert "Location: Quay (north: Landing)" in out and "Step 1, score 0 of 50" in out


def test_act_and_play_choose_as_the_checkpoint_validates(suite, capsys):
    def score(**how):
        env, over = agent.make_env(), False
        obs, info = env.reset()
        while not over:
            obs, _, *ends, info = env.step(agent.act(obs, info, **how))
            over = any(ends)
        return info["score"]

    agent = loga_pl.Agent(ROOT / "checkpoints/zork1.ckpt")
    assert score() == 102 > score(greedy=False)
    assert here("play", "--ckpt_path", ROOT / "checkpoints/zork1.ckpt") == 0
    assert "Score 102 of 350" in capsys.readouterr().out


def test_playing_by_hand_saves_a_transcript_and_a_map(tmp_path, monkeypatch, capsys):
    commands = ["1", "west", "x" * 500, "turn wheel", "east", "down"]
    monkeypatch.setattr("sys.stdin", io.StringIO("\n".join(commands)))
    assert here("play", "--transcript", tmp_path / "t.txt", "--map", tmp_path / "map.svg") == 0
    assert "Score 10 of 50 in 5 steps" in capsys.readouterr().out
    text = (tmp_path / "t.txt").read_text()
    assert re.findall(r"Action\d: (.*), Score (\d+)", text) == [
        *(("north", "0"), ("west", "0"), ("turn wheel", "5"), ("east", "5"), ("down", "10")),
    ]
    assert re.search(r"^Obs3: You lean .* Inv: You.* Desc: Wheel House .* shut", text, re.M)
    source = (tmp_path / "map.dot").read_text()
    assert all(part in source for part in ("Quay", "3: turn wheel +5", "5: down +5", "score 10"))
    assert (tmp_path / "map.svg").exists() == bool(shutil.which("dot"))


def awkward_turns():
    obs = dict.fromkeys(("feedback", "inventory", "look"), f"{AWKWARD}\x1b[2J")
    info = {"score": 0, "room": AWKWARD, "exits": (), "valid_actions": [AWKWARD], "map_hash": 0}
    places = [{"location_hash": 1}, {"location_hash": 2, "room": f"{AWKWARD} "}]
    return [Turn(AWKWARD, 0, obs, info | place) for place in places]


def test_game_text_stays_text_in_the_terminal(capsys):
    screen = Screen(10)
    screen.turn(0, awkward_turns()[0])
    screen.choice({AWKWARD: 1.0}, AWKWARD)
    out = capsys.readouterr().out
    assert out.count(AWKWARD) == 5 and "\x1b" not in out


@pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")
def test_game_text_stays_text_on_the_map():
    picture = ElementTree.fromstring(location_map(awkward_turns()).pipe(format="svg"))
    texts = [text.text.strip() for text in picture.iterfind(".//{*}text")]
    assert texts.count(AWKWARD) == 2 and f"1: {AWKWARD}" in texts


@pytest.mark.parametrize("command", ["", "sweep", "report", "play", "games"])
def test_help_for_the_light_commands_imports_nothing_heavy(command):
    program = [sys.executable, "-X", "importtime", "-m", "loga_pl", *command.split(), "--help"]
    done = subprocess.run(program, capture_output=True, text=True, check=True)
    assert done.stdout.startswith("usage: loga-pl")
    assert not re.search(r"\| +(torch|scipy|matplotlib|jericho)$", done.stderr, re.M)
