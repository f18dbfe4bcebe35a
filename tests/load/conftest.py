import pytest

from support import traffic


@pytest.fixture(scope="session")
def crossing(tmp_path_factory):
    return traffic.crossing_session(tmp_path_factory)
