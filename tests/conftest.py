"""Fixtures for every test: the suite's story files, and a fence around the download cache."""

import os
from pathlib import Path

import pytest

# Tests run two at a time, and torch's threads wait for each other by spinning.
os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.fixture(scope="session")
def suite() -> Path:
    """The folder of the Jericho suite. Recorded cases are in its sibling, `cases/`."""
    folder = Path(os.environ.get("LOGA_PL_GAMES", ""))
    if not os.environ.get("LOGA_PL_GAMES") or not (folder / "zork1.z5").is_file():
        reason = "needs the Jericho suite: set LOGA_PL_GAMES to a folder that holds it"
        if os.environ.get("LOGA_PL_NO_SKIP") == "1":
            pytest.fail(reason)
        pytest.skip(reason)
    return folder.resolve()


@pytest.fixture(scope="session")
def cases(suite) -> Path:
    """The folder of what stock Jericho was recorded doing."""
    folder = suite.parent / "cases"
    if not folder.is_dir():
        reason = f"needs the recorded cases in {folder}"
        if os.environ.get("LOGA_PL_NO_SKIP") == "1":
            pytest.fail(reason)
        pytest.skip(reason)
    return folder


@pytest.fixture(scope="session", autouse=True)
def no_real_downloads(tmp_path_factory):
    """Subprocesses inherit both settings. A download fails at once, without opening a socket."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LOGA_PL_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("LOGA_PL_GAMES_URL", "http:///")
        if folder := os.environ.get("LOGA_PL_GAMES"):
            patch.setenv("LOGA_PL_GAMES", str(Path(folder).resolve()))
        yield


@pytest.fixture
def refused(capsys):
    """Runs a command that must fail with a short message, and returns the message."""

    from tests.programs import here

    def check(*arguments):
        capsys.readouterr()
        assert here(*arguments) == 2
        message = capsys.readouterr().err.partition("loga-pl: error: ")[2]
        assert 0 < len(message) < 700
        return message

    return check


@pytest.fixture
def in_tmp_path(tmp_path, monkeypatch):
    """Works in a scratch folder, and forgets what `seed_everything` leaves in the environment."""
    monkeypatch.chdir(tmp_path)
    yield
    for name in ("PL_GLOBAL_SEED", "PL_SEED_WORKERS"):
        os.environ.pop(name, None)
