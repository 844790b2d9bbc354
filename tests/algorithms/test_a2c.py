"""KG-A2C: its losses on worked examples, and its update held to the plain version."""

import math
from collections import Counter

import numpy as np
import pytest
import torch

from benchmarks import plain_kg
from loga_pl.algorithms.a2c_losses import (
    Labels,
    Returns,
    log_chance,
    slot_shares,
    validity_and_entropy,
)
from loga_pl.envs.experience import Observation, Transition
from loga_pl.games.actions import parse_action
from loga_pl.games.vocabulary import Vocabulary
from loga_pl.networks.actor_critic import score_code
from loga_pl.networks.decoder import read_grammar
from loga_pl.replay.rollout import Rollout, Stretch
from tests import played
from tests.networks.test_against_plain import gradients, path, threads  # noqa: F401


def paid(rollout, seed=0):
    """Untrained play seldom scores or ends the game."""
    rng = np.random.default_rng(seed)
    for stretch in rollout.stretches:
        moves = stretch.transitions
        moves[:] = [t._replace(reward=float(rng.integers(-1, 3)), bonus=0.25) for t in moves]
        moves[-1] = moves[-1]._replace(terminated=bool(rng.integers(2)))
    return rollout


def check_update(module, rollout, device="cpu"):
    slow = plain_kg.losses(module, rollout, plain_kg.nodes_of(rollout))
    wanted = gradients(module, sum(slow.values()))
    outputs = module.to(device).training_step(rollout, 0)
    fast = {name[5:]: loss.cpu() for name, loss in outputs.items() if name.startswith("loss/")}
    found = {name: each.cpu() for name, each in gradients(module, outputs["loss"]).items()}
    torch.testing.assert_close(fast, slow, atol=1e-5, rtol=1e-4)
    torch.testing.assert_close(found, wanted, atol=2e-5, rtol=2e-3)
    # Only a template of two words reaches the second.
    idle = {name for name, each in wanted.items() if not each.any()}
    assert idle <= {"network.decoder.speller.weight_hh"}


def second_rollout(module, game="tidemill"):
    stream = played.rollouts(module, game)
    next(stream)
    rollout = paid(next(stream))
    assert len({stretch.memory is None for stretch in rollout.stretches}) == 2
    return rollout


@pytest.mark.parametrize(("size", "dropout"), [(20, 0.2), (32, 0)])
def test_losses_and_gradients(size, dropout, path):  # noqa: F811
    module = played.actor_critic(size, dropout)
    check_update(module, second_rollout(module))


def test_losses_and_gradients_on_zork(suite):
    module = played.actor_critic(100)
    check_update(module, second_rollout(module, "zork1"))


def test_a_rollout_in_the_dark_has_no_graph_and_still_reaches_every_weight():
    def dark(seen):
        return seen._replace(extras=tuple((k, "" if k == "graph" else v) for k, v in seen.extras))

    module = played.actor_critic(dropout=0)
    rollout = next(played.rollouts(module))
    for moves in (stretch.transitions for stretch in rollout.stretches):
        moves[:] = [t._replace(before=dark(t.before), after=dark(t.after)) for t in moves]
    found = gradients(module, module.training_step(rollout, 0)["loss"])  # as DDP requires
    assert all(each.isfinite().all() for each in found.values())
    assert not found["network.graph.embedding"].any() and found["network.graph.bias"].any()


def test_a_rollout_has_no_lag_and_carries_its_memory_into_the_next():
    module = played.actor_critic()
    stream = played.rollouts(module, games=1, steps=3)
    (first,) = next(stream).stretches
    with torch.no_grad():
        read = module.network.text([[t.before for t in first.transitions]], [None])
        module.network.decoder.templates.bias[0] = 100  # as an update might
    (second,) = next(stream).stretches
    torch.testing.assert_close(torch.from_numpy(second.memory), read[-1])
    assert second.transitions[0].before == first.transitions[-1].after
    assert {t.action for t in second.transitions} == {"wait"} != {first.transitions[0].action}


def test_it_composes_commands_as_often_as_its_policy_says_and_only_from_the_mask():
    module = played.actor_critic(dropout=0)
    moves = (
        t for each in next(played.rollouts(module, steps=30)).stretches for t in each.transitions
    )
    seen = next(t.before for t in moves if any(action.objects for action in t.before.actions))
    grammar = read_grammar(seen.fields["vocabulary"])
    with torch.no_grad():
        for action in seen.actions:
            module.network.decoder.templates.bias[grammar.numbers[action.template]] += 4
    (seen,) = module.remember([seen], [None])
    commands = module.act([seen] * 3000, [np.random.default_rng(0)] * 3000, greedy=False)
    counts, (chances,) = Counter(commands), module.policy([seen])
    assert any(chance > 0.01 for a, chance in zip(seen.actions, chances, strict=True) if a.objects)
    np.testing.assert_allclose([counts[a] / 3000 for a in seen.actions], chances, atol=0.025)
    assert {name for each in commands for name in each.objects} == set(seen.fields["mask"].split())


def test_returns_bootstrap_at_a_limit_and_not_at_the_games_end():
    def stretch(*rewards, ended):
        moves = [Transition(None, "", reward, None, False) for reward in rewards]
        return Stretch(0, None, [*moves[:-1], moves[-1]._replace(terminated=ended)])

    rollout = Rollout([stretch(4, 0, -9, ended=False), stretch(0, 16, ended=True)], 2)
    values = torch.tensor([8.0, 100.0])
    assert Returns.of(rollout, 0.5, 1).given(values).tolist() == [2.75, -2.5, -5, 8, 16]
    assert Returns.of(rollout, 0.5, 0.5).given(values).tolist() == [2.25, 0.5, 1, 2, 4]


def test_the_valid_action_loss_and_the_entropy_are_of_the_softmax_over_the_class_count():
    logits = torch.tensor([[0.5, 0.25, 0.25]]).log()
    fit, entropy = validity_and_entropy(logits, np.array([[True, True, False]]))
    assert fit.item() == pytest.approx(-math.log(0.5 * 0.25 * 0.75) / 3)
    assert entropy.item() == pytest.approx(1.5 * math.log(2) / 3)
    certain = torch.tensor([[200.0, 0.0]], requires_grad=True)
    sum(validity_and_entropy(certain, np.array([[False, True]]))).backward()
    assert certain.grad.isfinite().all()


def test_an_objects_chance_is_within_the_mask_and_a_slot_is_averaged_over_those_that_fill_it():
    logits, allowed = torch.tensor([[0.5, 0.3, 0.2]]).log(), np.array([[False, True, True]])
    assert log_chance(logits, np.array([1]), allowed).exp().item() == pytest.approx(0.6)
    shares = slot_shares(slots=np.array([0, 1, 2, 1, 0]), steps=np.array([0, 0, 0, 1, 2]))
    assert shares.tolist() == [[0, 0.5, 0.5, 1, 0], [0, 0, 1, 0, 0]]


def test_labels_mark_the_parts_of_valid_actions():
    words = ["all", "brass", "lanter", "troll"]
    known = Vocabulary(["north", "take OBJ", "kill OBJ with OBJ"], words, words, 6)
    actions = tuple(map(parse_action, ["north", "take \tbrass lantern\t", "pray"]))
    seen = Observation("", "", "", (), actions, (("mask", "all troll"),))
    labels = Labels.of([seen], read_grammar(known.text))
    assert [each.nonzero()[1].tolist() for each in labels] == [[0, 1], [2], [0, 3]]


def test_the_score_is_a_sign_and_nine_bits():
    assert score_code(np.array([-5, 600])).tolist() == [
        [1, 0, 0, 0, 0, 0, 0, 1, 0, 1],
        [0, *[1] * 9],
    ]
