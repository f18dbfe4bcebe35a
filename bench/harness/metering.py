"""Measurements of one arm, for benchmarks of the meter itself."""

import shutil
from contextlib import closing, contextmanager

from support.measuring import Measure, as_flags
from support.program import Program
from support.scripted_worker import ScriptedWorker
from support.waiting import wait_until

ONE_RUN = {"precision": "FP16", "repeats": 1, "warmup": 1, "cooldown": 0, "no_quality": True}
TOKENS_PER_S = 100  # The scripted worker's.


def metered_speed(program, **flags):
    """Tokens a second of a real engine, with the sampler polling."""
    out = program.folder / "out"
    shutil.rmtree(out, ignore_errors=True)
    flags = ONE_RUN | {"sensor": "nvml", "out": out, "json": True} | flags
    (run,) = program("measure", *as_flags(flags), timeout=900).expect(0).json["runs"]
    assert run["achieved_rate_hz"], "the sampler did not run"
    return run["tokens"] / run["seconds"]


@contextmanager
def own_card(program, name):
    """A stand-in card, and `measure` on a scripted worker, apart from any other."""
    with closing(Program(program.folder / name)) as apart:
        yield apart.install_gpu(), Measure(apart, ScriptedWorker(apart.folder))


def start_long_window(measure, seconds, rate_hz):
    """Returns the running command, once it is in a window of one generation."""
    length = {"tokens": seconds * TOKENS_PER_S, "context_length": 100_000, "iterations": 1}
    # The warm-up is as long as the window unless the worker is told to hurry it.
    measure.worker.arm(first_generation_s=0.5)
    running = measure.start(**ONE_RUN, **length, sample_rate=rate_hz)
    wait_until(lambda: len(measure.worker.log("generate")) == 2, "the window opens")
    return running
