"""Every fast path gives the outputs and gradients of the plain equations."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks import plain
from loga_pl.algorithms.q_learning import LoGModule, appraise
from loga_pl.networks import DRRN
from loga_pl.networks.encoded import offsets_of
from loga_pl.networks.kernels import library
from loga_pl.networks.kernels.tree import prefix_tree
from loga_pl.replay.batch import Layout
from tests import made_up
from tests.networks.equations import NETWORKS, long_transitions

BUILDS = ["any", "avx2", "avx512"]
RUNNABLE = BUILDS[: BUILDS.index(library.BUILD) + 1]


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
        monkeypatch.setattr(library, "handles", lambda weight, padded=False: False)
    else:
        monkeypatch.setattr(library, "BUILD", request.param)


def gradients(network, loss):
    found = torch.autograd.grad(loss, list(network.parameters()))
    return dict(zip(dict(network.named_parameters()), found, strict=True))


def check_update(network, batch):
    module = LoGModule(network, discount=0.9, reward_exponent=1)
    outputs = module.training_step(made_up.batch([[t] for t in batch]), 0)
    fast = {name[5:]: loss for name, loss in outputs.items() if name.startswith("loss/")}
    slow = plain.losses(network, batch, plain.td_targets(network, batch, 0.9))
    torch.testing.assert_close(fast, slow)
    # `grad` also fails on a parameter that no loss reaches, which DDP would refuse.
    torch.testing.assert_close(
        gradients(network, outputs["loss"]),
        gradients(network, sum(slow.values())),
        atol=3e-6,
        rtol=1e-3,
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


def test_long_texts(path):
    torch.manual_seed(4)
    check_update(DRRN(2, size=32), long_transitions())


@pytest.mark.parametrize("bias", [-3, 0.3, 3])
def test_units_that_seldom_or_never_change_slope(bias, path):
    """As in a trained network, where the attention's backward pass has few exceptions."""
    torch.manual_seed(5)
    network = DRRN(2, size=80)
    network.attention.projection.bias.data += bias
    check_update(network, made_up.transitions(5, 16))


def test_gradients_through_all_valid_actions(path):
    """As in imitation, where many pairs share each node and key."""
    torch.manual_seed(6)
    network, seen = DRRN(2, size=32), [t.after for t in made_up.transitions(6, 24)]
    layout = Layout(seen[0])
    pairs = layout.valid_actions(seen)
    fast = network.q_values(network.encode(layout.inputs()), pairs.state, pairs.action)
    slow = torch.cat(plain.q_values(network, seen, [o.actions for o in seen]))
    weights, used = torch.randn(len(fast)), list(network.parameters())
    found = [torch.autograd.grad(q @ weights, used, materialize_grads=True) for q in (fast, slow)]
    torch.testing.assert_close(*found, atol=1e-5, rtol=1e-3)


def update(network, batch):
    outputs = LoGModule(network).training_step(made_up.batch([[t] for t in batch]), 0)
    return outputs, gradients(network, outputs["loss"])


@pytest.mark.parametrize("build", RUNNABLE)
@pytest.mark.parametrize("count", [2, 3, 8])
def test_every_thread_count_gives_the_same_bits(build, count, threads, monkeypatch):
    monkeypatch.setattr(library, "BUILD", build)
    torch.manual_seed(7)
    network, batch = DRRN(2, size=48), made_up.transitions(7, 40) + long_transitions()
    threads(1)
    alone = update(network, batch)
    # Only the kernels' threads: how torch's own operations round is not ours to promise.
    monkeypatch.setattr(torch, "get_num_threads", lambda: count)
    torch.testing.assert_close(update(network, batch), alone, atol=0, rtol=0)


def test_torch_with_several_threads(threads):
    torch.manual_seed(8)
    network, batch = DRRN(2, size=64), made_up.transitions(8, 32)
    threads(1)
    alone = update(network, batch)
    threads(2)
    torch.testing.assert_close(update(network, batch), alone)


def test_python_threads_may_call_the_kernels_at_once(threads, monkeypatch):
    threads(1)
    torch.manual_seed(8)
    network, batch = DRRN(2, size=32), made_up.transitions(8, 32)
    alone = update(network, batch)
    monkeypatch.setattr(library, "threads", 3)
    with ThreadPoolExecutor(3) as callers:
        for found in callers.map(lambda _: update(network, batch), range(12)):
            torch.testing.assert_close(found, alone, atol=0, rtol=0)


def test_scratch_that_runs_out_is_grown_and_its_old_contents_do_not_matter(threads):
    threads(1)
    torch.manual_seed(9)
    network, batch = DRRN(2, size=32), made_up.transitions(9, 24)
    library._scratch.resize(16)
    grown = update(network, batch)
    library._scratch.memory[:] = 255  # NaNs, and indices of -1
    torch.testing.assert_close(update(network, batch), grown, atol=0, rtol=0)


@pytest.mark.parametrize("action", [-10_000, 10_000])
def test_an_action_that_was_not_encoded_is_refused(action):
    seen = made_up.transitions(0, 1)[0].after
    network, layout = DRRN(2, size=16), Layout(seen)
    layout.valid_actions([seen])
    with pytest.raises(IndexError):
        network.q_values(network.encode(layout.inputs()), np.array([0]), np.array([action]))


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
