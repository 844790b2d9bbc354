"""The commands and examples in the docs, run as written but at small sizes."""

import re
import shlex
import shutil

import pytest

import loga_pl
from tests.programs import ROOT, SMALL, here, resume, small, summary


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.S)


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
    exec(blocks("README.md", "python")[0], {})
    assert "'open mailbox': " in capsys.readouterr().out


def test_the_plug_in_example_trains_resumes_and_loads(tmp_path, monkeypatch):
    (tmp_path / "my_parts.py").write_text(blocks("docs/extending.md", "python")[0])
    (tmp_path / "mine.yaml").write_text(blocks("docs/extending.md", "yaml")[0])
    monkeypatch.syspath_prepend(tmp_path)
    run, configs = tmp_path / "run", ["-c", tmp_path / "mine.yaml", "-c", "paper"]
    assert here(*small(run, 5, *configs, "--data.workers=1")) == 0
    assert here(*resume(run, 8)) == 0
    assert (summary(run)["agent"], summary(run)["updates"]) == ("trail", 8)
    agent = loga_pl.Agent(run / "best.ckpt")
    assert (type(agent.network).__name__, agent.state_hash.length) == ("Bilinear", 3)
    assert agent.act(*agent.make_env().reset()) == "north"


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda p: p.name
)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
