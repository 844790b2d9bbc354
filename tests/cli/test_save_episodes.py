"""Episodes as JSON Lines."""

import json
from statistics import fmean

import pytest
import pytorch_lightning as pl

import loga_pl
from tests.programs import TWO_RANKS, here, run, small_baseline, summary


def lines(file):
    return [json.loads(line) for line in file.read_text().splitlines()]


def test_each_line_is_what_the_agent_sees_and_does_in_the_game(trained, tmp_path):
    file = tmp_path / "episodes.jsonl"
    assert here("validate", "--ckpt_path", trained / "last.ckpt", "--save_episodes", file) == 0
    rows, agent = lines(file), loga_pl.Agent(trained / "last.ckpt")
    lengths = [row["step"] + 1 for row in rows if row["end"]]
    assert [(row["episode"], row["step"]) for row in rows] == [
        (episode, step) for episode in range(3) for step in range(lengths[episode])
    ]
    env = agent.make_env()
    for row in rows:
        if row["step"] == 0:
            obs, info = env.reset()
        assert obs.items() <= row.items() and row["valid_actions"] == [*info["valid_actions"]]
        assert row["q_values"] == pytest.approx([*agent.q_values(obs, info).values()], abs=1e-5)
        assert sum(row["probabilities"]) == pytest.approx(1)
        obs, reward, over, truncated, info = env.step(row["command"])
        after = (
            obs["feedback"],
            reward,
            info["score"],
            "game_over" * over or "step_limit" * truncated,
        )
        assert (row["reply"], row["reward"], row["score"], row["end"]) == after
    scores = [row["score"] for row in rows if row["end"]]
    assert fmean(scores) == pytest.approx(summary(trained)["validation_score"])
    # Readers such as Arrow's want one type in a column.
    assert len({tuple((name, type(value)) for name, value in row.items()) for row in rows}) == 1


def test_a_plain_trainer_writes_the_same_file(trained, tmp_path, in_tmp_path):
    checkpoint = trained / "last.ckpt"
    assert here("validate", "--ckpt_path", checkpoint, "--save_episodes", "cli.jsonl") == 0
    model, data = (
        each.load_from_checkpoint(checkpoint) for each in (loga_pl.LoGModule, loga_pl.GameData)
    )
    callbacks = [loga_pl.SaveEpisodes("mine.jsonl")]
    pl.Trainer(logger=False, accelerator="cpu", callbacks=callbacks).validate(model, data)
    assert lines(tmp_path / "mine.jsonl") == lines(tmp_path / "cli.jsonl")


@pytest.mark.slow
def test_two_ranks_write_every_episode_of_each_game(trained, tmp_path, suite):
    flags = ["validate", f"--ckpt_path={trained}/last.ckpt", "--data.game=[tidemill, zork3]"]
    assert here(*flags, "--save_episodes", tmp_path / "one.jsonl") == 0
    run(*flags, *TWO_RANKS, "--save_episodes", tmp_path / "two.jsonl")
    one, two = (
        [(row["game"], row["episode"], row["command"]) for row in lines(tmp_path / name)]
        for name in ("one.jsonl", "two.jsonl")
    )
    assert one == two and len({row[:2] for row in one}) == 6


def test_an_agent_with_no_q_values_has_its_own_fields(tmp_path):
    assert here(*small_baseline("kg-a2c", tmp_path, 1)) == 0
    file = tmp_path / "episodes.jsonl"
    assert here("validate", "--ckpt_path", tmp_path / "last.ckpt", "--save_episodes", file) == 0
    assert all("q_values" not in row and "graph" in row["fields"] for row in lines(file))


@pytest.mark.parametrize(("name", "why"), [("last.ckpt", "in .jsonl"), ("no/e.jsonl", "no folder")])
def test_a_file_that_is_not_for_episodes_is_left_alone(trained, refused, name, why):
    before = (trained / "last.ckpt").read_bytes()
    flags = ["--ckpt_path", trained / "last.ckpt", "--save_episodes", trained / name]
    assert why in refused("validate", *flags)
    assert (trained / "last.ckpt").read_bytes() == before
