import shutil

import pytest

from tests.programs import here, small


@pytest.fixture(scope="session")
def trained_once(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained") / "run"
    assert here(*small(folder, 12)) == 0
    return folder


@pytest.fixture
def trained(trained_once, tmp_path):
    """A copy of a finished 12-update run on the bundled game."""
    return shutil.copytree(trained_once, tmp_path / "run")
