"""From a grid to a report."""

import csv
import shutil
import signal
from statistics import fmean

import pytest

from loga_pl.cli.sweep import read_grid
from loga_pl.processes import CORES, cores_per_rank, default_threads, default_workers
from loga_pl.sweep.jobs import LocalLauncher
from loga_pl.sweep.placement import place
from tests.programs import SMALL, episodes, here, session, start, summary, wait_for


def sweep(out, *more, steps=2):
    return ["sweep", "--out", out, *SMALL, f"--trainer.max_steps={steps}", *more]


@pytest.mark.slow
def test_an_interrupted_sweep_finishes_on_the_second_call_and_reports(tmp_path, refused):
    grid = sweep(tmp_path, "--agents", "drrn", "log", "--seeds", 0, 1, "--jobs=2", steps=160)
    process = start(*grid)
    wait_for(lambda: episodes(tmp_path / "tidemill-log-seed0"), process)
    process.send_signal(signal.SIGHUP)
    process.communicate(timeout=120)
    assert process.returncode == 129 and not session(process)
    stopped = summary(tmp_path / "tidemill-log-seed0")
    assert 0 < stopped["updates"] < 160 and not stopped["finished"]

    assert here(*grid) == 0
    written = {file: file.stat().st_mtime_ns for file in tmp_path.glob("*/*")}
    assert here(*grid, "--data.workers=1") == 0
    assert "model.discount" in refused(*grid, "--model.discount=0.5")
    assert {file: file.stat().st_mtime_ns for file in tmp_path.glob("*/*")} == written

    assert here("report", tmp_path) == 0
    with (tmp_path / "report.csv").open() as file:
        report = {(row["game"], row["agent"]): row for row in csv.DictReader(file)}
    for agent in ("drrn", "log"):
        runs = [episodes(tmp_path / f"tidemill-{agent}-seed{seed}") for seed in (0, 1)]
        finals = [fmean(int(row["score"]) for row in rows[-100:]) for rows in runs]
        peaks = [max(int(row["max_score"]) for row in rows) for rows in runs]
        found = [float(report["tidemill", agent][k]) for k in ("avg", "avg_low", "avg_high", "max")]
        assert found == pytest.approx([fmean(finals), min(finals), max(finals), fmean(peaks)])
        assert float(report["normalised", agent]["avg"]) == pytest.approx(fmean(finals) / 50)
        assert f"| tidemill | {agent} | 2 | " in (tmp_path / "report.md").read_text()


@pytest.mark.slow
def test_one_failure_does_not_stop_the_rest(tmp_path, capsys):
    (tmp_path / "wild.yaml").write_text("model: {learning_rate: 1e30}")
    grid = sweep(tmp_path / "out", "--agents", tmp_path / "wild.yaml", "drrn", "--jobs=1", steps=5)
    assert here(*grid) == 1
    assert "FAILED tidemill-wild-seed0" in capsys.readouterr().out
    assert summary(tmp_path / "out/tidemill-drrn-seed0")["finished"]


@pytest.mark.slow
def test_a_run_that_its_time_limit_ends_is_done_and_is_reported(tmp_path, capsys):
    grid = sweep(tmp_path, "--trainer.max_time=00:00:00:01", steps=10**6)
    assert here(*grid) == 0
    assert "Finished tidemill-log-seed0 (time limit)" in capsys.readouterr().out
    record = summary(tmp_path / "tidemill-log-seed0")
    assert here(*grid) == 0 and summary(tmp_path / "tidemill-log-seed0") == record
    assert here("report", tmp_path) == 0
    assert "time limit" in (tmp_path / "report.md").read_text()


GIB = 1 << 30


@pytest.mark.parametrize(
    ("asked", "runs", "devices", "cores", "gpus", "placed"),
    [
        ("auto", 100, 1, 64, [80 * GIB], ("cpu", 64)),
        ("auto", 6, 1, 64, [80 * GIB], ("cuda", 6)),
        ("auto", 100, 1, 16, [80 * GIB], ("cuda", 8)),
        ("cuda", 100, 1, 64, [8 * GIB, 80 * GIB], ("cuda", 4)),
        ("auto", 100, 2, 8, [80 * GIB] * 4, ("cuda", 4)),
        ("auto", 100, 2, 8, [80 * GIB], ("cpu", 4)),
        ("auto", 100, 1, 2, [], ("cpu", 2)),
    ],
)
def test_a_sweep_fills_the_machine(asked, runs, devices, cores, gpus, placed):
    assert place(asked, runs, devices, cores, gpus) == placed


@pytest.mark.slow
def test_the_same_sweep_runs_through_submitit(tmp_path):
    assert here(*sweep(tmp_path, "--seeds", 3, "--slurm", "cluster=local", "timeout_min=10")) == 0
    assert summary(tmp_path / "tidemill-log-seed3")["finished"]


def test_a_refusal_by_sbatch_is_a_short_error(tmp_path, refused, monkeypatch):
    for name in ("sbatch", "srun"):
        (tmp_path / name).write_text("#!/bin/sh\necho invalid partition >&2; exit 1\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "invalid partition" in refused(*sweep(tmp_path / "out", "--slurm"))


@pytest.mark.parametrize(
    ("more", "named"),
    [
        ("--games tidemill zrok1", "zrok1"),
        ("--agents log drnn", "drnn"),
        ("--agents log paper", "is a recipe"),
        ("--agents log obs-hash --model.network.attention true", "attention"),
        ("--seeds 0 one", "'one'"),
        ("--seeds 0 0", "2 times"),
        ("--data.game tidemill", "--games"),
        ("--config drrn", "--agents drrn"),
        ("--trainer.strategy dpp", "dpp"),
        ('--config {"seed_everything":3}', "--seeds"),
        ("--model.discuont 1", "--model.discount"),
    ],
)
def test_the_whole_grid_is_checked_before_anything_starts(tmp_path, refused, more, named):
    assert named in refused(*sweep(tmp_path / "out", *more.split()))
    assert not (tmp_path / "out").exists()


def test_runs_made_by_hand_are_not_taken_over(trained, tmp_path, refused):
    shutil.copytree(trained, tmp_path / "out/tidemill-log-seed0")
    assert "no sweep made" in refused(*sweep(tmp_path / "out"))


def test_a_sweep_file_as_saved_on_windows(tmp_path, refused):
    file = tmp_path / "grid.yaml"
    text = f"# mine\nagents: drrn\nseeds: [4, 5]\nout: {tmp_path}\n"
    text += "fit:\n  model: {discount: 5e-1, network.init_args.attention: true}\n"
    file.write_text(text, "utf-8-sig", newline="\r\n")
    assert read_grid([f"--file={file}"]).seeds == [4, 5]
    assert here("sweep", "--file", file, "--seeds", 6, *SMALL, "--trainer.max_steps=1") == 0
    config = (tmp_path / "tidemill-drrn-seed6/config.yaml").read_text()
    assert all(
        line in config for line in ("discount: 0.5", "attention: true", "agent: drrn-modified")
    )
    file.write_text("")
    assert "--out" in refused("sweep", "--file", file)
    file.write_text("seed: 3")
    assert "Did you mean seeds" in refused("sweep", "--file", file)


@pytest.mark.parametrize("cores", [1, 2, 3, 8, 64])
@pytest.mark.parametrize(("jobs", "ranks"), [(1, 1), (1, 2), (2, 1), (4, 2)])
def test_defaults_never_oversubscribe_the_machine(cores, jobs, ranks, monkeypatch):
    monkeypatch.setenv(CORES, LocalLauncher(jobs, cores, [], ranks).environment(0)[CORES])
    own = cores_per_rank(ranks)
    workers = default_workers(own, games=16)
    assert (workers + default_threads(own, workers)) * jobs * ranks <= max(cores, jobs * ranks)
    assert bool(workers) == (own > 1)


def test_runs_get_their_own_gpus():
    launcher = LocalLauncher(2, 8, ["4", "5", "6", "7"], devices=2)
    assert [launcher.environment(slot)["CUDA_VISIBLE_DEVICES"] for slot in (0, 1)] == ["4,5", "6,7"]
