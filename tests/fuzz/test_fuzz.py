"""A short, seeded round of fuzzing under ASan and UBSan. `run.py` runs longer ones."""

import pytest

from tests.fuzz import run

SEEDS = range(35)


@pytest.mark.slow
def test_damaged_input_is_refused_or_played_and_never_crashes(tmp_path):
    done = run.fuzz(run.build(tmp_path), SEEDS, capture_output=True)
    lines = done.stdout.splitlines()
    assert (done.returncode, done.stderr) == (0, ""), f"in the case {lines[-1:]}"
    assert len(lines) == len(run.TARGETS) * len(SEEDS)
    # Damage that is always refused, or never, tests only half of the code.
    outcomes = {(target, outcome) for target, _, outcome, *_ in map(str.split, lines)}
    assert outcomes == {(t, outcome) for t in run.TARGETS for outcome in ("played", "refused:")}
