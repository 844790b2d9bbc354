"""The working tree, installed as a user would and run away from the checkout."""

import os
import shutil
import subprocess
import sys
import sysconfig

import pytest

from loga_pl.versions import code_version
from tests.programs import ROOT, resume, small, summary

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not (ROOT / ".git").exists(), reason="not a git checkout"),
]


def call(*command, **options):
    return subprocess.run([*map(str, command)], check=True, **options)


def commit_a_copy(folder):
    """Of what a commit would hold, edits and new files included."""
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(listing, cwd=ROOT, text=True).split("\0"):
        if (ROOT / name).is_file() and not name.startswith(("results/", "checkpoints/")):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for command in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "--message=copy"]):
        call(*git, *command, capture_output=True)


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_has_its_configs_game_and_kernels(source, tmp_path):
    commit_a_copy(tmp_path / "clone")
    target = f"git+file://{tmp_path / 'clone'}"
    if source == "wheel":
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
    assert summary(run)["versions"]["code"] == code_version()
    assert ("commit" in summary(run)["versions"]) == (source == "git")
