"""The `frontier` recipe through the command line."""

import json

import pytest

from loga_pl.checkpoint import read_checkpoint, unpack
from tests.programs import (
    TWO_RANKS,
    assert_same_run,
    curves,
    episodes,
    here,
    resume,
    run,
    small,
    stop_at,
    summary,
)

# A return can cost more than an update grants, and update 13 lies between two switches.
FRONTIER = [
    *("--config=frontier", "--data.step_limit=12", "--data.frontier.pace=3"),
    *("--data.frontier.patience=3", "--data.frontier.lesson_every=5"),
]


def explorers(folder):
    ranks = read_checkpoint(folder / "last.ckpt")["GameData"]["ranks"]
    return [json.loads(unpack(rank["shares"][0]["explorer"])["json"]) for rank in ranks]


def test_the_network_alone_wins_the_bundled_game(tmp_path):
    flags = ["--model.network.size=32", "--data.threads=1", "--data.workers=0", "-c", "frontier"]
    flags += ["--data.frontier.pace=4", "--data.frontier.lesson_every=60"]
    assert (
        here("fit", *flags, "--trainer.max_steps=120", "--trainer.default_root_dir", tmp_path) == 0
    )
    assert summary(tmp_path)["validation_score"] == 50
    assert "loss/imitation" in curves(tmp_path)


def test_returning_costs_game_steps_and_counts_against_the_episode_limit(tmp_path):
    assert (
        here(
            *small(
                tmp_path, 60, *FRONTIER, "--data.step_limit=6", "--data.frontier.closing_episodes=0"
            )
        )
        == 0
    )
    record, rows, (state,) = summary(tmp_path), episodes(tmp_path), explorers(tmp_path)
    assert record["env_steps"] + state["credit"] == record["protocol"]["env_steps"] == 60 * 4 * 3
    assert 3 * 6 <= state["credit"] < 3 * 6 + 4 * 6  # three episodes are held back for the end
    played = [int(row["steps"]) for row in rows]
    assert max(played) == 6 and 0 <= record["env_steps"] - sum(played) < 4 * 6
    assert {row["end"] for row in rows} >= {"restart", "step_limit"}
    assert 0 < sum(count for _, count in state["graph"]["tries"]) < 0.9 * record["env_steps"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("game", "flag"), [("detective", "--data.workers=2"), ("zork1", "--data.game_seed=random")]
)
def test_resuming_is_bit_exact(suite, tmp_path, game, flag):
    flags = [*FRONTIER, f"--data.game={game}", flag]
    assert here(*small(tmp_path / "straight", 40, *flags)) == 0
    assert here(*small(tmp_path / "parts", 40, *flags, stop_at(13, 17))) == 0
    assert here(*resume(tmp_path / "parts", 40, "--save_every=0")) == 0
    assert summary(tmp_path / "parts")["updates"] == 17
    run(*resume(tmp_path / "parts", 40, "--save_every=99"))  # strings hash otherwise there
    assert_same_run(tmp_path / "straight", tmp_path / "parts")
    assert explorers(tmp_path / "straight") == explorers(tmp_path / "parts")
    assert explorers(tmp_path / "parts")[0]["demonstrations"]["examples"]


@pytest.mark.slow
def test_two_ranks_share_one_demonstration_and_resume_exactly(tmp_path):
    straight, halves = tmp_path / "straight", tmp_path / "halves"
    run(*small(straight, 40, *FRONTIER, *TWO_RANKS))
    run(*small(halves, 40, *FRONTIER, *TWO_RANKS, stop_at(23)))
    run(*resume(halves, 40))
    assert_same_run(straight, halves)
    one, other = explorers(halves)
    assert one["demonstrations"]["examples"] == other["demonstrations"]["examples"] != []
    assert one["graph"] != other["graph"]

    fewer = ["--trainer.devices=1", "--trainer.strategy=auto", "--data.num_envs=2"]
    assert here(*resume(halves, 42, *fewer)) == 0
    (merged,) = explorers(halves)
    sights = [{line for line, _ in state["graph"]["sights"]} for state in (one, other, merged)]
    assert sights[0] | sights[1] <= sights[2]


@pytest.mark.parametrize("agent", ["drrn", "gt-state-no-text"])
def test_it_goes_with_other_agents_in_either_order(tmp_path, agent):
    assert here(*small(tmp_path / "one", 20, "-c", agent, *FRONTIER)) == 0
    assert here(*small(tmp_path / "other", 20, *FRONTIER, "-c", agent)) == 0
    assert_same_run(tmp_path / "one", tmp_path / "other")


def test_a_resume_cannot_switch_it_on_or_off(trained, tmp_path, refused):
    assert "data.frontier" in refused(*resume(trained, 20, "--data.frontier.pace=2"))
    assert here(*small(tmp_path / "on", 2, *FRONTIER)) == 0
    assert "data.frontier" in refused(*resume(tmp_path / "on", 4, "--data.frontier=null"))


def test_another_recipe_on_top_switches_it_off(tmp_path):
    assert here(*small(tmp_path / "over", 10, "-c", "frontier", "-c", "default")) == 0
    assert here(*small(tmp_path / "plain", 10)) == 0
    assert_same_run(tmp_path / "over", tmp_path / "plain")


def test_a_bad_setting_is_named(tmp_path, refused):
    assert "data.frontier.pace" in refused(*small(tmp_path, 2, *FRONTIER, "--data.frontier.pace=0"))


def test_a_resume_that_begins_by_waiting_keeps_the_runs_figures(tmp_path):
    flags = ["--data.frontier.pace=1", "--trainer.log_every_n_steps=1"]
    assert here(*small(tmp_path, 99, *FRONTIER, *flags, stop_at(*range(30, 60)))) == 0
    for _ in range(31, 60):
        (state,) = explorers(tmp_path)
        waits = sum(state["costs"]) > state["credit"] + 4
        assert here(*resume(tmp_path, 99)) == 0
        if waits:
            break
    update = summary(tmp_path)["updates"]
    assert waits and summary(tmp_path)["protocol"]["env_steps"] == 4 * 99
    assert here(*resume(tmp_path, update + 1, "--data.num_envs=1")) == 0
    assert summary(tmp_path)["protocol"]["env_steps"] == 4 * update + 1


def test_a_run_that_diverges_says_so(tmp_path, refused):
    assert "no longer finite" in refused(
        *small(tmp_path, 20, *FRONTIER, "--model.learning_rate=1e30")
    )
