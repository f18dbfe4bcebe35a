"""A real pause and a real load on the host are named. noise_test.cpp has the other noise."""

import os
import signal
import subprocess
import sys
import time

from support.measuring import FIRST_CALL_IN_WINDOW
from support.waiting import wait_until


def test_a_paused_meter_fails_the_run(gpu, worker, measure):
    worker.arm(first_generation_s=0.4)
    running = measure.start(precision="FP16", tokens=300, iterations=1)
    wait_until(lambda: len(worker.log("generate")) == FIRST_CALL_IN_WINDOW, "the window opens")
    running.signal(signal.SIGSTOP)
    time.sleep(5)
    running.signal(signal.SIGCONT)
    assert "paused" in measure.finish(running).expect(4).run("FP16")["error"]


def test_a_loaded_host_is_recorded_and_named(gpu, measure):
    # One CPU for both, so that the test costs a large machine no more than a small one.
    everywhere = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(everywhere)})
    with subprocess.Popen(["nice", sys.executable, "-Sc", "while True: pass"]) as spinner:
        try:
            measured = measure(precision="FP16", tokens=100)
        finally:
            spinner.kill()
            os.sched_setaffinity(0, everywhere)
    assert measured.run("FP16")["host_load"]["others_percent"] > 80
    assert measured.energy("FP16")["environment"]["host_cpu_percent"]["busy"] > 80
    assert "(FP16 in repeat 1)" in measured.warnings
