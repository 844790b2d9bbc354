"""Make up the records of runs, report on them as a user would, and read what comes out."""

import csv
import json
import re

import yaml

from loga_pl.cli.main import main

MAXIMA = {"zork1": 350, "zork3": 7, "detective": 360}
FRONTIER = {"data": {"frontier": {"pace": 16}}}


def _merged(base, changes):
    nested = {
        k for k, v in changes.items() if isinstance(v, dict) and isinstance(base.get(k), dict)
    }
    return base | changes | {key: _merged(base[key], changes[key]) for key in nested}


def record(root, score, game="zork1", agent="log", seed=0, name=None, config=None, **changes):
    """A run whose Avg is `score`, whose Max is twice that, and whose Validation is one more."""
    folder = root / (name or f"{game}-{agent}-{seed}")
    folder.mkdir(parents=True)
    protocol = {"env_steps": 800, "step_limit": 100, "game_seed": None, "action_set": "default"}
    protocol |= {"validation_episodes": 10, "validation_greedy": False}
    summary = {"format": 1, "game": game, "agent": agent, "recipe": "default", "seed": seed}
    summary |= {"final_score": score, "max_score": 2 * score, "validation_score": score + 1}
    summary |= {"finished": True, "game_max_score": MAXIMA.get(game, 70), "episodes": 500}
    summary |= {"env_steps": 800, "seconds": 60, "protocol": protocol, "changes": []}
    summary |= {"hardware": {"accelerator": "cpu", "devices": 1}, "versions": {"loga-pl": "0.1.0"}}
    summary = _merged(summary, changes)
    (folder / "summary.json").write_text(json.dumps(summary))
    settings = {"model": {"discount": 0.9, "network": {"size": 8}}, "data": {"workers": seed}}
    (folder / "config.yaml").write_text(yaml.safe_dump(_merged(settings, config or {})))
    steps = summary["env_steps"]
    (folder / "curve.csv").write_text(
        "updates,env_steps,seconds,final_score,max_score\n"
        f"1,{steps // 2},30,0,0\n2,{steps},60,{score},{2 * score}\n"
    )
    return folder


def seeds(root, scores, **options):
    for seed, score in enumerate(scores):
        record(root, score, seed=seed, **options)


class Written:
    def __init__(self, root):
        self.text, self.latex = ((root / f"report.{kind}").read_text() for kind in ("md", "tex"))
        with (root / "report.csv").open() as file:
            self.rows = {(r["experiment"], r["game"], r["agent"]): r for r in csv.DictReader(file)}

    def means(self, game="zork1", agent="log"):
        """Each experiment's Avg."""
        rows = (row for key, row in self.rows.items() if key[1:] == (game, agent))
        return [float(row["avg"]) for row in rows if row["avg"]]

    def tables(self, title=""):
        """Each table with this in its title, as a list of rows by column."""
        found = []
        for name, body in re.findall(r"### (.*)\n\n((?:\|.*\n)+)", self.text):
            header, _, *rows = (line[2:-2].split(" | ") for line in body.splitlines())
            if title in name:
                found.append([dict(zip(header, row, strict=True)) for row in rows])
        return found


def report(root, *flags):
    assert main(["report", str(root), *flags]) == 0
    return Written(root)
