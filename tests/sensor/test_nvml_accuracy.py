"""Energy against the stand-in's known truth, from each of NVML's sources."""

import pytest

from stand_in.gpu import COUNTER, POWER, delayed
from support.measuring import mean_watts
from support.sharing import measure_once
from support.traces import trace_of

ONE_SECOND_WINDOW = {"tokens": 25, "iterations": 4}
TRUE_WATTS = {"FP16": 200, "NF4": 100}


def assert_true_power(measured):
    for arm, watts in TRUE_WATTS.items():
        assert mean_watts(measured.run(arm)) == pytest.approx(watts, rel=0.005)


def window_of(worker, arm, iterations):
    generations = worker.log("generated", precision=arm)[-iterations:]
    return generations[0]["start"], generations[-1]["end"]


def test_polled_power_errs_by_under_half_a_percent_on_one_second(gpu, worker, measure):
    measured = measure(**ONE_SECOND_WINDOW)
    assert measured.session["sensor"]["kind"] == "nvml"
    assert_true_power(measured)
    for arm in TRUE_WATTS:
        run = measured.run(arm)
        start, end = window_of(worker, arm, 4)
        # The window holds all of the work, and the messages at its two ends.
        assert run["seconds"] >= end - start - 0.002
        assert run["joules"] >= 0.995 * gpu.joules(start, end)
        assert run["counter_joules"] is not None
    assert "POWER_INSTANT" in measured.energy("NF4")["measurement"]["source"]


def test_a_sound_counter_agrees_to_within_its_steps(protocol_session):
    measured = protocol_session.measured
    for run in measured.runs:
        assert run["counter_joules"] == pytest.approx(run["joules"], abs=0.2 * mean_watts(run))
    assert "counter" not in measured.warnings


@pytest.fixture(scope="module")
def by_counter(tmp_path_factory):
    def scenario(measure, _worker, gpu):
        gpu.set(log_calls=1, refresh_s=0.01, counter_loss_s=0.01)
        return measure(sensor="nvml-counter", **ONE_SECOND_WINDOW)

    return measure_once(tmp_path_factory, "counter", scenario)


def test_the_counter_alone_gives_the_energy(by_counter):
    measured = by_counter.measured
    assert measured.session["sensor"]["kind"] == "nvml-counter"
    for arm, watts in TRUE_WATTS.items():
        assert mean_watts(measured.run(arm)) == pytest.approx(watts, rel=0.1)


def test_the_counter_is_not_disturbed_by_polling(by_counter):
    reads = [time for time, _, _ in by_counter.gpu.calls(*POWER, *COUNTER)]
    for arm in TRUE_WATTS:
        start, end = window_of(by_counter.worker, arm, 4)
        assert [time for time in reads if start < time < end] == []


def test_a_counter_report_claims_no_polling(by_counter):
    report = by_counter.measured.energy("NF4")
    assert report["schema_version"] == "ecocompute-energy/1.3+ext"
    assert "power_trace" not in report
    assert "sample_rate_hz" not in report["measurement"]
    assert by_counter.measured.run("NF4")["achieved_rate_hz"] is None


def test_slow_calls_do_not_lower_the_rate(gpu, measure):
    gpu.set(**delayed(POWER, 0.007), **delayed(COUNTER, 0.004))
    measured = measure(sample_rate=20, tokens=50, iterations=4)
    assert_true_power(measured)
    # A stall of the host may cost one run a sample; a sampler that drifts would cost both.
    assert max(run["achieved_rate_hz"] for run in measured.runs) >= 0.98 * 20


def test_the_least_rate_that_may_be_asked_is_achieved(gpu, measure):
    measured = measure(sample_rate=10, tokens=33, iterations=3)
    assert all(10 <= run["achieved_rate_hz"] < 13 for run in measured.runs)


def test_the_recorded_rate_is_that_of_the_trace(protocol_session):
    measured = protocol_session.measured
    for run in measured.runs:
        _, rows = trace_of(measured, run["arm"], repeat=run["repeat"])
        traced_hz = (len(rows) - 1) / (rows[-1][0] - rows[0][0])
        assert run["achieved_rate_hz"] == pytest.approx(traced_hz, rel=0.005)
        report = measured.energy(run["arm"], run["repeat"])
        assert abs(report["measurement"]["sample_rate_hz"] - traced_hz) < 1
    assert max(run["achieved_rate_hz"] for run in measured.runs) >= 0.98 * 16
