"""Runs whose energy cannot be trusted, though every read succeeded."""

import pytest

from support.measuring import own_arms
from support.sharing import measure_once


def assert_no_recommendation(measured, arm):
    result = measured.result(arm)
    assert (result["recommendation"], result["eco_gate"]) == ("uncertain", "lock_fp16")
    assert result["withheld"]
    assert measured.flat_report(arm)["recommendation"] == "uncertain"
    assert "No recommendation" in measured.stdout


# https://github.com/ggml-org/llama.cpp/issues/5456
def test_a_silent_fall_back_to_the_cpu_is_rejected(gpu, worker, measure):
    worker.fault("idle_card", op="load", precision="NF4")
    measured = measure(expect=4)
    assert measured.run("FP16")["status"] == "ok"
    assert measured.run("NF4")["joules"] is None
    assert "idle" in measured.run("NF4")["error"]
    assert measured.result("NF4")["recommendation"] == "uncertain"


REASONS = {"CAPPED": 0x4, "SLOWED": 0x8, "HOT": 0x20, "HOTTER": 0x40, "BRAKED": 0x80, "FINE": 0x113}


@pytest.fixture(scope="module")
def strained(tmp_path_factory):
    """A 250 W card on battery. An arm for each clock event, and two that read over the limit."""

    def scenario(measure, worker, gpu):
        gpu.set(power_limit_w=250, power_source=1)
        worker.fault("change_card", op="load", settings={"clock_reasons": 0})
        for arm, bits in REASONS.items():
            worker.fault("change_card", op="load", precision=arm, settings={"clock_reasons": bits})
        worker.arm("BOOSTED", watts=275)
        worker.arm("ABSURD", watts=590)
        return measure(**own_arms(*REASONS, "BOOSTED", "ABSURD"))

    return measure_once(tmp_path_factory, "strained", scenario).measured


@pytest.mark.parametrize("arm", REASONS)
def test_throttling_is_flagged_and_a_power_cap_recorded(strained, arm):
    expected = {"throttled": bool(REASONS[arm] & 0xE8), "power_capped": arm == "CAPPED"}
    for record in (strained.run(arm), strained.energy(arm)["thermal"]):
        assert {key: record[key] for key in expected} == expected
    assert "throttl" in strained.warnings


def test_a_reading_far_above_the_limit_gives_no_recommendation(strained):
    assert_no_recommendation(strained, "ABSURD")
    assert "limit" in strained.result("ABSURD")["withheld"]


def test_a_reading_a_little_above_the_limit_is_believed(strained):
    assert strained.result("BOOSTED")["withheld"] is None


def test_running_on_battery_is_warned_of(strained):
    assert "battery" in strained.warnings


def test_a_limit_that_someone_set_is_recorded(strained):
    environment = strained.energy("FP16")["environment"]
    assert (environment["power_limit_w"], environment["power_lock_applied"]) == (250, True)


def test_a_clean_session_has_nothing_flagged(protocol_session):
    for run in protocol_session.measured.runs:
        assert (run["throttled"], run["power_capped"], run["doubt"]) == (False, False, None)


def test_a_workers_own_doubt_withholds_the_recommendation(gpu, worker, measure):
    worker.arm("NF4", load={"doubt": "its kernels fell back"})
    result = measure(repeats=2).result("NF4")
    assert (result["withheld"], result["eco_gate"]) == ("its kernels fell back", "lock_fp16")
