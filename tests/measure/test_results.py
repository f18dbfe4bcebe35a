"""From runs to an answer: paired deltas, intervals, the gate, and the best arm."""

import math
import statistics

import pytest

from support.measuring import own_arms
from support.sharing import measure_once

# Two-sided 95% points of Student's t, by degrees of freedom.
T_95 = {3: 3.182446305, 4: 2.776445105}


def percent(log_ratio):
    return 100 * math.expm1(log_ratio)


def log_ratios(measured, arm, key="joules"):
    repeats = sorted({run["repeat"] for run in measured.runs})
    return [math.log(measured.run(arm, n)[key] / measured.run("FP16", n)[key]) for n in repeats]


def test_the_delta_is_the_geometric_mean_of_pairs_with_a_t_interval(protocol_session):
    measured = protocol_session.measured
    result, logs = measured.result("NF4"), log_ratios(measured, "NF4")
    mean, half_width = statistics.mean(logs), T_95[3] * statistics.stdev(logs) / 2
    assert result["n"] == 4
    assert result["delta_percent"] == pytest.approx(percent(mean), abs=1e-3)
    expected = [percent(mean - half_width), percent(mean + half_width)]
    assert result["confidence_interval"] == pytest.approx(expected, abs=1e-3)


def test_power_and_time_explain_the_delta(protocol_session):
    measured = protocol_session.measured
    result = measured.result("NF4")
    assert result["power_ratio"] == pytest.approx(0.81, rel=0.005)
    time_ratio = math.exp(statistics.mean(log_ratios(measured, "NF4", "seconds")))
    assert result["time_ratio"] == pytest.approx(time_ratio, rel=1e-4)
    assert result["power_ratio"] * time_ratio == pytest.approx(
        1 + result["delta_percent"] / 100, rel=1e-4
    )
    assert result["watts"] == pytest.approx(162, rel=0.005)
    assert result["joules_per_token"] * result["tokens_per_s"] == pytest.approx(162, rel=0.01)


# The powers lie far apart, so that no delay on a busy host can change a verdict.
ARMS = {
    "FP16": {"watts": 300},
    "THRIFTY": {"watts": 3, "perplexity": 10.1},
    "LOSSY": {"watts": 0.1, "perplexity": 12},
    "UNSCORED": {"watts": 1, "perplexity": None},
    "COSTLY": {"watts": 30_000},
    "ERRATIC": {"watts": [30, 3000]},
}


@pytest.fixture(scope="module")
def contest(tmp_path_factory):
    def scenario(measure, worker, gpu):
        gpu.set(idle_watts=0.01, power_limit_w=50_000, degrees_per_watt=0)
        for arm, settings in ARMS.items():
            worker.arm(arm, **settings)
        return measure(repeats=2, max_perplexity_increase=5, **own_arms(*list(ARMS)[1:]))

    return measure_once(tmp_path_factory, "contest", scenario).measured


@pytest.mark.parametrize(
    ("arm", "recommendation", "gate", "words"),
    [
        ("THRIFTY", "quantize", "allow_quant", "saves"),
        ("LOSSY", "quantize", "lock_fp16", "over your limit"),
        ("UNSCORED", "quantize", "lock_fp16", "quality was not measured"),
        ("COSTLY", "do_not_quantize", "lock_fp16", "costs"),
        ("ERRATIC", "uncertain", "lock_fp16", "too close to call"),
    ],
)
def test_the_interval_and_the_quality_limit_decide(contest, arm, recommendation, gate, words):
    for record in (contest.result(arm), contest.flat_report(arm)):
        assert (record["recommendation"], record["eco_gate"]) == (recommendation, gate)
    (sentence,) = [
        line for line in contest.stdout.splitlines() if line.startswith(arm) and line.endswith(".")
    ]
    assert words in sentence


def test_the_best_arm_is_named_among_those_within_the_quality_limit(contest):
    assert contest.session["best"] == ["THRIFTY"]
    assert "\nUse THRIFTY.\nTHRIFTY saves" in contest.stdout


def test_arms_that_cannot_be_told_apart_are_a_tie(gpu, worker, measure):
    gpu.set(idle_watts=0.01)
    worker.arm("NF4", watts=[0.2, 0.3], perplexity=10)
    worker.arm("INT8", watts=[0.3, 0.2])
    measured = measure(precision="NF4,INT8", repeats=2)
    assert sorted(measured.session["best"]) == ["INT8", "NF4"]
    assert "cannot tell them apart" in measured.stdout


def test_until_ci_stops_after_five_repeats_that_suffice(gpu, measure):
    measured = measure(until_ci=30, repeats=None, iterations=1, tokens=45)
    logs = log_ratios(measured, "NF4")
    mean, half_width = statistics.mean(logs), T_95[4] * statistics.stdev(logs) / math.sqrt(5)
    assert measured.result("NF4")["n"] == 5
    assert measured.result("NF4")["confidence_interval"] == pytest.approx(
        [percent(mean - half_width), percent(mean + half_width)], abs=1e-3
    )


def test_until_ci_keeps_the_first_five_repeats_deviation_up_to_max_repeats(gpu, worker, measure):
    worker.arm("NF4", watts=[80, 120, 90, 110, 100, 100])
    measured = measure(until_ci=0.5, max_repeats=6, repeats=None, iterations=1, tokens=45)
    logs = log_ratios(measured, "NF4")
    mean, half_width = statistics.mean(logs), T_95[4] * statistics.stdev(logs[:5]) / math.sqrt(6)
    assert measured.result("NF4")["n"] == 6
    assert measured.result("NF4")["confidence_interval"] == pytest.approx(
        [percent(mean - half_width), percent(mean + half_width)], abs=1e-3
    )
    assert "--max-repeats" in measured.warnings
