"""Find a story by name or path: bundled, in `LOGA_PL_GAMES`, in the cache, or by download."""

import csv
import json
import logging
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any
from uuid import uuid4

from loga_pl.errors import UserError, did_you_mean
from loga_pl.files import naming_file
from loga_pl.games.profile import Profile, find_profile, read_profile
from loga_pl.games.storyfile import StoryFile

BUNDLED = Path(__file__).with_name("bundled")
SUITE_URL = (
    "https://raw.githubusercontent.com/BYU-PCCL/z-machine-games/"
    "bfd7544aa1f50549fc327bd4eb3bc8144bfd80ea/jericho-game-suite/"
)
# In order of preference: a Blorb file beside a bare story may hold only its pictures and sounds.
_EXTENSIONS = (".z3", ".z4", ".z5", ".z8", ".zblorb", ".zlb", ".blorb", ".blb")
_PAGE_BYTES, _ZORK_BYTES = 512, 92_160

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Story:
    """A checked story file, and all that is known of it without starting the emulator."""

    name: str
    path: Path
    """For a story that Jericho reads, a file with exactly the bytes of `file`."""
    max_score: int
    checksum: str
    spec: str
    """What `find_game` needs to find it again, from any working directory."""
    file: StoryFile = field(repr=False)
    profile: Profile | None = field(repr=False)
    """None for a suite game, which Jericho's bindings describe, and for one left undescribed."""
    profile_path: Path | None = field(default=None, repr=False)

    @property
    def fingerprint(self) -> str:
        """Equal for stories that play and score alike: the checksum, and what any profile says."""
        if self.profile is None:
            return self.checksum
        described = json.dumps([self.checksum, self.profile.rules()], sort_keys=True)
        return sha256(described.encode()).hexdigest()

    @property
    def in_suite(self) -> bool:
        return self.name in suite() and suite()[self.name].checksum == self.checksum

    @property
    def training_steps(self) -> int | None:
        """The budget in game steps that the story's profile suggests."""
        return self.profile.training_steps if self.profile else None

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A pickle may be loaded where the file is not."""
        vars(self).update(state)
        if self.profile is None:
            vars(self)["path"] = bare_file(self.path, self.file)


@dataclass(frozen=True)
class SuiteGame:
    """The one release of a game that Jericho can score."""

    name: str
    filename: str
    max_score: int
    checksum: str


@cache
def suite() -> dict[str, SuiteGame]:
    with Path(__file__).with_name("suite.csv").open(newline="") as file:
        rows = list(csv.reader(file))[1:]
    games = (SuiteGame(Path(name).stem, name, int(top), digest) for name, top, digest in rows)
    return {game.name: game for game in games}


def bundled() -> dict[str, Path]:
    return {path.stem: path for path in sorted(BUNDLED.glob("*.z[3458]"))}


def cache_folder() -> Path:
    import pooch  # Slow to import, and seldom needed.

    return Path(os.environ.get("LOGA_PL_CACHE") or pooch.os_cache("loga-pl")).expanduser()


def canonical_name(name: str) -> str:
    """`name` in lower case and without a story file's extension."""
    name = name.lower()
    return name.rpartition(".")[0] if name.endswith(_EXTENSIONS) else name


def find_game(name_or_path: str | os.PathLike[str]) -> Story:
    """The story with this name, in any letter case, or at this path. Downloads a missing game."""
    given = os.fspath(name_or_path)
    name, path = canonical_name(given), Path(os.path.expanduser(given))  # noqa: PTH111
    # A bare name always means the catalog's game: runs are often kept in folders named after it.
    is_local_file = name != given.lower() and os.path.isfile(path)  # noqa: PTH113
    if name in bundled() and not is_local_file:
        return _open(bundled()[name], spec=name)
    if name in suite() and not is_local_file:
        game = suite()[name]
        return _open(on_disk(game) or download(game), spec=name, expected=game)
    if given and (os.path.lexists(path) or path.name != given):
        path = path.absolute()
        return _open(path, spec=str(path))
    if found := _in_games_folder(name):
        return _open(found, spec=str(found))
    hint = did_you_mean(name, [*suite(), *bundled()]) or " `loga-pl games` lists the games."
    raise UserError(f"Unknown game {given!r}: no game has that name, and no file.{hint}")


def open_any(path: Path) -> Story:
    """The story in any file that Jericho would open, whether or not its score can be read."""
    path = path.absolute()
    file = StoryFile.read(path, lenient=True)
    if story := _suite_story(path, str(path), file):
        return story
    try:
        find_profile(path)
    except UserError:
        checksum = sha256(file.data).hexdigest()
        return Story(path.stem, bare_file(path, file), 0, checksum, str(path), file, None)
    return _open(path, str(path))


def on_disk(game: SuiteGame) -> Path | None:
    if found := _in_games_folder(game.name):
        return found
    cached = cache_folder().absolute() / game.filename
    return cached if cached.is_file() else None


def download(game: SuiteGame) -> Path:
    import pooch

    source = os.environ.get("LOGA_PL_GAMES_URL") or SUITE_URL
    url, folder = source.removesuffix("/") + "/" + game.filename, cache_folder().absolute()
    log.info("Downloading %s to %s", game.filename, folder)
    pooch.get_logger().setLevel(logging.WARNING)
    try:
        return Path(pooch.retrieve(url, f"sha256:{game.checksum}", game.filename, folder))
    except (OSError, ValueError) as error:
        cause = "its checksum is wrong" if type(error) is ValueError else type(error).__name__
        raise UserError(
            f"Could not download {game.name} ({cause}). Fetch {url} and save it as "
            f"{folder / game.filename}, or in a folder that LOGA_PL_GAMES names."
        ) from error


def _in_games_folder(name: str) -> Path | None:
    if not (setting := os.environ.get("LOGA_PL_GAMES")):
        return None
    folder = Path(setting).expanduser().absolute()
    if not folder.is_dir():
        raise UserError(f"LOGA_PL_GAMES names {folder}, which is not a folder.")
    files = {path.name.lower(): path for path in sorted(folder.glob("*"), reverse=True)}
    return next((files[name + suffix] for suffix in _EXTENSIONS if name + suffix in files), None)


def _open(path: Path, spec: str, expected: SuiteGame | None = None) -> Story:
    file = StoryFile.read(path)
    story = _suite_story(path, spec, file)
    if expected and not (story and story.checksum == expected.checksum):
        raise UserError(
            f"{path} is not the release of {expected.name} that Jericho can score. "
            "Move it away, and the right one will be downloaded."
        )
    if story:
        return story
    checksum, profile_path = sha256(file.data).hexdigest(), find_profile(path)
    profile = read_profile(profile_path, file)
    return Story(path.stem, path, profile.max_score, checksum, spec, file, profile, profile_path)


def _suite_story(path: Path, spec: str, file: StoryFile) -> Story | None:
    """The suite's game in `file`, padded as in the suite: Jericho knows it by its every byte."""
    games = {game.checksum: game for game in suite().values()}
    for data in _paddings(file):
        if game := games.get(sha256(data).hexdigest()):
            file = StoryFile(data)
            path = bare_file(path, file)
            return Story(game.name, path, game.max_score, game.checksum, spec, file, None)
    return None


def _paddings(file: StoryFile) -> Iterator[bytes]:
    """The story as it is, and then in each way that the suite pads one."""
    yield file.data
    yield (unpadded := file.data[: file.length])
    yield (in_pages := unpadded + bytes(-len(unpadded) % _PAGE_BYTES))
    yield in_pages.ljust(_ZORK_BYTES, b"^")


def bare_file(path: Path, file: StoryFile) -> Path:
    """A file that Jericho can read `file` from: `path` if it will do, or else one in the cache."""
    # Frotz crashes on a name without an extension.
    if path.suffix and _holds(path, file.data):
        return path
    folder = cache_folder().absolute() / "unpacked" / sha256(file.data).hexdigest()[:16]
    bare = folder / f"{path.stem}.z{file.version}"
    if not _holds(bare, file.data):
        partial = folder / f".{uuid4().hex}"  # Other processes may be writing the same file.
        with naming_file(f"{bare} (LOGA_PL_CACHE names another folder)"):
            folder.mkdir(parents=True, exist_ok=True)
            partial.write_bytes(file.data)
            partial.replace(bare)
    return bare


def _holds(path: Path, data: bytes) -> bool:
    return path.is_file() and path.stat().st_size == len(data) and path.read_bytes() == data
