import pytest

from support.sweeping import Sweep


@pytest.fixture
def sweep(ecocompute, worker):
    return Sweep(ecocompute, worker)
