import sys

import pytest

from support.sharing import make_once
from support.wheels import run, wheel_for_tests


@pytest.fixture(scope="session")
def environment(tmp_path_factory):
    wheel = wheel_for_tests(tmp_path_factory)

    def install(folder):
        run(sys.executable, "-m", "venv", folder / "my env")
        run(folder / "my env/bin/python", "-m", "pip", "install", "--no-index", wheel)
        return folder / "my env"

    return make_once(tmp_path_factory, "installed-wheel", install)
