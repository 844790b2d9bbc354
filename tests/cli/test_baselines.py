"""MPRC-DQN and KG-A2C have all that the other agents have."""

import csv
import subprocess
from statistics import fmean

import pytest
import pytorch_lightning as pl
import yaml

import loga_pl
from loga_pl.errors import UserError
from tests.cli.test_ddp import WITH_TESTS, torchrun
from tests.programs import (
    TWO_RANKS,
    assert_same_run,
    episodes,
    here,
    resume,
    small_baseline,
    summary,
)

BOTH = ["mprc-dqn", "kg-a2c"]
SHOWN = {"mprc-dqn": "Retrieved newer: ", "kg-a2c": "you -> "}


@pytest.fixture(scope="module", params=BOTH)
def run(request, tmp_path_factory):
    """With dropout, where the agent has any."""
    agent, folder = request.param, tmp_path_factory.mktemp("baseline")
    assert here(*small_baseline(agent, folder, 14, "--config=paper")) == 0
    return agent, folder


def test_it_resumes_exactly_with_another_process_playing(run, tmp_path):
    agent, straight = run
    assert here(*small_baseline(agent, tmp_path, 7, "--config=paper", "--data.workers=1")) == 0
    assert here(*resume(tmp_path, 14)) == 0
    assert_same_run(straight, tmp_path)
    assert summary(tmp_path)["validation_score"] == summary(straight)["validation_score"]
    assert here(*resume(tmp_path, 16, "--data.num_envs=6")) == 0


def test_validate_and_play(run, capsys):
    agent, folder = run
    assert here("validate", "--ckpt_path", folder / "last.ckpt") == 0
    assert f"val/score      {summary(folder)['validation_score']:g}\n" in capsys.readouterr().out
    assert here("play", "--ckpt_path", folder / "last.ckpt") == 0
    out = capsys.readouterr().out
    assert SHOWN[agent] in " ".join(out.split()) and "Vocabulary" not in out
    assert not summary(folder)["oracle"]


def test_an_agent_may_be_asked_twice_and_kg_a2c_must_see_every_step(run):
    name, folder = run
    agent = loga_pl.Agent(folder / "last.ckpt")
    env = agent.make_env()
    agent.act(*env.reset())
    obs, *_, info = env.step("north")
    policy = agent.policy(obs, info)
    assert agent.policy(obs, info) == policy and 0 < sum(policy.values()) < 1.0001
    if name == "kg-a2c":
        assert agent.policy(obs, info | {"steps": 0}) != policy  # as if it remembered nothing
        with pytest.raises(UserError, match="has not seen step 2"):
            agent.act(obs, info | {"steps": 3})


def test_kg_a2c_counts_every_step_in_its_budget_and_valid_ones_in_an_episode(tmp_path):
    assert here(*small_baseline("kg-a2c", tmp_path, 20, "--data.invalid_limit=5")) == 0
    record, rows = summary(tmp_path), episodes(tmp_path)
    assert record["env_steps"] == record["protocol"]["env_steps"] == 20 * 4 * 3
    assert record["protocol"]["invalid_limit"] == 5
    assert min(int(row["steps"]) for row in rows if row["end"] == "invalid") == 5


@pytest.mark.parametrize("agent", BOTH)
@pytest.mark.parametrize("recipes", [[], ["default"], ["paper"], ["paper", "AGENT"]])
def test_a_recipes_name_means_the_agents_own_wherever_it_stands(agent, recipes):
    names = (
        [agent if n == "AGENT" else n for n in recipes] if "AGENT" in recipes else [agent, *recipes]
    )
    model, data = loga_pl.from_config(*names)
    trainer = pl.Trainer(max_steps=0, logger=False, enable_checkpointing=False)
    trainer.fit(model, data)
    paper = "paper" in recipes
    assert data.run.settings["agent"] == agent
    assert data.run.settings["recipe"] == ("paper" if paper else "default")
    assert (model.network.size == {"mprc-dqn": 64, "kg-a2c": 100}[agent]) == paper


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("-c kg-a2c -c frontier", "frontier makes no sense for kg-a2c"),
        ("-c frontier -c mprc-dqn", "frontier makes no sense for mprc-dqn"),
        ("-c log -c mprc-dqn", "log and mprc-dqn are different agents"),
        ("-c kg-a2c --data.batch_size 8", "data.batch_size makes no sense"),
        ("-c kg-a2c --data.replay.n_step 5", "data.replay makes no sense"),
        ("-c kg-a2c --data.explorer loga_pl.exploration.RareTemplates", "data.explorer makes no"),
        ("-c kg-a2c --data.rollout_steps null", "KGA2C learns from rollouts"),
        ("-c kg-a2c --data.fields null", "data.fields has none"),
        ("-c kg-a2c --data.state_hash loga_pl.state.LocationGraph", "reads no hash"),
        ("-c mprc-dqn --data.state_hash loga_pl.state.LocationGraph", "reads no hash"),
        ("--data.rollout_steps 8", "LoGModule learns from a replay"),
        ("-c frontier --data.invalid_limit 3", "has no invalid_limit"),
    ],
)
def test_a_combination_that_makes_no_sense_is_refused_by_name(refused, flags, words):
    assert words in refused("fit", *flags.split())


@pytest.mark.slow
def test_a_sweep_gives_each_its_own_recipe_and_repeats_from_its_config(tmp_path):
    flags = ["--config=paper", "--trainer.max_steps=8", "--data.step_limit=2", "--jobs=1"]
    for agent in BOTH:  # the second joins the first's folder
        assert here("sweep", "--agents", agent, "--out", tmp_path / "runs", *flags) == 0
    for agent, games in zip(BOTH, (1, 16), strict=True):
        folder = tmp_path / f"runs/tidemill-{agent}-seed0"
        assert (summary(folder)["agent"], summary(folder)["recipe"]) == (agent, "paper")
        assert yaml.safe_load((folder / "config.yaml").read_text())["data"]["num_envs"] == games
        again = ["--config", folder / "config.yaml", "--trainer.default_root_dir", tmp_path / agent]
        assert here("fit", *again) == 0
        assert_same_run(folder, tmp_path / agent)
    assert here("report", tmp_path / "runs") == 0


@pytest.mark.slow
def test_two_ranks_keep_equal_weights_and_resume_exactly(tmp_path):
    flags = [*TWO_RANKS, "--trainer.callbacks+=tests.cli.test_ddp.CompareRanks"]
    fits = []
    for agent in BOTH:
        straight, halves = tmp_path / f"{agent}-straight", tmp_path / f"{agent}-halves"
        fits += [
            small_baseline(agent, straight, 12, *flags),
            small_baseline(agent, halves, 5, *flags),
        ]
        fits.append(resume(halves, 12))
    script = tmp_path / "fits.py"
    script.write_text(f"from loga_pl.cli.main import main\nassert not any(map(main, {fits!r}))")
    out = subprocess.check_output([*torchrun(nodes=1), script], text=True, **WITH_TESTS)
    assert out.count("1 set of weights on 2 ranks") == 2 * len(fits)
    for agent in BOTH:
        assert_same_run(tmp_path / f"{agent}-straight", tmp_path / f"{agent}-halves")


@pytest.mark.slow
@pytest.mark.parametrize(("agent", "updates", "score"), [("mprc-dqn", 400, 25), ("kg-a2c", 120, 6)])
def test_it_learns_the_bundled_game(tmp_path, agent, updates, score):
    flags = [f"--config={agent}", f"--trainer.max_steps={updates}", "--data.step_limit=20"]
    flags += ["--data.workers=0", "--data.threads=1", "--trainer.accelerator=cpu"]
    flags += ["--data.explorer.decay=500"] * (agent == "mprc-dqn")
    assert here("fit", *flags, f"--trainer.default_root_dir={tmp_path}") == 0
    first = fmean(int(row["score"]) for row in episodes(tmp_path)[:50])
    curve = csv.DictReader((tmp_path / "curve.csv").read_text().splitlines())
    assert max(float(row["final_score"]) for row in curve) >= score > 2 * first
