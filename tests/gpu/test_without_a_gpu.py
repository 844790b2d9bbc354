"""`make test-gpu` refuses to pass without a GPU, and its scripts still run."""

import os
import subprocess
import sys

import pytest

from tests.programs import ROOT


def run(command, **variables):
    inherited = {k: v for k, v in os.environ.items() if k != "LOGA_PL_TEST_DEVICE"}
    options = {"cwd": ROOT, "env": inherited | variables, "capture_output": True, "text": True}
    return subprocess.run(command, **options)


def test_it_fails_and_says_why():
    done = run(["make", "test-gpu", f"PYTHON={sys.executable}"], CUDA_VISIBLE_DEVICES="")
    assert done.returncode and "No GPU" in done.stderr


@pytest.mark.slow
def test_the_checks_pass_on_the_cpu():
    done = run([sys.executable, "-m", "pytest", "tests/gpu/checks.py"], LOGA_PL_TEST_DEVICE="cpu")
    assert done.returncode == 0, done.stdout


@pytest.mark.slow
def test_the_timings_make_a_table():
    command = [sys.executable, "-m", "benchmarks.gpu", "--seconds=0", "--sizes=default"]
    done = run(command, LOGA_PL_TEST_DEVICE="cpu", LOGA_PL_GAMES="")
    assert "\n| tidemill | default | " in done.stdout and "zork1" not in done.stdout, done.stderr
