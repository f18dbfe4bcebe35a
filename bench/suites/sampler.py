"""CPU time of the whole `ecocompute` process inside a window, against a loop that only sleeps."""

import sys
import time

from harness.figure import relative
from harness.metering import own_card, start_long_window
from harness.process import BASELINES, cpu_seconds, output_of

RATES_HZ = (16, 100)
GOAL = ("at most", 1.5)
SECONDS = 10


def our_share(measure, rate_hz):
    running = start_long_window(measure, SECONDS + 1, rate_hz)
    start, cpu = time.monotonic(), cpu_seconds(running.process.pid)
    time.sleep(SECONDS)
    share = (cpu_seconds(running.process.pid) - cpu) / (time.monotonic() - start)
    (run,) = measure.finish(running).expect(0).runs
    return share, run["achieved_rate_hz"]


def figures(program):
    for rate_hz in RATES_HZ:
        with own_card(program, f"{rate_hz}-hz") as (_, measure):
            share, achieved_hz = our_share(measure, rate_hz)
            poller = [sys.executable, BASELINES / "plain_poller.py", rate_hz, SECONDS]
            env = measure.program.env
            beside = {
                "pynvml loop": 100 * float(output_of(poller, env)),
                "only sleeping": 100 * float(output_of([*poller, "--only-sleep"], env)),
                "achieved Hz": achieved_hz,
            }
        what = f"CPU at {rate_hz} Hz"
        yield relative(what, 100 * share, "% of a core", beside, "only sleeping", GOAL)
