"""The C library that runs trial commands on Jericho's memory, and the structs it shares."""

import ctypes as c
from enum import IntEnum

from loga_pl.native import load

PAYS = 2
"""The bit that is set in the effect of a command that raises the score."""
PARTNER = 0xFD03
"""The token that stands for each of a screen's partners."""
VARIABLES = 256
MAX_ROLES = 32
MAX_CHOICES = 2**12
SCRATCH_SUBJECTS = 5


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
        ("made_by_inform", c.c_int32),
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


class Role(IntEnum):
    """What a variable holds as the story begins to carry a command out."""

    ACTION = 0
    VERB = 1
    FIRST = 2
    SECOND = 3


class Measure(IntEnum):
    """What a screen takes for a change."""

    LOGGED = 0
    WRITERS = 1
    NET = 2


class Outcome(c.Structure):
    _fields_ = (
        ("effect", c.c_uint64),
        ("status", c.c_int32),
        ("score", c.c_int32),
        ("took", c.c_int32),
        ("cost", c.c_int32),
        ("action", c.c_uint16),
        ("verb", c.c_uint16),
        ("first", c.c_uint16),
        ("second", c.c_uint16),
    )


class Performer(c.Structure):
    _fields_ = (
        ("pc", c.c_uint32),
        ("depth", c.c_int32),
        ("arguments", c.c_int32),
        ("count", c.c_int32),
        ("variables", c.c_uint8 * MAX_ROLES),
        ("roles", c.c_uint8 * MAX_ROLES),
    )


class Call(c.Structure):
    _fields_ = (("pc", c.c_uint32), ("depth", c.c_int32), ("variables", c.c_uint16 * VARIABLES))


class CallLog(c.Structure):
    _fields_ = (("count", c.c_int32), ("printing", Call * 128), ("open", Call * 13))


class Lead(c.Structure):
    _fields_ = (
        ("signature", c.c_uint64),
        ("screen", c.c_uint32),
        ("line", c.c_uint16),
        ("partner", c.c_uint16),
    )


class Survey(c.Structure):
    _fields_ = (
        ("actions", c.c_char_p),
        ("verbs", c.c_char_p),
        ("partners", c.c_char_p),
        ("is_meta", c.c_char_p),
        ("line_count", c.c_int32),
        ("partner_count", c.c_int32),
        ("first", c.c_uint16),
        ("second", c.c_uint16),
        ("stand_in", c.c_uint16),
        ("placeholder", c.c_uint16),
        ("measure", c.c_int32),
        ("is_order", c.c_int32),
        ("has_words", c.c_int32),
        ("screen", c.c_uint32),
        ("leads", c.c_void_p),
        ("capacity", c.c_int32),
        ("count", c.c_int32),
        ("is_chancy", c.c_int32),
    )


class Noise(c.Structure):
    _fields_ = (("bytes", c.c_uint8 * (3 * 0x10002)),)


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
    for struct in (Rules, Outcome, Performer, CallLog, Lead, Survey, Noise):
        check_size(library, struct)
    ref, text, int_, long, key = c.c_void_p, c.c_char_p, c.c_int, c.c_long, c.c_uint64
    for name, (result, *arguments) in {
        "snapshot_header_bytes": (c.c_size_t,),
        "machine_faults": (long, ref),
        "machine_routines": (long, ref),
        "machine_input_buffer": (int_, ref),
        "machine_score": (int_, ref),
        "machine_cut_opening": (None, ref),
        "machine_new": (ref, ref),
        "machine_set_rules": (None, ref, ref),
        "machine_set_performer": (None, ref, ref),
        "machine_free": (None, ref),
        "machine_start": (int_, ref, int_, text, long, ref),
        "snapshot_problem": (text, ref, text),
        "machine_load": (int_, ref, text),
        "machine_try": (None, ref, text, text, long, int_, ref, ref),
        "machine_effects": (None, ref, text, text, int_, long, ref),
        "machine_play": (None, ref, text, text, long, ref, ref),
        "machine_nearby": (int_, ref, text, ref),
        "machine_calls": (None, ref, text, text, long, ref),
        "search_begin": (None, ref, text, long, ref),
        "search_try": (None, ref, text, text, long, key, ref),
        "search_parse": (int_, ref, text, text, long),
        "search_learn_turn": (int_, ref, text, text, long, int_),
        "search_ignore": (None, ref, text, text),
        "search_is_parser_loud": (int_, ref),
        "search_actions": (None, ref, ref),
        "search_words": (int_, ref, text, text, long, ref),
        "search_condition": (int_, ref, text, ref),
        "search_recall": (int_, ref, text, text, int_),
    }.items():
        function = getattr(library, name)
        function.restype, function.argtypes = result, arguments
    return library


lib = _bind()
