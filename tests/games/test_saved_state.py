"""Saved episodes and finders: damaged ones are refused by cause."""

import ctypes
import struct
import zlib

import pytest

from loga_pl import TextGameEnv
from loga_pl.errors import UserError
from loga_pl.games import saved, zmachine

WALK = ["north", "west", "turn wheel", "east", "down"]
# Where a snapshot keeps its fields. Checkpoints depend on these, so they never move.
INTERVAL, SEED, PC, SP, FP, FRAMES, WINDOWS, WINDOW, PROMPT = 8, 16, 20, 24, 26, 28, 32, 320, 324
STACK = 600


@pytest.fixture(scope="module")
def walked():
    env = TextGameEnv()
    env.reset(seed=0)
    for command in WALK:
        env.step(command)
    return env, env.state_dict(), env.finder.state_dict()


@pytest.fixture
def env(walked):
    env, episode, memory = walked
    env.load_state_dict(episode)
    env.finder.load_state_dict(memory)
    return env


def refuses(owner, data, cause):
    before = owner.state_dict()
    with pytest.raises(UserError, match=cause):
        owner.load_state_dict(data)
    assert owner.state_dict() == before


def in_frame(word):
    return lambda state: STACK + 2 * (struct.unpack_from("H", state, FP)[0] + word)


@pytest.mark.parametrize(
    ("at", "form", "value", "cause"),
    [
        (SP, "H", 2000, "stack pointer"),
        (FP, "H", 2000, "frame pointer"),
        (FP, "H", 0, "frame pointer"),
        (PC, "I", 2**31, "program counter"),
        (PC, "I", 100, "program counter"),
        (PC, "I", 20000, "program counter"),
        (FRAMES, "H", 0, "frames that it counts"),
        (FRAMES, "H", 500, "frames that it counts"),
        (in_frame(0), "H", 0x2000, "stack frame returns"),
        (in_frame(1), "H", 5, "stack frame links"),
        (in_frame(1), "H", 60000, "frames that it counts"),
        (in_frame(3), "H", 60000, "stack frame returns"),
        (INTERVAL, "i", -1, "random generator"),
        (SEED, "i", -1, "random generator"),
        (WINDOW, "B", 200, "window that does not exist"),
        (WINDOWS + 2 * 0, "H", 0, "window does not fit"),  # Its top row.
        (WINDOWS + 2 * 2, "H", 9000, "window does not fit"),  # Its height.
        (WINDOWS + 2 * 9, "H", 1, "window does not fit"),  # Makes Frotz call a routine.
        (WINDOWS + 2 * 13, "H", 0, "window does not fit"),  # Frotz divides by it.
        (PROMPT, "276s", b"x" * 276, "prompt is too long"),
        (PROMPT, "2s", b"\1", "control character"),
    ],
    ids=lambda each: None if isinstance(each, int | str) else "",
)
def test_a_damaged_snapshot_is_refused(env, at, form, value, cause):
    fields, raw = saved.unpack("episode", env.state_dict())
    state = bytearray(raw)
    struct.pack_into(form, state, at(state) if callable(at) else at, value)
    refuses(env, saved.pack("episode", {**fields, "steps": 0}, state), cause)
    assert env.step("east")[4]["valid_actions"]


def test_an_ended_game_loads():
    for ending in (["quit", "y"], ["restart", "y"], [*WALK, "east", "north", "west", "take all"]):
        env = TextGameEnv()
        env.reset()
        assert [env.step(command)[2] for command in ending][-1]
        env.load_state_dict(env.state_dict())


@pytest.mark.parametrize(
    ("kind", "changes", "cause"),
    [
        ("episode", {"version": "1"}, "kind and version"),
        ("episode", {"scene": ["text"]}, "'scene'"),
        ("episode", {"scene": ["text", 3]}, "neither waiting"),
        ("episode", {"steps": "5"}, "'steps'"),
        ("episode", {"generator": [0, {"bit_generator": "PCG64"}]}, "'generator'"),
        ("episode", {"graph": None}, "'graph'"),
        ("finder", {"stats": {"calls": 0}}, "'stats'"),
        ("finder", {"answers": {}}, "'answers'"),
        ("finder", {"answers": [7]}, "not a list of commands"),
        ("finder", {"answers": [""]}, "not a list of commands"),
        ("finder", {"answers": ["north\n\\help"]}, "not a list of commands"),
        ("finder", {"answers": ["north", "north"]}, "there twice"),
        ("finder", {"answers": []}, "answer does not exist"),
    ],
)
def test_a_malformed_field_is_refused(env, kind, changes, cause):
    owner = env if kind == "episode" else env.finder
    fields, raw = saved.unpack(kind, owner.state_dict())
    refuses(owner, saved.pack(kind, fields | changes, raw), cause)


@pytest.mark.parametrize(
    "plain",
    [b"", b"{\n", b"\xff\n", b"[]\n", b"{}\n", b"[" * 100_000 + b"\n", b'{"kind": 1}\n'],
    ids=lambda plain: repr(plain[:12]),
)
def test_a_malformed_header_is_refused(env, plain):
    for owner in (env, env.finder):
        refuses(owner, zlib.compress(plain), "damaged: its header")


def test_what_is_not_bytes_or_expands_too_far_is_refused(env, monkeypatch):
    refuses(env, "text", "damaged")
    monkeypatch.setitem(saved.MAX_BYTES, "episode", 2**20)
    refuses(env, zlib.compress(b"{}\n" + bytes(2**20)), "expands to over 1 MiB")


NOISE = ctypes.sizeof(zmachine.Noise)  # The entries follow it: a key, its uses, and two counts.


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda raw: raw[:100], "memory is cut short"),
        (lambda raw: raw[:-1], "last entry is cut short"),
        (lambda raw: raw + b"\0", "last entry is cut short"),
        (lambda raw: raw[: NOISE + 12] + b"\xff" * 4 + raw[NOISE + 16 :], "last entry is cut"),
        (lambda raw: raw[: NOISE + 16] + b"\xff" * 4 + raw[NOISE + 20 :], "last entry is cut"),
        (lambda raw: raw[: NOISE + 20] + b"\xff" * 4 + raw[NOISE + 24 :], "answer does not exist"),
    ],
)
def test_a_damaged_memory_is_refused(env, damage, cause):
    fields, raw = saved.unpack("finder", env.finder.state_dict())
    fields["stats"]["calls"] = 0
    refuses(env.finder, saved.pack("finder", fields, damage(bytes(raw))), cause)
    assert env.step("east")[4]["valid_actions"]


def test_a_loaded_memory_answers_and_saves_as_it_was(env):
    data, other = env.finder.state_dict(), TextGameEnv()
    other.finder.load_state_dict(data)
    assert other.finder.state_dict() == data
    before = other.finder.stats()
    other.reset(seed=0)
    assert other.finder.stats()["hits"] == before["hits"] + 1


def test_a_memory_of_another_layout_is_dropped_and_its_counts_kept(env):
    fields, _ = saved.unpack("finder", env.finder.state_dict())
    env.finder.load_state_dict(saved.pack("finder", fields | {"layout": 1}, b"anything"))
    assert env.finder.stats() == fields["stats"]
    assert "north" in env.reset()[1]["valid_actions"]
    assert env.finder.stats()["hits"] == fields["stats"]["hits"]


def test_a_struct_that_differs_from_the_c_is_refused():
    class Outcome(ctypes.Structure):
        _fields_ = (*zmachine.Outcome._fields_, ("more", ctypes.c_int64))

    with pytest.raises(ImportError, match="Outcome is not the size"):
        zmachine.check_size(zmachine.lib, Outcome)
