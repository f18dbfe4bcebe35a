from contextlib import closing

import pytest

from support.program import Program
from support.serving import Server


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """On the bundled evidence, for tests that only ask."""
    with closing(Program(tmp_path_factory.mktemp("server"))) as program:
        yield Server(program)
