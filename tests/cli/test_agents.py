"""Each of the paper's agents runs, and sees what the paper says it sees."""

import pytest

import loga_pl
from loga_pl.config_files import shipped
from loga_pl.errors import UserError
from tests.programs import curves, here, resume, small, summary

TEXT, HASHES = {"feedback", "inventory", "look"}, {"hash"}
# What Q depends on, whether it learns inverse dynamics, and which hashes the environment gives.
AGENTS = {
    "log": (TEXT | HASHES, True, ["location_hash", "map_hash"]),
    "drrn": (TEXT, False, []),
    "obs-hash": (TEXT, False, []),
    "inv-dy": (TEXT, True, []),
    "gt-state": (TEXT | HASHES, True, ["hidden"]),
    "gt-room": (TEXT | HASHES, True, ["hidden", "hidden"]),
    "log-no-text": (HASHES, False, ["location_hash", "map_hash"]),
    "gt-state-no-text": (HASHES, False, ["hidden"]),
    "log-joint": (TEXT | HASHES, True, ["joint"]),
    "log-joint-no-text": (HASHES, False, ["joint"]),
    "log-no-att": (TEXT | HASHES, True, ["location_hash", "map_hash"]),
    "log-no-invdy": (TEXT | HASHES, False, ["location_hash", "map_hash"]),
    "log-no-cur-room": (TEXT | HASHES, True, ["map_hash"]),
    "log-no-last-look": (TEXT | HASHES, True, ["location_hash"]),
}


def test_these_are_all_the_shipped_agents():
    assert {*AGENTS, "mprc-dqn", "kg-a2c"} == set(shipped("agents"))


@pytest.mark.parametrize("name", AGENTS)
def test_it_trains_resumes_validates_and_sees_only_its_inputs(name, tmp_path, capsys):
    assert here(*small(tmp_path, 3, "--config", name)) == 0
    assert here(*resume(tmp_path, 6)) == 0
    assert (summary(tmp_path)["agent"], summary(tmp_path)["updates"]) == (name, 6)
    assert here("validate", "--ckpt_path", tmp_path / "best.ckpt") == 0
    assert "val/score" in capsys.readouterr().out

    inputs, inverse_dynamics, hashes = AGENTS[name]
    agent = loga_pl.Agent(tmp_path / "last.ckpt")
    assert ("loss/inverse_dynamics" in curves(tmp_path)) == inverse_dynamics
    assert summary(tmp_path)["oracle"] == ("hidden" in hashes)
    env = agent.make_env()
    env.reset()
    obs, *_, info = env.step("north")
    names = {info[key]: key for key in ("location_hash", "map_hash")}
    assert [
        names.get(value, "joint" if "joint" in name else "hidden") for value in info["state_hashes"]
    ] == hashes

    q = agent.q_values(obs, info)
    assert len(set(q.values())) == len(info["valid_actions"]) > 1
    seen = {key for key in TEXT if agent.q_values(obs | {key: f"{obs[key]} Odd."}, info) != q}
    others = tuple(value + 1 for value in info["state_hashes"]) or (1, 2)
    if agent.q_values(obs, info | {"state_hashes": others}) != q:
        seen |= HASHES
    assert seen == inputs


def test_an_agent_refuses_an_environment_with_other_hashes(tmp_path):
    assert here(*small(tmp_path, 1, "--config=gt-room")) == 0
    with pytest.raises(UserError, match="make_env"):
        loga_pl.Agent(tmp_path / "best.ckpt").act(*loga_pl.TextGameEnv("tidemill").reset())
