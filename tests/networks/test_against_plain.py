"""Every fast path gives the outputs and gradients of the plain equations."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks import plain
from loga_pl.networks import DRRN
from loga_pl.networks.encoded import offsets_of
from loga_pl.networks.kernels import library
from loga_pl.networks.kernels.tree import prefix_tree
from loga_pl.replay.batch import Batch
from loga_pl.training.module import LoGModule
from loga_pl.training.policy import appraise
from tests import made_up

BUILDS = ["any", "avx2", "avx512"]
RUNNABLE = BUILDS[: BUILDS.index(library.BUILD) + 1]
NETWORKS = {
    "log": {"hash_count": 2},
    "no attention": {"hash_count": 2, "attention": False},
    "drrn": {"hash_count": 0, "attention": False, "inverse_dynamics": False},
    "hashed": {"hash_count": 0, "text": "hash", "attention": False, "inverse_dynamics": False},
    "no text": {"hash_count": 1, "text": "none", "attention": False, "inverse_dynamics": False},
}


@pytest.fixture
def threads():
    """Sets torch's thread count, which the kernels follow, until the test ends."""
    before = torch.get_num_threads()
    yield torch.set_num_threads
    torch.set_num_threads(before)


@pytest.fixture(params=["torch", *RUNNABLE])
def path(request, monkeypatch, threads):
    """The torch path that other devices take, and each kernel build that this processor runs."""
    threads(1)
    if request.param == "torch":
        monkeypatch.setattr(library, "handles", lambda weight: False)
    else:
        monkeypatch.setattr(library, "BUILD", request.param)


def gradients(network, losses):
    found = torch.autograd.grad(sum(losses.values()), list(network.parameters()))
    return dict(zip(dict(network.named_parameters()), found, strict=True))


def check_update(network, batch):
    fast, _, _ = LoGModule(network, discount=0.9).losses(
        Batch([[t] for t in batch], np.ones(len(batch)))
    )
    slow = plain.losses(network, batch, plain.td_targets(network, batch, 0.9))
    torch.testing.assert_close(fast, slow)
    # `grad` also fails on a parameter that no loss reaches, which DDP would refuse.
    torch.testing.assert_close(
        gradients(network, fast), gradients(network, slow), atol=3e-6, rtol=1e-3
    )


@pytest.mark.parametrize("kind", NETWORKS)
def test_losses_and_gradients(kind, path):
    torch.manual_seed(0)
    network = DRRN(**NETWORKS[kind], size=32)
    check_update(network, made_up.transitions(0, 24, network.hash_count))


@pytest.mark.parametrize(("size", "count"), [(16, 1), (16, 300), (80, 7), (128, 64), (24, 5)])
def test_other_widths_and_batch_sizes(size, count, path):
    torch.manual_seed(1)
    check_update(DRRN(2, size=size), made_up.transitions(count, count))


def test_saturated_gates_and_sharp_attention(path):
    torch.manual_seed(2)
    network = DRRN(2, size=128)
    network.encoder.embedding.table.weight.data *= 200
    seen = [t.after for t in made_up.transitions(2, 8)]
    fast, _ = appraise(network, seen)
    slow = torch.cat(plain.q_values(network, seen, [o.actions for o in seen])).detach()
    np.testing.assert_allclose(np.concatenate(fast), slow, atol=1e-4)


@pytest.mark.parametrize("kind", ["log", "no attention"])
def test_acting_and_curiosity(kind, path):
    torch.manual_seed(3)
    network, batch = DRRN(**NETWORKS[kind], size=32), made_up.transitions(3, 8)
    seen = [t.after for t in batch]
    values, curiosity = appraise(network, seen, batch)
    with torch.no_grad():
        expected = plain.q_values(network, seen, [o.actions for o in seen])
        np.testing.assert_allclose(curiosity, plain.surprise(network, batch), atol=1e-5)
    for fast, slow in zip(values, expected, strict=True):
        np.testing.assert_allclose(fast, slow, atol=1e-5)


@settings(derandomize=True, deadline=None, database=None)
@given(
    st.lists(
        st.lists(st.lists(st.integers(0, 3), min_size=1, max_size=6), min_size=1, max_size=15),
        min_size=1,
        max_size=3,
    )
)
def test_the_prefix_tree_has_one_node_for_each_distinct_beginning_in_a_group(groups):
    texts = [text for group in groups for text in group]
    offsets, bounds = offsets_of([*map(len, texts)]), offsets_of([*map(len, groups)])
    tree = prefix_tree(np.concatenate(texts), offsets, bounds, own_roots=False)

    def spell(node):
        above = tree.parent[node]
        return (node,) if above < 0 else (*spell(above), tree.word[tree.input[node]])

    beginnings = [
        (root, *text[: i + 1])
        for root, group in enumerate(groups)
        for text in group
        for i in range(len(text))
    ]
    assert [spell(node) for node in tree.path] == beginnings
    assert len(tree.parent) == len(groups) + len(set(beginnings))
