import torch

from loga_pl.algorithms.imitation import SOFTNESS, imitation_loss
from loga_pl.algorithms.q_learning import appraise
from loga_pl.networks import DRRN
from tests import made_up


def test_each_examples_loss_is_its_own_actions_cross_entropy():
    torch.manual_seed(0)
    network, moves = DRRN(2, size=16), made_up.transitions(0, 12)
    examples = [(move.before, move.action) for move in moves]
    batch = made_up.batch([moves[:1]], examples=examples)
    _, each = imitation_loss(network, network.encode(batch.inputs), batch.demonstrations)
    for (seen, command), loss in zip(examples, each, strict=True):
        (q,), _ = appraise(network, [seen])
        expected = -(torch.tensor(q) / SOFTNESS).log_softmax(0)[seen.actions.index(command)]
        torch.testing.assert_close(loss, expected, atol=1e-4, rtol=1e-4)


def test_states_that_differ_only_in_a_hash_are_taught_apart_after_every_unit_has_died():
    torch.manual_seed(0)
    network, (move,) = DRRN(2, size=16), made_up.transitions(0, 1)
    network.hidden.bias.data.fill_(-1.5)
    seen = move.before._replace(actions=("east", "west"))
    examples = [(seen._replace(hashes=(1, i)), seen.actions[i % 2]) for i in range(4)]
    batch, optimizer = (
        made_up.batch([[move]], examples=examples),
        torch.optim.Adam(network.parameters(), 1e-2),
    )
    for _ in range(100):
        optimizer.zero_grad()
        imitation_loss(network, network.encode(batch.inputs), batch.demonstrations)[0].backward()
        optimizer.step()
    values, _ = appraise(network, [seen for seen, _ in examples])
    assert [q.argmax() for q in values] == [0, 1, 0, 1]
