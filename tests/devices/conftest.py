import pytest

from tests.devices.pretend import pretend_device


@pytest.fixture
def device():
    with pretend_device() as pretend:
        yield pretend
