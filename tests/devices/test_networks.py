"""The networks on the pretend device: their numbers, and their copies."""

import numpy as np
import pytest
import torch

from loga_pl.networks import DRRN, attention, transfer
from loga_pl.networks.transfer import ship, to_device
from tests import made_up, played
from tests.algorithms import test_a2c
from tests.devices.pretend import DEVICE
from tests.networks import test_reader
from tests.networks.equations import NETWORKS, check_step


@pytest.mark.parametrize("kind", NETWORKS)
def test_a_step_follows_the_equations(device, kind):
    check_step(kind, DEVICE, batch=made_up.transitions(0, 8, NETWORKS[kind]["hash_count"]))


def test_mprc_dqn_follows_its_plain_version(device):
    test_reader.check_update(test_reader.module_of(), played.transitions(20)[::5], DEVICE)


def test_kg_a2c_follows_its_plain_version(device):
    module = played.actor_critic()
    test_a2c.check_update(module, test_a2c.second_rollout(module), DEVICE)


def test_attention_in_more_blocks_than_are_planned_ahead(device, monkeypatch):
    monkeypatch.setattr(attention, "TOKENS_AT_ONCE", 100)
    monkeypatch.setattr(attention, "BLOCKS_AHEAD", 2)
    check_step("log", DEVICE, batch=made_up.transitions(0, 8))


def test_a_device_other_than_cuda_gets_only_blocking_copies(device, monkeypatch):
    monkeypatch.setattr(transfer, "QUEUEING", {"cuda"})
    check_step("log", DEVICE, batch=made_up.transitions(0, 4))
    assert device.counts["waits"] > device.counts["copies"] > 0


def test_a_query_that_was_not_expected_costs_one_copy(device):
    network = DRRN(2, size=16).to(DEVICE)
    batch = made_up.batch([[t] for t in made_up.transitions(0, 6)])
    encoding, moves = network.encode(batch.inputs), batch.moves
    device.counts.clear()
    expected = network.q_values(encoding, moves.before, moves.action)
    assert device.counts["copies"] == 0
    backwards = network.q_values(encoding, moves.before[::-1], moves.action[::-1])
    assert device.counts["copies"] == 1
    torch.testing.assert_close(backwards.cpu().flip(0), expected.cpu())


def test_arrays_of_any_type_and_layout_share_a_copy(device):
    grid, beside = np.arange(15).reshape(3, 5), torch.zeros(1, device=DEVICE)
    arrays = [grid % 2 == 0, grid.T, grid[:, ::-2].astype(np.float32), grid / 7]
    shipped = ship({"arrays": arrays, "other": (None, 3)}, DEVICE)
    moved = [to_device(array, beside) for array in shipped["arrays"]]
    assert device.counts["copies"] == 1 and shipped["other"] == (None, 3)
    for array, tensor in zip(arrays, moved, strict=True):
        np.testing.assert_array_equal(tensor.cpu().numpy(), array, strict=True)
    assert to_device(shipped["arrays"][1] + 1, beside).cpu().tolist() == (grid.T + 1).tolist()
