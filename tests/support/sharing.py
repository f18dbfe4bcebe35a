"""One slow result for many tests, made once even where xdist spreads them over processes."""

import fcntl
import os
import pickle
from contextlib import closing
from types import SimpleNamespace

from support.measuring import Measure
from support.program import Program
from support.scripted_worker import ScriptedWorker


def make_once(tmp_path_factory, name, make):
    """What `make(folder)` returned to the first test that asked for `name`."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / f"shared-{name}"
    folder.mkdir(exist_ok=True)
    saved = folder / "result.pickle"
    with open(folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not saved.exists():
            attempt = folder / f"attempt-{len(list(folder.iterdir()))}"
            attempt.mkdir()
            saved.write_bytes(pickle.dumps(make(attempt)))
        return pickle.loads(saved.read_bytes())


def measure_once(tmp_path_factory, name, scenario, with_gpu=True):
    """Runs `scenario(measure, worker, gpu)`, which returns a Measurement that tests only read.

    The result has `measured`, `worker` and `gpu`.
    """

    def make(folder):
        with closing(Program(folder)) as program:
            gpu = program.install_gpu() if with_gpu else None
            worker = ScriptedWorker(folder)
            measured = scenario(Measure(program, worker), worker, gpu)
        return SimpleNamespace(measured=measured, worker=worker, gpu=gpu)

    return make_once(tmp_path_factory, name, make)
