"""Saved episodes and finders: damaged ones are refused by cause, and older ones still load."""

import ctypes
import json
import struct
import zlib

import numpy as np
import pytest

from loga_pl import TextGameEnv
from loga_pl.errors import UserError
from loga_pl.games import saved, zmachine
from loga_pl.games.actions import split_actions
from loga_pl.games.finder import Finder
from loga_pl.games.marking import marker

WALK = ["north", "west", "turn wheel", "east", "down"]
# Where a snapshot keeps its fields. Checkpoints depend on these, so they never move.
INTERVAL, SEED, PC, SP, FP, FRAMES, WINDOWS, WINDOW, PROMPT = 8, 16, 20, 24, 26, 28, 32, 320, 324
STACK = 600
FIRST_RECORD = zmachine.lib.memo_header_words()
BUCKET_COUNT = 2**18
BUCKETS = FIRST_RECORD - BUCKET_COUNT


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


class Memory:
    """A saved finder's words, and where some of its records are."""

    def __init__(self, finder):
        self.fields, raw = saved.unpack("finder", finder.state_dict())
        self.words = np.frombuffer(raw, "<u8").copy()
        self.halves = self.words.view("<u4")
        self.buckets = BUCKETS + np.flatnonzero(self.words[BUCKETS:FIRST_RECORD])
        self.records = self.words[self.buckets].tolist()
        # After a key and a link, a topic has its first note and a condition its count of facts.
        self.topic = next(at for at in self.records if self.halves[2 * at + 4] >= FIRST_RECORD)
        self.condition = next(at for at in self.records if 0 < self.halves[2 * at + 4] < BUCKETS)
        self.note = int(self.halves[2 * self.topic + 4])

    def saved(self):
        return saved.pack("finder", self.fields, self.words.data)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda m: m.words.put(0, 2**40), "its length"),
        (lambda m: setattr(m, "words", m.words[:100]), "its length"),
        (lambda m: setattr(m, "words", m.halves[:-1]), "bytes long"),
        (lambda m: m.words.put(BUCKETS, 2**40), "a link leads"),
        (lambda m: m.words.put(BUCKETS, 1), "a link leads"),
        (lambda m: m.words.put(BUCKETS, len(m.words) - 1), "a link leads"),
        (lambda m: m.words.put(m.topic + 1, 2**64 - 1), "a link leads"),
        (lambda m: m.words.put(m.topic + 1, m.topic), "a link leads"),
        (lambda m: m.words.put(m.topic, m.words[m.topic] ^ 1), "another's key"),
        (lambda m: m.halves.put(2 * m.topic + 4, 2**31), "a link leads"),
        (lambda m: m.halves.put(2 * m.note, m.note), "a link leads"),
        (lambda m: m.halves.put(2 * m.note + 1, 2**31), "condition does not exist"),
        (lambda m: m.halves.put(2 * m.note + 1, m.topic), "condition does not exist"),
        (lambda m: m.halves.put(2 * m.condition + 4, 1000), "a link leads|a fact|its key"),
        (lambda m: m.words.put(m.condition + 5, 0xFFF0 << 32), "a fact is about an address"),
        (lambda m: m.words.put(m.condition + 5, 1), "do not match its key"),
    ],
)
def test_a_damaged_memory_is_refused(env, damage, cause):
    memory = Memory(env.finder)
    damage(memory)
    memory.fields["stats"]["calls"] = 0
    refuses(env.finder, memory.saved(), cause)
    assert env.step("east")[4]["valid_actions"]


def test_records_of_the_wrong_size_are_never_written_past(env):
    """Only a search can tell, since a saved record does not say which kind of topic it is."""
    memory = Memory(env.finder)
    wanted = env.reset()[1]["valid_actions"]
    # The condition with no facts is known by its key, so it cannot pass for a topic.
    keys = [int(memory.words[at]) for at in memory.records if memory.halves[2 * at + 4]]
    memory.words = np.append(memory.words[:FIRST_RECORD], np.zeros(3 * len(keys), "<u8"))
    memory.words[0], memory.words[memory.buckets] = len(memory.words), 0
    # Every key, a condition's too, now leads to a topic with no room for a value.
    for at, key in zip(range(FIRST_RECORD, len(memory.words), 3), keys, strict=True):
        memory.words[BUCKETS + key % BUCKET_COUNT], memory.words[at] = at, key
    env.finder.load_state_dict(memory.saved())
    assert env.reset()[1]["valid_actions"] == wanted
    for command in WALK:
        env.step(command)
    assert env.finder._memo[FIRST_RECORD : len(memory.words) : 3].tolist() == keys
    env.finder.load_state_dict(env.finder.state_dict())


@pytest.mark.parametrize("game", ["tidemill", "zork1"])
def test_answers_saved_without_marks_get_their_templates_back(request, game):
    if game != "tidemill":
        request.getfixturevalue("suite")
    env = TextGameEnv(game)
    env.reset()
    kitchen = ["north", "east", "open window", "west", "take all", "open sack", "west", "open case"]
    for command in WALK if game == "tidemill" else kitchen:
        env.step(command)
    line, _, raw = zlib.decompress(env.finder.state_dict()).partition(b"\n")
    fields = json.loads(line)
    fields["answers"] = [text.replace("\t", "") for text in fields["answers"]]

    older = Finder(env.finder.emulator)
    older.load_state_dict(saved.pack("finder", fields, raw))
    assert older.state_dict() == env.finder.state_dict()
    templates = {each.template for text in older._answers for each in split_actions(text)}
    assert {"turn OBJ" if game == "tidemill" else "put OBJ in OBJ", "north"} <= templates


@pytest.mark.parametrize(
    ("command", "marked"),
    [
        ("put brass lamp in case", "put |brass lamp| in |case|"),
        ("give troll brass lamp", "give |troll| |brass lamp|"),
        ("take off lamp", "take off |lamp|"),
        ("climb up", "climb up"),
        ("take up", "take |up|"),
        ("sing loudly", "sing loudly"),
    ],
)
def test_marking_takes_the_first_template_whose_objects_are_names(command, marked):
    templates = ["climb up", "climb OBJ", "take OBJ", "take off OBJ", "put OBJ"]
    names = {"brass lamp", "lamp", "case", "troll", "up", "off"}
    mark = marker([*templates, "put OBJ in OBJ", "give OBJ OBJ"], names.__contains__)
    assert mark(command) == marked.replace("|", "\t")


def test_a_struct_that_differs_from_the_c_is_refused():
    class Outcome(ctypes.Structure):
        _fields_ = (*zmachine.Outcome._fields_, ("more", ctypes.c_int64))

    with pytest.raises(ImportError, match="Outcome is not the size"):
        zmachine.check_size(zmachine.lib, Outcome)
