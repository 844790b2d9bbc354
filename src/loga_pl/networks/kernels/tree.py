"""Number what is distinct in a batch of texts: its words, and its beginnings."""

from typing import NamedTuple

import numpy as np

from loga_pl.networks.kernels.library import call


def distinct(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct ones of some integers, as first met, and the place of each value among them."""
    found, index = np.empty((2, values.size), np.int64)
    call("distinct", values.size, np.ascontiguousarray(values, np.int64), found, index)
    return found[: index.max(initial=-1) + 1], index.reshape(values.shape)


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
    starts = np.empty((2, groups + 1), np.int64)
    path, parent, inputs, word = np.empty((4, len(words) + len(offsets) + groups), np.int64)
    given = (groups, vocabulary, own_roots, bounds, offsets, words)
    call("prefix_tree", *given, *starts, path, parent, inputs, word)
    nodes, used = starts[:, -1]
    parts = (path[: len(words)], parent[:nodes], inputs[:nodes], word[:used])
    return PrefixTree(starts[0], starts[1], *parts)
