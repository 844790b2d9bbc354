"""Figures are looked at as objects. Rendering them is most of a report's time."""

import pytest
from matplotlib.figure import Figure

RENDER = Figure.savefig


@pytest.fixture(autouse=True)
def figures(monkeypatch):
    """Each figure that was saved, by the stem of its file."""
    saved = {}
    monkeypatch.setattr(Figure, "savefig", lambda self, path, **_: saved.update({path.stem: self}))
    return saved


@pytest.fixture
def rendered(figures, monkeypatch):
    monkeypatch.setattr(Figure, "savefig", RENDER)
