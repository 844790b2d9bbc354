"""Keep a few cases of a test quick, and leave the rest to the full run."""

import pytest


def slow_but(cases, *quick):
    assert set(quick) <= set(cases)
    return [case if case in quick else pytest.param(case, marks=pytest.mark.slow) for case in cases]
