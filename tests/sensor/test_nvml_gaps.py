"""Reads that fail in mid-run: counted gaps. nvml_accuracy_test.cpp has the breakdowns."""

import pytest

from stand_in import gpu as nvml
from support.measuring import FIRST_CALL_IN_WINDOW, mean_watts, own_arms
from support.sharing import measure_once
from support.traces import trace_of

GLITCH_CODES = {
    "ZERO": 0,
    "UNSUPPORTED": nvml.NOT_SUPPORTED,
    "TIMEOUT": nvml.TIMEOUT,
    "UNKNOWN": nvml.UNKNOWN,
}


@pytest.fixture(scope="module")
def glitchy(tmp_path_factory):
    """An arm for each way that a read fails, with an outage of 0.25 s inside its window."""

    def scenario(measure, worker, gpu):
        gpu.set(log_calls=1)
        for arm, code in GLITCH_CODES.items():
            worker.fault(
                "change_card",
                precision=arm,
                call=FIRST_CALL_IN_WINDOW + 1,
                settings={"glitch_every": 1, "glitch_code": code},
                then={"glitch_every": 0},
                after_s=0.25,
            )
        return measure(iterations=4, **own_arms(*GLITCH_CODES))

    return measure_once(tmp_path_factory, "glitchy", scenario)


@pytest.mark.parametrize("arm", GLITCH_CODES)
def test_failed_and_zero_reads_are_counted_gaps(glitchy, arm):
    run = glitchy.measured.run(arm)
    item, rows = trace_of(glitchy.measured, arm)
    assert 1 <= run["dropped_samples"] <= 5
    assert item["dropped_samples"] == run["dropped_samples"]
    assert {watts for _, watts in rows} == {200}
    assert mean_watts(run) == pytest.approx(200, rel=0.005)


def test_gaps_lower_the_recorded_rate_and_are_warned_of(glitchy):
    assert 10 <= glitchy.measured.run("ZERO")["achieved_rate_hz"] < 0.98 * 16
    assert "Hz" in glitchy.measured.warnings


def test_the_source_does_not_change_over_a_gap(glitchy):
    first_load = glitchy.worker.log("load")[0]["time"]
    assert [call for call in glitchy.gpu.calls("GetPowerUsage") if call[0] > first_load] == []


def test_nvml_stays_initialized_throughout(glitchy):
    log = glitchy.worker.log()
    first_load = glitchy.worker.log("load")[0]["time"]
    last_request = max(entry.get("time", 0) for entry in log)
    calls = glitchy.gpu.calls("Init", "Shutdown")
    assert [call for call in calls if first_load < call[0] < last_request] == []


# https://github.com/ml-energy/zeus/pull/186
def test_a_card_that_refuses_reads_under_50_ms_apart_is_measured(gpu, measure):
    gpu.set(glitch_under_s=0.05, glitch_code=nvml.NOT_SUPPORTED)
    measured = measure(tokens=34, iterations=3)
    assert measured.session["sensor"]["kind"] == "nvml"
    assert "186" in measured.session["sensor"]["source"]
    assert mean_watts(measured.run("FP16")) == pytest.approx(200, rel=0.005)
    assert mean_watts(measured.run("NF4")) == pytest.approx(100, rel=0.005)
