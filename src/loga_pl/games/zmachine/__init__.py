"""The C library that runs trial commands on Jericho's memory, and the structs it shares."""

import ctypes as c
from enum import IntEnum

from loga_pl.native import load

PAYS = 2
"""The bit that is set in the effect of a command that raises the score."""


class Status(IntEnum):
    """How a command ended."""

    WAITING = 0
    ENDED = 1
    FAULT = 2
    TOO_LONG = 3


class Rules(c.Structure):
    _fields_ = (
        ("player", c.c_int32),
        ("objects", c.c_int32),
        ("rooms_have_parent", c.c_int32),
        ("attribute_mask", c.c_uint8 * 8),
        ("parser_pc", c.c_int32),
        ("parser_frames", c.c_int32),
        ("score_address", c.c_int32),
        ("score_factor", c.c_int32),
        ("forgoes_last_mark", c.c_int32),
        ("has_profile", c.c_int32),
        ("end_address", c.c_int32),
        ("watched_count", c.c_int32),
        ("watched", c.c_uint16 * 64),
    )


class Outcome(c.Structure):
    _fields_ = (
        ("effect", c.c_uint64),
        ("status", c.c_int32),
        ("score", c.c_int32),
        ("took", c.c_int32),
        ("cost", c.c_int32),
    )


class Search(c.Structure):
    _fields_ = (
        ("words", c.c_void_p),
        ("capacity", c.c_uint64),
        ("uses", c.c_void_p),
        ("loaded", c.c_uint64),
        ("templates", c.POINTER(c.c_char_p) * 3),
        ("template_count", c.c_int32 * 3),
        ("remember", c.c_int32),
        ("budget", c.c_int64),
        ("idle_effect", c.c_uint64),
    )


class Finding(c.Structure):
    _fields_ = (
        ("effect", c.c_uint64),
        ("template", c.c_int32),
        ("first", c.c_int32),
        ("second", c.c_int32),
        ("objects", c.c_int32),
        ("condition", c.c_uint32),
    )


def check_size(library: c.CDLL, struct: type[c.Structure]) -> None:
    """A library built from other sources would read and write past our structs."""
    name = f"sizeof_{struct.__name__}"
    if not hasattr(library, name) or c.c_size_t.in_dll(library, name).value != c.sizeof(struct):
        raise ImportError(
            f"The C library's {struct.__name__} is not the size of Python's. "
            "Build it again: pip install -e ."
        )


def _bind() -> c.CDLL:
    library = load("loga_pl.games.zmachine._machine")
    for struct in (Rules, Outcome, Search, Finding):
        check_size(library, struct)
    ref, text, int_, long, key = c.c_void_p, c.c_char_p, c.c_int, c.c_long, c.c_uint64
    for name, (result, *arguments) in {
        "snapshot_header_bytes": (c.c_size_t,),
        "memo_header_words": (c.c_size_t,),
        "machine_faults": (long, ref),
        "machine_input_buffer": (int_, ref),
        "machine_score": (int_, ref),
        "machine_cut_opening": (None, ref),
        "machine_new": (ref, ref),
        "machine_set_rules": (None, ref, ref),
        "machine_free": (None, ref),
        "machine_start": (int_, ref, int_, text, long, ref),
        "snapshot_problem": (text, ref, text),
        "memo_problem": (text, ref, ref, ref, key, key),
        "machine_load": (int_, ref, text),
        "machine_try": (None, ref, text, text, long, int_, ref, ref),
        "machine_effects": (None, ref, text, text, int_, long, ref),
        "machine_play": (None, ref, text, text, long, ref, ref),
        "machine_nearby": (int_, ref, text, ref),
        "search_recall": (c.c_int64, ref, text, key),
        "search_begin": (key, ref, ref, text),
        "search_sweep": (int_, ref, ref, text, key, int_, ref, ref, ref, int_, ref),
        "search_store": (None, ref, key, c.c_uint32, key),
    }.items():
        function = getattr(library, name)
        function.restype, function.argtypes = result, arguments
    return library


lib = _bind()
