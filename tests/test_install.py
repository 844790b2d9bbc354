"""The last commit, installed as a user would and run away from the checkout."""

import os
import subprocess
import sys
import sysconfig

import pytest

from tests.programs import ROOT, resume, small, summary

pytestmark = pytest.mark.skipif(not (ROOT / ".git").exists(), reason="not a git checkout")


def call(*command, **options):
    return subprocess.run([*map(str, command)], check=True, **options)


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_has_its_configs_game_and_kernels(source, tmp_path):
    target = f"git+file://{ROOT}"
    if source == "wheel":
        call("git", "clone", "--quiet", ROOT, tmp_path / "clone")
        build = [sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path]
        call(*build, tmp_path / "clone", capture_output=True)  # by way of the sdist
        (target,) = tmp_path.glob("*.whl")
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-build-isolation"]
    call(*pip, "--target", tmp_path / "site", target)

    # -S skips the hook by which the checkout's own install would supply a missing file.
    path = os.pathsep.join([str(tmp_path / "site"), sysconfig.get_path("purelib")])
    options = {"cwd": tmp_path, "env": {**os.environ, "PYTHONPATH": path}}
    program, run = [sys.executable, "-S", "-m", "loga_pl"], tmp_path / "run"
    call(*program, *small(run, 10, "-c", "gt-state", "-c", "paper", "--data.workers=1"), **options)
    call(*program, *resume(run, 12), **options)
    call(*program, "validate", "--ckpt_path", run / "best.ckpt", **options)
    call(*program, "report", run, **options)
    assert summary(run)["updates"] == 12
    assert ("commit" in summary(run)["versions"]) == (source == "git")
