"""Outliers, drift, pauses and a loaded host are named, and never make an answer surer."""

import os
import signal
import subprocess
import sys
import time

import pytest

from support.measuring import FIRST_CALL_IN_WINDOW
from support.waiting import wait_until


def test_a_slow_baseline_after_the_pilot_widens_the_interval(gpu, worker, measure):
    worker.arm("FP16", tokens_per_s=[100] * 5 + [10] + [100] * 4)
    worker.arm("NF4", watts=[205, 235])
    measured = measure(until_ci=2, max_repeats=8, repeats=None, iterations=1)
    result = measured.result("NF4")
    low, high = result["confidence_interval"]
    assert low < 10 < high
    assert (result["recommendation"], result["disturbed"]) == ("uncertain", True)
    assert "Outlier: in repeat" in measured.warnings
    assert "saves" not in measured.stdout


@pytest.mark.parametrize("sensor", ["auto", "none"])
def test_one_slow_repeat_is_named(gpu, worker, measure, sensor):
    worker.arm("FP16", tokens_per_s=[50, 50, 5, 50])
    worker.arm("NF4", tokens_per_s=50, watts=220)
    measured = measure(repeats=4, iterations=1, sensor=sensor)
    (warning,) = [line for line in measured.session["warnings"] if "FP16 was" in line]
    assert "3, FP16" in warning
    assert "the runs were disturbed" in measured.stdout
    assert "saves" not in measured.stdout


def test_without_a_sensor_a_disturbed_baseline_gives_no_saving(worker, measure):
    worker.arm("FP16", tokens_per_s=[100, 20, 20, 20, 20, 20])
    worker.arm("NF4", tokens_per_s=60)
    measured = measure(repeats=6, iterations=1)
    assert "point the other way" in measured.stdout
    assert "saves" not in measured.stdout


def test_reading_a_prompt_is_no_swing(gpu, worker, measure):
    worker.arm(tokens_per_s=35)
    for call in range(1, 6):
        burst = {"settings": {"shown_watts": 420}, "then": {"shown_watts": ""}, "after_s": 0.3}
        worker.fault("change_card", call=call, **burst)
    assert measure(precision="FP16", iterations=4).run("FP16")["swing_error_percent"] < 12


def test_drift_is_named(worker, measure):
    worker.arm(tokens_per_s=[60, 42, 29, 20])
    assert "Every arm drifted" in measure(repeats=4).warnings


@pytest.mark.parametrize("sensor", ["auto", "nvml-counter", "none"])
def test_a_paused_meter_fails_the_run(gpu, worker, measure, sensor):
    worker.arm(first_generation_s=0.4)
    running = measure.start(precision="FP16", tokens=300, iterations=1, sensor=sensor)
    wait_until(lambda: len(worker.log("generate")) == FIRST_CALL_IN_WINDOW, "the window opens")
    running.signal(signal.SIGSTOP)
    time.sleep(5)
    running.signal(signal.SIGCONT)
    assert "paused" in measure.finish(running).expect(4).run("FP16")["error"]


@pytest.mark.parametrize("sensor", ["auto", "none"])
def test_a_paused_worker_fails_the_run(gpu, worker, measure, sensor):
    worker.fault("stall", precision="FP16", call=FIRST_CALL_IN_WINDOW + 1, seconds=5)
    measured = measure(sensor=sensor, expect=4)
    assert "generation 2 of the window" in measured.run("FP16")["error"]
    assert measured.run("NF4")["status"] == "ok"


def test_a_slow_first_generation_is_no_pause(worker, measure):
    worker.fault("stall", call=1, seconds=3)
    assert measure(precision="FP16", warmup=0).run("FP16")["status"] == "ok"


def test_a_long_gap_in_the_readings_fails_the_run(gpu, worker, measure):
    gap = {"settings": {"glitch_every": 1}, "then": {"glitch_every": 0}, "after_s": 2.5}
    worker.fault("change_card", call=FIRST_CALL_IN_WINDOW + 1, **gap)
    measured = measure(precision="FP16", iterations=30, expect=4)
    assert "could not be read for" in measured.run("FP16")["error"]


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
