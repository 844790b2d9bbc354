"""The prefix trees of groups of texts: a node for each distinct beginning in each group."""

from typing import NamedTuple

import numpy as np

from loga_pl.networks.kernels.library import call


class PrefixTree(NamedTuple):
    """The roots, which stand before any word, come first. A node comes after its parent."""

    node_bounds: np.ndarray  # [groups + 1] where each group's nodes start
    input_bounds: np.ndarray  # [groups + 1] where its inputs, which are its distinct words, start
    path: np.ndarray  # [tokens] the node that each token reaches
    parent: np.ndarray  # [nodes] -1 for a root
    input: np.ndarray  # [nodes] -1 for a root
    word: np.ndarray  # [inputs]


def prefix_tree(
    words: np.ndarray, offsets: np.ndarray, bounds: np.ndarray, own_roots: bool
) -> PrefixTree:
    """Text i is `words[offsets[i]:offsets[i + 1]]`, and group i starts at text `bounds[i]`.

    There is a root for each group, or with `own_roots` for each text.
    """
    groups, vocabulary = len(bounds) - 1, int(words.max()) + 1
    table = np.full(2 << len(words).bit_length(), -1, np.int64)
    starts = np.empty((2, groups + 1), np.int64)
    path, parent, inputs, word = np.empty((4, len(words) + len(offsets) + groups), np.int64)
    given = (groups, vocabulary, own_roots, bounds, offsets, words)
    scratch = (len(table), table, np.empty(vocabulary, np.int64))
    call("tree", "prefix_tree", *given, *scratch, *starts, path, parent, inputs, word)
    nodes, used = starts[:, -1]
    parts = (path[: len(words)], parent[:nodes], inputs[:nodes], word[:used])
    return PrefixTree(starts[0], starts[1], *parts)
