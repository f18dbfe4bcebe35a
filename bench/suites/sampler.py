"""CPU time of the whole `ecocompute` process inside a window, beside a plain Python poller."""

import sys
import time

from harness.figure import Figure
from harness.metering import own_card, start_long_window
from harness.process import BASELINES, cpu_seconds, output_of

MOST_PERCENT = {16: 0.1, 100: 0.4}
SECONDS = 10


def our_share(measure, rate_hz):
    running = start_long_window(measure, SECONDS + 1, rate_hz)
    start, cpu = time.monotonic(), cpu_seconds(running.process.pid)
    time.sleep(SECONDS)
    share = (cpu_seconds(running.process.pid) - cpu) / (time.monotonic() - start)
    (run,) = measure.finish(running).expect(0).runs
    return share, run["achieved_rate_hz"]


def figures(program):
    for rate_hz, most in MOST_PERCENT.items():
        with own_card(program, f"{rate_hz}-hz") as (_, measure):
            share, achieved_hz = our_share(measure, rate_hz)
            poller = [sys.executable, BASELINES / "plain_poller.py", rate_hz, SECONDS]
            env = measure.program.env
            beside = {
                "pynvml loop": 100 * float(output_of(poller, env)),
                "only sleeping": 100 * float(output_of([*poller, "--only-sleep"], env)),
                "achieved Hz": achieved_hz,
            }
        yield Figure(f"CPU at {rate_hz} Hz", 100 * share, "% of a core", beside, ("under", most))
