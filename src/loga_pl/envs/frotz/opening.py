"""One engine for each story in use, so that what the finder learns in one game serves them all."""

import os
import threading
from functools import lru_cache
from pathlib import Path
from weakref import WeakValueDictionary

from loga_pl.envs.frotz.engine import Engine
from loga_pl.envs.frotz.own_engine import OwnEngine
from loga_pl.envs.frotz.stock_engine import StockEngine
from loga_pl.games import catalog
from loga_pl.games.storyfile import VERSIONS

_in_use: WeakValueDictionary[catalog.Story, Engine] = WeakValueDictionary()
_forking = threading.local()


def _hold_engines() -> None:
    """A child would otherwise inherit an engine in mid-call, locked by a thread that it lacks."""
    _forking.locks = [engine.lock for engine in _in_use.values()]
    for lock in _forking.locks:
        lock.acquire()


def _free_engines() -> None:
    for lock in _forking.locks:
        lock.release()


os.register_at_fork(
    before=_hold_engines, after_in_parent=_free_engines, after_in_child=_free_engines
)


def open_engine(path_or_name: str) -> Engine:
    """As in Jericho, a missing file is an error. Only a bare name may lead to a download."""
    if Path(path_or_name).is_file():
        return _engine(catalog.open_any(Path(path_or_name)))
    if path_or_name.lower() in (*catalog.suite(), *catalog.bundled()):
        return _engine(catalog.find_game(path_or_name))
    raise FileNotFoundError(
        f"{path_or_name} is neither a file nor a game's bare name, as zork1 is."
    )


@lru_cache(maxsize=4)
def kept_engine(story: catalog.Story) -> Engine:
    """One that outlives its users, for a worker that is sent one environment after another."""
    return _engine(story)


def _engine(story: catalog.Story) -> Engine:
    if not (engine := _in_use.get(story)):
        kind = OwnEngine if story.file.version in VERSIONS else StockEngine
        engine = _in_use[story] = kind(story)
    return engine
