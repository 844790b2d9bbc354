import numpy as np
import pytest
import torch

from benchmarks import plain
from loga_pl import LoGModule
from loga_pl.algorithms.td import TDTarget, TDTerms
from loga_pl.envs.actor import Actor, ActorSpec
from loga_pl.exploration.policy import boltzmann, draw
from loga_pl.networks import DRRN
from loga_pl.state import LocationGraph
from tests import made_up


def targets(network, transitions):
    """As `training_step` works them out."""
    batch = made_up.batch([[t] for t in transitions])
    outputs = LoGModule(network, discount=0.9, reward_exponent=1).training_step(batch, 0)
    q = network.q_values(network.encode(batch.inputs), batch.moves.before, batch.moves.action)
    return (outputs["td_errors"] + q).tolist()


def play(commands, step_limit):
    settings = {"game": "tidemill", "step_limit": step_limit, "state_hash": LocationGraph()}
    (game,) = Actor(ActorSpec(settings, [0])).games
    return [game.step(command) for command in commands]


def test_the_step_limit_bootstraps_and_the_games_end_does_not():
    torch.manual_seed(0)
    network = DRRN(2, size=16)
    network.output.bias.data.fill_(-30)  # so that a maximum over padding with zeros would show
    cut = play(["north", "west", "turn wheel"], step_limit=3)[-1]
    drowned = play(["north", "down"], step_limit=2)[-1]
    assert (cut.episode.end, drowned.episode.end) == ("step_limit", "game_over")
    after = cut.transition.after
    assert "Wheel House" in after.look and "Quay" in cut.observation.look
    best = plain.q_values(network, [after], [after.actions])[0].max().item()
    found = targets(network, [cut.transition, drowned.transition])
    assert found == pytest.approx([5 + 0.9 * best, 0], abs=1e-5)
    assert targets(network, [drowned.transition]) == [0]


def test_a_segment_adds_up_its_rewards_and_bonuses_then_bootstraps():
    network = DRRN(2, size=16)
    first, second, third = (t._replace(terminated=False) for t in made_up.transitions(0, 3))
    going = [
        first._replace(reward=9.0, bonus=0.5),
        second._replace(reward=0.0),
        third._replace(reward=-4.0),
    ]
    ending = [going[0], second._replace(reward=25.0, terminated=True)]
    batch = made_up.batch([going, ending])
    best = plain.q_values(network, [third.after], [third.after.actions])[0].max().item()
    values = TDTarget()(network, network.encode(batch.inputs), batch)
    found = TDTerms.of(batch, 0.5, 0.5, values.device).target(values)
    assert found.tolist() == pytest.approx([3.5 - 2 / 4 + best / 8, 3.5 + 5 / 2])


def test_no_transition_leads_from_an_end_to_the_next_start():
    *_, end, first = play(["north", "down", "north"], step_limit=100)
    assert first.transition.before == end.observation != end.transition.after


def test_the_loss_is_huber_with_importance_weights():
    batch = made_up.batch([made_up.transitions(0, 1)] * 2, [1, 0.5])
    terms = TDTerms.of(batch, 1, 1, torch.device("cpu"))
    loss = terms.loss(torch.tensor([0.5, -2.0]), torch.tensor([0.0, 1.0]))
    assert loss.item() == pytest.approx((0.125 + 0.5 * 2.5) / 2)


@pytest.mark.parametrize("temperature", [0.5, 1, 4])
def test_actions_are_drawn_from_the_softmax(temperature):
    q, rng = np.array([1000, 1001, 998.5], np.float32), np.random.default_rng(0)
    drawn = [draw(boltzmann(q, temperature), rng) for _ in range(5000)]
    expected = torch.softmax(torch.tensor(q) / temperature, 0)
    np.testing.assert_allclose(np.bincount(drawn) / 5000, expected, atol=0.02)


def test_temperature_zero_is_greedy():
    assert boltzmann(np.array([1.0, 3.0, 2.0]), 0).tolist() == [0, 1, 0]
