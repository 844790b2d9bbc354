"""Damage the bundled game and its saved state, load the result, and play on.

Each case depends only on its target and its seed. It may end in a `UserError` or be played.
"""

import ctypes
import faulthandler
import json
import random
import shutil
import tempfile
import zlib
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from loga_pl import TextGameEnv
from loga_pl.errors import UserError
from loga_pl.games import catalog, emulator, saved
from loga_pl.games.zmachine import Noise, lib

WALK = ["north", "west", "turn wheel", "east", "down", "east", "north", "west"]
ODD_COMMANDS = ["look", "score", "TAKE ALL", "quit", "y", "again", "oops x", "a. b. " * 12, ""]
STORY = (catalog.BUNDLED / "tidemill.z5").read_bytes()
HEADER_BYTES = lib.snapshot_header_bytes()
STACK_AT = HEADER_BYTES - 2048
# By first byte, or for an extended instruction by second (Z-machine standard, section 14).
STORES = {*range(5), 9, 10, 12, *b"\xc8\xc9\xe0\xe4\xe7\xec\xf6\xf7\xf8", *range(0xCF, 0xDA)}
BRANCHES = {6, *range(0xC1, 0xC8), 0xCA, 0xF7, 0xFF}
HANG_SECONDS = 120  # Far beyond any case. It turns a hang into a traceback.


@cache
def originals() -> tuple[TextGameEnv, list[bytes], bytes]:
    """An environment, its episode at each step of a walk, and its finder's memory at the end."""
    env = TextGameEnv()
    env.reset(seed=0)
    episodes = [env.state_dict()]
    for command in WALK:
        env.step(command)
        episodes.append(env.state_dict())
    return env, episodes, env.finder.state_dict()


def play_on(env: TextGameEnv, chooser: random.Random, steps: int = 3) -> None:
    offered = ["wait"]
    for _ in range(steps):
        command = chooser.choice(ODD_COMMANDS if chooser.random() < 0.3 else offered)
        try:
            env.synonym(command, offered)
            *_, terminated, truncated, info = env.step(command)
        except UserError as error:
            assert "too long" in str(error)  # Damage can shorten the story's input line.
            continue
        if terminated or truncated:
            return
        offered = info["valid_actions"]


def spoil(data: bytearray, places: Sequence[int], chooser: random.Random, most: int) -> None:
    for _ in range(chooser.randint(1, most)):
        at = chooser.choice(places)
        near = data[at] + chooser.choice([-2, -1, 1, 2])
        flipped = data[at] ^ 1 << chooser.randrange(8)
        data[at] = chooser.choice([0, 255, near % 256, flipped, chooser.randrange(256)])


def snapshot(chooser: random.Random) -> None:
    env, episodes, memory = originals()
    fields, raw = saved.unpack("episode", chooser.choice(episodes))
    state = bytearray(raw)
    sp = int.from_bytes(state[24:26], "little")
    variables = HEADER_BYTES + env.story.file.globals_address
    places, most = chooser.choice(
        [
            (range(32), 2),  # The generator, the program counter and the stack's pointers.
            (range(32, 104), 2),  # The two windows that a story prints to.
            (range(32, STACK_AT), 4),
            (range(STACK_AT + 2 * sp, HEADER_BYTES), 4),
            (range(HEADER_BYTES, HEADER_BYTES + 64), 8),
            (range(variables, variables + 480), 20),
            (range(HEADER_BYTES, len(state)), 200),
        ]
    )
    spoil(state, places, chooser, most)
    env.finder.load_state_dict(memory)
    env.load_state_dict(saved.pack("episode", fields, state))
    play_on(env, chooser)


def memory(chooser: random.Random) -> None:
    env, episodes, original = originals()
    fields, raw = saved.unpack("finder", original)
    data, entries = bytearray(raw), ctypes.sizeof(Noise)
    places, most = chooser.choice([(range(entries), 2000), (range(entries, len(data)), 4)])
    spoil(data, places, chooser, most)
    env.finder.load_state_dict(saved.pack("finder", fields, data))
    for episode in chooser.sample(episodes, 2):
        env.load_state_dict(episode)
        play_on(env, chooser)


def header(chooser: random.Random) -> None:
    env, episodes, memory = originals()
    env.finder.load_state_dict(memory)
    env.load_state_dict(episodes[0])
    owner, data = chooser.choice([(env, episodes[3]), (env.finder, memory)])
    line, _, raw = zlib.decompress(data).partition(b"\n")
    holder = top = [json.loads(line)]
    key = 0
    while isinstance(inner := holder[key], dict | list) and inner and chooser.random() < 0.85:
        holder = inner
        key = chooser.choice(list(inner) if isinstance(inner, dict) else range(len(inner)))
    holder[key] = chooser.choice([None, -1, 2, 2**70, 0.5, "", "x", "\0", [], [[]], {}])
    if holder is not top and chooser.random() < 0.2:
        del holder[key]
    owner.load_state_dict(zlib.compress(json.dumps(top[0]).encode() + b"\n" + raw, 1))
    if env._scene:
        play_on(env, chooser)


def story(chooser: random.Random) -> None:
    data = bytearray(STORY)
    dictionary, objects, static, high = (int.from_bytes(data[i : i + 2]) for i in (8, 10, 14, 4))
    places, most = chooser.choice(
        [
            (range(64), 3),
            (range(64, objects), 20),  # The abbreviations.
            (range(objects, objects + 1500), 20),
            (range(64, static), 60),
            (range(static, high), 40),  # The grammar and the dictionary.
            (range(dictionary, dictionary + 16), 2),
            (range(high, len(data)), 6),
            (range(high, len(data)), 40),
        ]
    )
    spoil(data, places, chooser, most)
    data[0x1C:0x1E] = b"\0\0"  # No checksum, which would give the damage away.
    if chooser.random() < 0.1:
        del data[chooser.randrange(len(data) // 2, len(data)) :]
        data[0x1A:0x1C] = chooser.choice([0, len(data) // 4]).to_bytes(2)
    play_story(data, chooser)


def tables(chooser: random.Random) -> None:
    """The story's header alone, in any version, since it says where every table is."""
    data = bytearray(STORY)
    data[0] = chooser.choice([3, 4, 5, 5, 5, 8])
    data[0x1A:0x1E] = (len(data) // {3: 2, 8: 8}.get(data[0], 4)).to_bytes(2) + b"\0\0"
    for _ in range(chooser.randint(1, 2)):
        at = chooser.choice([4, 6, 8, 10, 12, 14, 16, 0x18, 0x2E, 0x34, 0x36])
        ends = [64, int.from_bytes(data[14:16]), min(len(data), 0xFFFF), 0xFFFF]
        near = chooser.choice(ends) - chooser.randrange(8)
        data[at : at + 2] = chooser.choice([near, chooser.randrange(0x10000)]).to_bytes(2)
    data[1] = chooser.choice([0, chooser.randrange(256)])
    play_story(data, chooser)


def instruction(chooser: random.Random, static: int) -> bytes:
    """Any instruction that takes a list of operands, with values near the edges of memory."""
    variable = chooser.randrange(0xE0, 0x100)  # Most input and output is among these.
    opcode = chooser.choice([variable] * 3 + [chooser.randrange(0xC1, 0xDD), chooser.randrange(13)])
    count = chooser.choice([0, 1, 2, 2, 3, 3, 4])
    encoded = b"\xbe" * (opcode < 13) + bytes([opcode, 0xFF >> 2 * count])
    encoded += b"\xff" * (opcode in (0xEC, 0xFA))
    for _ in range(count):
        edge = chooser.choice([0, 0, 0, 0, 0x18, 0x20, 127, static, 0x8000])
        near = (edge + chooser.randint(-3, 3)) % 0x10000
        encoded += chooser.choice([near, near, chooser.randrange(static)]).to_bytes(2)
    # The result goes on the stack, and the branch to the next instruction.
    return encoded + b"\0" * (opcode in STORES) + b"\xc2" * (opcode in BRANCHES)


def code(chooser: random.Random) -> None:
    """Random instructions that are sure to run, where random bytes seldom reach a rare one."""
    data = bytearray(STORY)
    start, static = int.from_bytes(data[6:8]), int.from_bytes(data[14:16])
    program = b"".join(instruction(chooser, static) for _ in range(chooser.randint(1, 5)))
    if chooser.random() < 0.7:
        # After a prompt Jericho's own interpreter runs it too, once our loop has found it safe.
        line = (static - 200).to_bytes(2)
        data[static - 200 : static - 198] = b"\x78\0"
        program = b"\xe4\x0f" + line + b"\0\0\0" + program
    # The story's first call now goes to a new routine, which runs the program and then the game.
    callee = slice(start + 2, start + 4)
    data += b"\0" + program + b"\x8f" + data[callee] + b"\xba"
    data += bytes(-len(data) % 4)
    data[callee] = (len(STORY) // 4).to_bytes(2)
    data[0x1A:0x1E] = (len(data) // 4).to_bytes(2) + b"\0\0"
    play_story(data, chooser)


def play_story(data: bytearray, chooser: random.Random) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "damaged.z5"
        path.write_bytes(data)
        shutil.copy(catalog.BUNDLED / "tidemill.yaml", path.with_suffix(".yaml"))
        env = TextGameEnv(path, action_set=chooser.choice(["default", "full"]))
    env.reset()
    play_on(env, chooser)
    # Whatever play can reach must load again, however buggy the story.
    try:
        env.load_state_dict(env.state_dict())
        env.finder.load_state_dict(env.finder.state_dict())
    except UserError as error:
        raise AssertionError("Our own saved state was refused") from error


def main(seeds: range, targets: list[str]) -> None:
    # Smaller, so that a hang costs little.
    emulator.PLAY_BUDGET, emulator._TRIAL_BUDGET_BASE = 300_000, 20_000
    emulator._TRIAL_BUDGET_LOOKS = 5
    for target in targets:
        for seed in seeds:
            faulthandler.dump_traceback_later(HANG_SECONDS, exit=True)
            print(target, seed, end=" ", flush=True)
            try:
                globals()[target](random.Random(f"{target} {seed}"))
            except UserError as error:
                print("refused:", ascii(str(error))[1:-1], flush=True)
            else:
                print("played", flush=True)
