"""Finding, checking and downloading stories, and describing one's own."""

import hashlib
import http.server
import random
import shutil
import threading
from functools import partial

import pytest
import yaml

from loga_pl import TextGameEnv
from loga_pl.cli.games import main
from loga_pl.errors import UserError
from loga_pl.games import catalog, emulator
from loga_pl.games.catalog import find_game

STORY = (catalog.BUNDLED / "tidemill.z5").read_bytes()
PROFILE = yaml.safe_load((catalog.BUNDLED / "tidemill.yaml").read_text())
FINGERPRINT = "db4dcec30830eb7a7d8046793b6913e4e2e70b1a83494fdc70a16d8f5e4bf271"


def own_story(folder, data=STORY, **changes):
    (folder / "mine.z5").write_bytes(data)
    profile = {k: v for k, v in {**PROFILE, **changes}.items() if v is not None}
    (folder / "mine.yaml").write_text(yaml.safe_dump(profile))
    return folder / "mine.z5"


def patched(at: int, new: bytes) -> bytes:
    """The bundled story with other bytes, and no checksum to give that away."""
    data = bytearray(STORY)
    data[at : at + len(new)], data[0x1C:0x1E] = new, b"\0\0"
    return bytes(data)


@pytest.mark.parametrize("name", ["tidemill", "TideMill", "TIDEMILL.Z5"])
def test_names_match_in_any_case_and_beat_a_folder(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / name).mkdir()
    story = find_game(name)
    assert (story.name, story.spec, story.max_score) == ("tidemill", "tidemill", 50)


def test_a_suite_game_is_known_by_its_bytes_under_any_name(suite, tmp_path, monkeypatch):
    assert find_game("Zork1.Z3").path == suite / "zork1.z5"
    monkeypatch.chdir(tmp_path)
    shutil.copy(suite / "zork1.z5", "tw-copy.dat")
    env = TextGameEnv("tw-copy.dat")
    assert (env.story.name, env.story.spec) == ("zork1", str(tmp_path / "tw-copy.dat"))
    env.reset()
    assert sum(env.step(c)[1] for c in ["north", "north", "up", "take egg"]) == 5


def blorb(*chunks):
    """A Blorb file with an index, a picture of odd length, and then `chunks`."""
    chunks = [(b"RIdx", bytes(4)), (b"PNG ", b"ZCOD!"), *chunks]
    body = b"".join(kind + len(d).to_bytes(4) + d + bytes(len(d) % 2) for kind, d in chunks)
    return b"FORM" + (4 + len(body)).to_bytes(4) + b"IFRS" + body


def test_every_suite_game_is_known_however_it_is_padded_or_wrapped(suite, tmp_path):
    for name in catalog.suite():
        usual = find_game(name)
        bare = usual.file.data[: usual.file.length]
        for data in (bare, bare + b"\x1a" * 100, bare + bytes(2**19), blorb((b"ZCOD", bare))):
            (tmp_path / "game.dat").write_bytes(data)
            story = find_game(tmp_path / "game.dat")
            assert (story.name, story.fingerprint) == (name, usual.fingerprint)
            assert story.path.read_bytes() == story.file.data == usual.file.data


@pytest.mark.parametrize("name", ["Zork1.zblorb", "zork1.zlb", "zork1.blb", "zork"])
def test_a_wrapped_suite_game_scores_and_shares_saved_episodes(suite, tmp_path, monkeypatch, name):
    usual = TextGameEnv("zork1")
    (tmp_path / name).write_bytes(blorb((b"ZCOD", usual.story.file.data[:85_000])))
    monkeypatch.setenv("LOGA_PL_GAMES", str(tmp_path))
    env = TextGameEnv("zork1" if "." in name else tmp_path / name)
    assert env.reset() == usual.reset()
    assert sum(env.step(c)[1] for c in ["north", "north", "up", "take egg"]) == 5
    usual.load_state_dict(env.state_dict())
    assert usual.step("down")[0] == env.step("down")[0]


def test_a_bare_story_is_preferred_to_the_blorb_file_of_its_sounds(suite, tmp_path, monkeypatch):
    shutil.copy(suite / "lurking.z3", tmp_path)
    (tmp_path / "lurking.blb").write_bytes(blorb())
    monkeypatch.setenv("LOGA_PL_GAMES", str(tmp_path))
    assert find_game("lurking").path == tmp_path / "lurking.z3"


def test_a_cache_that_cannot_be_written_is_named(suite, tmp_path, monkeypatch):
    (tmp_path / "long.z5").write_bytes((suite / "zork1.z5").read_bytes() + b"\0")
    monkeypatch.setenv("LOGA_PL_CACHE", str(tmp_path / "long.z5"))
    with pytest.raises(UserError, match=r"Cannot write .*LOGA_PL_CACHE"):
        find_game(tmp_path / "long.z5")


def test_ones_own_story_may_be_wrapped(tmp_path):
    own_story(tmp_path, blorb((b"ZCOD", STORY))).rename(tmp_path / "mine.zblorb")
    env = TextGameEnv(tmp_path / "mine.zblorb")
    assert env.story.fingerprint == FINGERPRINT
    assert env.reset() == TextGameEnv().reset()


def test_an_unknown_name_gets_near_matches():
    with pytest.raises(UserError, match=r"Unknown game 'zrok1'.*Did you mean zork1"):
        find_game("zrok1")


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "is empty"),
        (STORY[:30], "is truncated"),
        (STORY[:20000], "is truncated"),
        (b"Call me Ishmael. " * 100, "not a Z-machine story"),
        (b"\5" + bytes(5000), "not a Z-machine story"),
        (b"Glul" + bytes(5000), "is a Glulx game"),
        (blorb((b"GLUL", b"Glul")), "holds a Glulx game"),
        (blorb(), "Blorb file with no story"),
        (blorb((b"ZCOD", STORY))[:20000], "is truncated"),
        (blorb((b"ZCOD", STORY[:20000])), "is truncated"),
        (blorb((b"ZCOD", b"Call me Ishmael.")), "not a Z-machine story"),
        (b"\6" + STORY[1:], "version 6"),
        (STORY[:9000] + b"damage" + STORY[9006:], "is damaged"),
        (patched(int.from_bytes(STORY[6:8]), b"\x8c\xff\xff"), "hangs, halts or quits"),
        (patched(int.from_bytes(STORY[6:8]), b"\xba"), "hangs, halts or quits"),
        (patched(0, b"\3\1"), "bytes swapped"),
        (patched(0x1A, b"\0\0")[:0x36] + b"\xff\0" + STORY[0x38:60000], "makes no sense"),
        (patched(0x0C, (int.from_bytes(STORY[14:16]) - 1).to_bytes(2)), "makes no sense"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, data, cause):
    with pytest.raises(UserError, match=rf"mine\.z5.*{cause}"):
        TextGameEnv(own_story(tmp_path, data))


def test_a_folder_a_missing_file_and_a_story_without_a_profile_are_refused(tmp_path):
    with pytest.raises(UserError, match="is a folder"):
        find_game(tmp_path)
    with pytest.raises(UserError, match=r"no story file at .*gone\.z5"):
        find_game(tmp_path / "gone.z5")
    (tmp_path / "other.z5").write_bytes(STORY)
    with pytest.raises(UserError, match=r"not a release that Jericho recognises.*other\.yaml"):
        find_game(tmp_path / "other.z5")


def test_another_release_under_a_suite_name_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("LOGA_PL_GAMES", str(tmp_path))
    (tmp_path / "ZORK1.Z5").write_bytes(STORY)
    with pytest.raises(UserError, match="not the release of zork1"):
        find_game("zork1")


def test_a_story_with_buggy_code_cannot_crash_the_process(tmp_path, capfd):
    chooser, played, faults = random.Random(0), 0, 0
    start = int.from_bytes(STORY[6:8])
    for _ in range(25):
        data = bytearray(patched(0, b""))
        for at in chooser.sample(range(start, len(data)), 12):
            data[at] = chooser.randrange(256)
        try:
            env = TextGameEnv(own_story(tmp_path, bytes(data)))
        except UserError:
            continue
        played += 1
        _, info = env.reset()
        for _ in range(8):
            *_, terminated, truncated, info = env.step(chooser.choice(info["valid_actions"]))
            if terminated or truncated:
                break
        faults += env.finder.stats()["faults"]
    assert played >= 15
    assert faults
    assert capfd.readouterr() == ("", "")


def starting_with(program: bytes) -> bytes:
    """The bundled story, whose first call now goes to a routine of these instructions."""
    data = bytearray(patched(int.from_bytes(STORY[6:8]) + 2, (len(STORY) // 4).to_bytes(2)))
    data += (b"\0" + program).ljust(64, b"\0")
    data[0x1A:0x1C] = (len(data) // 4).to_bytes(2)
    return bytes(data)


def test_a_story_that_overwrites_its_header_cannot_hide_an_endless_text(tmp_path):
    """Frotz keeps the first table of abbreviations, whatever the header later says."""
    table, text = int.from_bytes(STORY[0x18:0x1A]), 0x1500
    stores = {table: text // 2, text: 0x8405, 0x18: table + 2}  # The first now holds itself.
    program = b"".join(
        b"\xe1\x13" + at.to_bytes(2) + b"\0" + stores[at].to_bytes(2) for at in stores
    )
    # The text ends in a letter that is not ASCII, which leaves the printing to Frotz.
    program += b"\xb2\x04\x05\x98\xa5\xba"
    with pytest.raises(UserError, match="hangs, halts or quits"):
        TextGameEnv(own_story(tmp_path, starting_with(program)))


def test_a_look_that_hangs_does_not_lengthen_every_trial(tmp_path):
    read_a_key, loop = b"\xf6\x7f\x01\x00", b"\x8c\xff\xff"
    story = find_game(own_story(tmp_path, starting_with(read_a_key + loop)))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(emulator.Emulator, "_check_profile", lambda *_: None)
        assert emulator.Emulator(story).trial_budget < emulator.PLAY_BUDGET


def test_ones_own_story_scores_by_its_profile(tmp_path):
    env = TextGameEnv(own_story(tmp_path, training_steps=77))
    assert (env.story.name, env.story.training_steps) == ("mine", 77)
    env.reset()
    assert [env.step(c)[1] for c in ["north", "west", "turn wheel"]] == [0, 0, 5]


def test_a_watched_global_makes_its_changes_count(tmp_path):
    """Global 3 holds the status line's move count, so that waiting becomes a change."""
    assert "wait" not in TextGameEnv(own_story(tmp_path)).reset()[1]["valid_actions"]
    watching = TextGameEnv(own_story(tmp_path, watched_globals=[3]))
    assert "wait" in watching.reset()[1]["valid_actions"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"max_score": None}, "'max_score' is missing"),
        ({"max_scor": 5}, "unknown field 'max_scor'. Did you mean max_score"),
        ({"max_score": 0}, "max_score takes whole numbers from 1"),
        ({"max_score": "50"}, "leave the quotes out"),
        ({"player_object": 999}, "player_object takes"),
        ({"watched_globals": 3}, "watched_globals must be a list"),
        ({"templates": []}, "templates must be a list"),
        ({"templates": ["put OBJ OBJ OBJ"]}, "up to two objects"),
        ({"templates": ["frobnicate OBJ"]}, "does not know the word 'frobnicate'"),
        ({"score_global": 200}, "score_global is not the number"),
        ({"end_global": 1}, "end_global must be 0"),
    ],
)
def test_a_wrong_profile_is_refused_by_field(tmp_path, changes, message):
    with pytest.raises(UserError, match=message):
        TextGameEnv(own_story(tmp_path, **changes))


def test_a_global_beyond_the_storys_memory_is_refused(tmp_path):
    data = patched(0x0C, (int.from_bytes(STORY[14:16]) - 60).to_bytes(2))
    with pytest.raises(UserError, match="watched_globals takes whole numbers from 0 to 29"):
        find_game(own_story(tmp_path, data, watched_globals=[200]))


def test_a_profile_may_leave_a_list_empty_but_not_repeat_a_field(tmp_path):
    story, profile = own_story(tmp_path), tmp_path / "mine.yaml"
    text = profile.read_text()
    profile.write_text(text + "watched_globals:\n  # - 3\n")
    assert find_game(story).profile.watched_globals == ()
    profile.write_text("max_score: 5\n" + text)
    with pytest.raises(UserError, match=r"mine\.yaml, line \d+: 'max_score' is set twice"):
        find_game(story)


@pytest.mark.parametrize("name", ["mine.yml", "mine.YML"])
def test_a_profile_may_have_either_extension_but_not_both(tmp_path, name):
    story = own_story(tmp_path, score_global=200)
    (tmp_path / "mine.yaml").rename(tmp_path / name)
    (tmp_path / "mine.old.yaml").touch()
    with pytest.raises(UserError, match=f"{name}: score_global is not"):
        TextGameEnv(story)
    own_story(tmp_path)
    with pytest.raises(UserError, match="more than one profile"):
        find_game(story)


def test_a_fingerprint_follows_all_that_decides_play_and_nothing_else(tmp_path):
    def fingerprint(data=STORY, **changes):
        return find_game(own_story(tmp_path, data, **changes)).fingerprint

    # Checkpoints hold it, so it never changes. The copy has no comments, and its keys are sorted.
    assert fingerprint() == find_game("tidemill").fingerprint == FINGERPRINT
    templates = PROFILE["templates"]
    for same in ({"training_steps": 1}, {"seed": 1}, {"templates": templates[::-1] * 2}):
        assert fingerprint(**same) == FINGERPRINT
    assert fingerprint(ignored_attributes=[1, 2]) == fingerprint(ignored_attributes=[2, 1])
    edits = dict.fromkeys(("max_score", "score_global", "end_global", "player_object"), 2)
    edits |= {"seed": 2, "templates": templates[1:]}
    edits |= {"watched_globals": [3], "ignored_attributes": []}
    others = {fingerprint(**{name: value}) for name, value in edits.items()}
    assert len(others | {FINGERPRINT, fingerprint(patched(0, b""))}) == len(edits) + 2


def test_a_suite_games_fingerprint_is_its_checksum(suite):
    assert find_game("zork1").fingerprint == catalog.suite()["zork1"].checksum


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """A loopback server of a one-game suite. Yields the file that it serves."""
    served = tmp_path / "served" / "mill.z5"
    served.parent.mkdir()
    served.write_bytes(STORY)
    game = catalog.SuiteGame("mill", "mill.z5", 50, hashlib.sha256(STORY).hexdigest())
    handler = partial(http.server.SimpleHTTPRequestHandler, directory=served.parent)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        monkeypatch.setattr(catalog, "suite", lambda: {"mill": game})
        monkeypatch.delenv("LOGA_PL_GAMES", raising=False)
        monkeypatch.setenv("LOGA_PL_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("LOGA_PL_GAMES_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield served
        server.shutdown()


def test_a_game_is_downloaded_once_and_then_listed(mirror, tmp_path, capsys):
    def listing():
        capsys.readouterr()
        assert main([]) == 0
        return [line.split() for line in capsys.readouterr().out.splitlines()]

    assert ["mill", "50", "no"] in listing()
    assert main(["--fetch"]) == 0
    mirror.unlink()
    assert find_game("Mill").path.read_bytes() == STORY
    assert ["mill", "50", str(tmp_path / "cache" / "mill.z5")] in listing()
    assert ["tidemill", "50", "bundled"] in listing()


def test_a_failed_download_says_which_file_to_put_where(mirror, tmp_path):
    mirror.write_bytes(STORY + b"extra")
    with pytest.raises(UserError, match="checksum is wrong"):
        find_game("mill")
    mirror.unlink()
    with pytest.raises(UserError, match=rf"Fetch http.*mill\.z5 and save it as {tmp_path}/cache"):
        find_game("mill")
    assert not list((tmp_path / "cache").iterdir())
