"""MPRC-DQN's network and target, held to the plain version."""

import numpy as np
import pytest
import torch

from benchmarks import plain_mprc
from loga_pl.algorithms import LoGModule, TargetNetwork
from loga_pl.algorithms.q_learning import appraise
from loga_pl.envs.experience import Observation
from loga_pl.games.actions import parse_action
from loga_pl.networks import Reader, reader
from loga_pl.networks.kernels import library
from tests import made_up, played
from tests.networks.test_against_plain import gradients, path, threads  # noqa: F401


def module_of(size=16, **more):
    torch.manual_seed(0)
    network = Reader(0, size, **more)
    for each in network.modules():
        if hasattr(each, "start"):
            torch.nn.init.normal_(each.start)
        if hasattr(each, "score"):
            torch.nn.init.normal_(each.score)  # so that attention is far from even
    target = TargetNetwork(copy_every=2)
    return LoGModule(network, discount=0.9, reward_exponent=0, td_target=target)


def check_update(module, batch, device="cpu"):
    network = module.network
    slow = plain_mprc.loss(network, network, batch, 0.9)
    wanted = gradients(network, slow)
    fast = module.to(device).training_step(made_up.batch([[t] for t in batch]), 0)["loss"]
    found = {name: each.cpu() for name, each in gradients(network, fast).items()}
    torch.testing.assert_close(fast.cpu(), slow)
    torch.testing.assert_close(found, wanted, atol=1e-5, rtol=2e-3)
    assert all(each.any() for each in wanted.values())


@pytest.mark.parametrize(
    "settings",
    [{"size": 16}, {"size": 32, "embedding_size": 16, "most_tokens": 50}, {"size": 6}],
    ids=str,
)
def test_the_loss_and_its_gradients(settings, path):  # noqa: F811
    check_update(module_of(**settings), played.transitions(40)[::5])


def test_in_many_blocks_on_zork(suite, monkeypatch):
    monkeypatch.setattr(reader, "TOKENS_AT_ONCE", 500)
    check_update(module_of(), played.transitions(30, "zork1")[::6])


def test_a_slot_reads_every_mention_of_its_last_word_or_else_an_end():
    ids = np.array([reader.SEPARATOR, 5, 6, 5, reader.SEPARATOR, 7, 8])
    words = np.array([[5, 6], [9, 9], [8, reader.SEPARATOR]])
    places, shares = reader._mentions(ids, np.array([0, 5, 7]), np.array([0, 0, 1]), words)
    found = [
        {(*divmod(place, 2), share) for place, share in zip(*row, strict=True) if share}
        for row in zip(places.tolist(), shares.tolist(), strict=True)
    ]
    backward, forward = 1, 0
    assert found == [
        {(1, backward, 0.5), (3, backward, 0.5), (2, forward, 1)},
        {(0, backward, 1), (4, forward, 1)},
        {(6, backward, 1), (6, forward, 1)},
    ]


def test_a_pairs_q_has_the_same_bits_in_any_batch_and_on_any_threads(monkeypatch):
    network, seen = module_of().network, [t.before for t in played.transitions(25)]
    assert network.batch_invariant
    together = appraise(network, seen)[0]
    monkeypatch.setattr(library, "threads", 3)
    for each, q in zip(seen, together, strict=True):
        np.testing.assert_array_equal(appraise(network, [each])[0][0], q)
        last = each._replace(actions=each.actions[-1:])
        np.testing.assert_array_equal(appraise(network, [last])[0][0], q[-1:])


def test_it_reads_the_retrieved_looks_and_no_more_than_its_first_tokens():
    network, take = module_of(most_tokens=12).network, (parse_action("take \tlamp\t"),)

    def q(older, feedback):
        seen = Observation(feedback, "a key", "a lamp is here", (), take, (("past", older),))
        return appraise(network, [seen])[0][0].item()

    assert q("a cave", "Done.") == q("a cave", "Dropped.") != q("a hall", "Done.")


def test_the_target_lags_and_is_remembered_only_until_the_next_copy():
    module, batch = module_of(), made_up.batch([[t] for t in played.transitions(6)])
    network, target = module.network, module.td_target

    def values(updates):
        target.begin_update(network, updates)
        with torch.no_grad():
            return target(network, None, batch)

    first, saved = values(0), {k: v.clone() for k, v in module.state_dict().items()}
    with torch.no_grad():
        network.output *= 2
    assert torch.equal(values(1), first)
    torch.testing.assert_close(values(2), 2 * first)
    module.load_state_dict(saved)
    assert torch.equal(values(1), first)
