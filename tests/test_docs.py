"""The commands and examples in the docs, run as written but at small sizes."""

import csv
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch
import yaml

import loga_pl
from loga_pl.cli.fit import FitCLI
from loga_pl.config_files import flatten, read_yaml
from tests.programs import ROOT, SMALL, assert_same_run, here, resume, small, summary, weights


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.S)


@pytest.mark.slow
def test_the_readme_leads_from_a_first_run_to_a_report(suite, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "checkpoints", "checkpoints", ignore=shutil.ignore_patterns("*-seed*"))
    lines = "".join(blocks("README.md", "sh")).replace("make train", "loga-pl fit").splitlines()
    commands = [
        shlex.split(line, comments=True)[1:] for line in lines if line.startswith("loga-pl")
    ]
    assert {command[0] for command in commands} >= {"fit", "validate", "play", "sweep", "report"}
    for command in commands:
        if "--ckpt_path" in command:
            less = ["--trainer.max_steps=12"] if command[0] == "fit" else []
        else:
            less = [*SMALL, "--trainer.max_steps=8"] if command[0] in ("fit", "sweep") else []
        assert here(*command, *less) == 0, command
    assert "| zork1 | log |" in (tmp_path / "runs/report.md").read_text()

    capsys.readouterr()
    exec(blocks("README.md", "python")[0].replace("2000", "2"), {})
    assert "'open mailbox': " in capsys.readouterr().out


FILES = dict(
    re.findall(
        r"`([\w-]+\.(?:py|yaml))`:\n\n```\w+\n(.*?)```",
        (ROOT / "docs/extending.md").read_text(),
        re.S,
    )
)
AGENTS = [name for name in FILES if name.endswith(".yaml")]


@pytest.fixture
def examples(tmp_path, monkeypatch, in_tmp_path):
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))


def test_the_three_first_examples_are_short():
    for name in ("double_q.py", "first_look.py", "epsilon_greedy.py"):
        assert len(FILES[name].splitlines()) < 30


@pytest.mark.parametrize("config", AGENTS)
def test_a_plug_in_example_makes_a_difference_resumes_exactly_and_loads(examples, tmp_path, config):
    flags = ["-c", config, *["--model.sync_every=4"] * (config == "double-q.yaml")]
    if config != "cloning.yaml":
        flags += ["--model.network.size=16", "--model.learning_rate=0.01"]

    def fit(name, steps, *more):
        plain = [flag for flag in small(tmp_path / name, steps) if "--model." not in flag]
        assert here(*plain, *more) == 0
        return tmp_path / name

    straight, halves = fit("straight", 14, *flags), fit("halves", 6, *flags)
    assert here(*resume(halves, 14)) == 0
    assert_same_run(straight, halves)
    assert summary(halves)["agent"] == yaml.safe_load(FILES[config])["agent"]
    assert here("validate", "--ckpt_path", halves / "last.ckpt") == 0
    assert here("play", "--ckpt_path", halves / "last.ckpt") == 0
    agent = loga_pl.Agent(halves / "best.ckpt")
    assert agent.act(*agent.make_env().reset()) == "north"
    if config != "cloning.yaml":  # the shipped network reads no added field
        plain, key = weights(fit("log", 14, *flags[-2:])), "network.output.weight"
        same = key in weights(halves) and weights(halves)[key].equal(plain[key])
        assert same == (config == "recent.yaml")


@pytest.mark.slow
def test_the_examples_go_through_a_sweep_into_one_table(examples, tmp_path):
    agents = ["double-q.yaml", "first-look.yaml", "epsilon-greedy.yaml"]
    grid = ["sweep", "--agents", "log", *agents, "--out=runs", *SMALL, "--trainer.max_steps=10"]
    assert here(*grid) == 0
    assert here("report", "runs") == 0
    with (tmp_path / "runs/report.csv").open() as file:
        rows = {(row["experiment"], row["agent"]) for row in csv.DictReader(file)}
    assert rows == {("1", name.removesuffix(".yaml")) for name in ("log", *agents)}


@pytest.mark.slow
def test_the_python_pages_script_resumes_zork_bit_for_bit(suite, tmp_path):
    script, *others = blocks("docs/python.md", "python")
    assert len([line for line in script.splitlines() if line]) <= 10
    short = script.replace("2000", "12").replace("4000", "20")
    straight = short.replace('(12, None), (20, "zork.ckpt")', "(20, None)")
    for name, text in {"halves": short, "straight": straight}.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / "script.py").write_text(text)
        out = subprocess.check_output([sys.executable, "script.py"], cwd=tmp_path / name, text=True)
        assert "'val/score': " in out
    found = [torch.load(tmp_path / name / "zork.ckpt") for name in ("halves", "straight")]
    torch.testing.assert_close(*(each["state_dict"] for each in found), rtol=0, atol=0)
    assert found[0]["global_step"] == 20 and short != straight
    assert (
        "val/score" in (tmp_path / "halves/logs/lightning_logs/version_1/metrics.csv").read_text()
    )
    rest = "".join(others).replace("2000", "3")
    subprocess.run([sys.executable, "-c", rest], cwd=tmp_path, check=True)
    assert summary(tmp_path / "runs/mine")["finished"]


def test_every_recorded_config_still_builds_the_run_that_it_names(suite, in_tmp_path):
    def kind(config):  # seeds and games are plain numbers and names
        return str(flatten(config) | {"seed_everything": 0, "data.game": "", "init_from": None})

    files = sorted(ROOT.glob("results/**/config.yaml"))
    for file in {kind(read_yaml(file)): file for file in files}.values():
        stored = read_yaml(file) | {"init_from": None}  # a record holds no weights
        Path("config.yaml").write_text(yaml.safe_dump(stored))
        found = flatten(FitCLI(["-c", "config.yaml"], True).run_settings())
        assert {name: found[name] for name in flatten(stored)} == flatten(stored), file
    assert len(files) > 100


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda p: p.name
)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
