"""Take all sharing out of many (text, key) pairs. pairs.h explains the terms."""

from typing import NamedTuple

import numpy as np

from loga_pl.networks.encoded import Encoded
from loga_pl.networks.kernels.library import call

CHUNK = 192  # as in pairs.h


class Plan(NamedTuple):
    row_node: np.ndarray  # [rows]
    entry_row: np.ndarray  # [entries]
    word_row: np.ndarray  # [words]
    entry_run: np.ndarray  # [entries]
    run_parent: np.ndarray  # [runs]
    pair_run: np.ndarray  # [pairs]
    chunks: np.ndarray  # [chunks, 4]
    lengths: np.ndarray  # [pairs] of the texts
    text_rows: int  # where the keys' rows start
    longest_key: int


def plan_pairs(encoded: Encoded, text: np.ndarray, key: np.ndarray) -> Plan:
    """`encoded` must come from prefix trees: texts that share a row share all before it."""
    text, key = np.ascontiguousarray(text, np.int64), np.ascontiguousarray(key, np.int64)
    offsets, nodes = encoded.offsets, encoded.vectors.shape[0]
    sizes = offsets[1:] - offsets[:-1]
    lengths = sizes[text]
    most_chunks = lengths // CHUNK + 1
    entry_row, entry_run, run_parent, *scratch = np.empty((5, lengths.sum()), np.int64)
    row_node, pair_run = np.empty(2 * nodes, np.int64), np.empty_like(text)
    word_row = np.empty(most_chunks @ sizes[key], np.int64)
    chunks, counts = np.empty((most_chunks.sum(), 4), np.int64), np.zeros(7, np.int64)
    given = (len(text), key.argsort(kind="stable"), text, key, offsets, encoded.path)
    plan = (row_node, entry_row, word_row, entry_run, run_parent, pair_run, chunks)
    unseen = np.full((3, nodes), -1, np.int64)
    call("pairs", "plan_pairs", *given, *unseen, *scratch, *plan, counts)
    entries, runs, chunk_count, words, text_rows, rows, longest = counts.tolist()
    ends = (rows, entries, words, entries, runs, len(text), chunk_count)
    parts = [part[:end] for part, end in zip(plan, ends, strict=True)]
    return Plan._make([*parts, lengths, text_rows, longest])
