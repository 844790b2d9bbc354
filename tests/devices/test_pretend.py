"""The pretend device catches the mistakes that it is there to catch."""

import numpy as np
import pytest
import torch

from loga_pl.networks import inverse_dynamics, transfer
from tests.devices.pretend import DEVICE
from tests.networks.equations import check_step


def test_an_array_that_a_network_leaves_on_the_host(device, monkeypatch):
    monkeypatch.setattr(inverse_dynamics, "to_device", lambda array, _: torch.from_numpy(array))
    with pytest.raises(RuntimeError, match="same device"):
        check_step("log", DEVICE)


def test_a_read_with_no_copy_to_the_host(device):
    with pytest.raises((RuntimeError, TypeError)):
        torch.ones(2, device=DEVICE).numpy()


def test_a_queued_copy_of_unpinned_memory(device):
    with pytest.raises(RuntimeError, match="pinned"):
        torch.ones(2).to(DEVICE, non_blocking=True)


def test_a_read_before_its_copy_has_arrived(device):
    values = torch.ones(2, device=DEVICE)
    assert np.isnan(values.to("cpu", non_blocking=True).numpy()).all()
    assert transfer.Download(values).read().tolist() == [1, 1]
    assert device.counts["waits"] == 1


@pytest.mark.parametrize("read", [float, bool, torch.Tensor.cpu])
def test_each_kind_of_read_counts_as_a_wait(device, read):
    read(torch.ones((), device=DEVICE))
    assert device.counts == {"ops": 1, "waits": 1}
