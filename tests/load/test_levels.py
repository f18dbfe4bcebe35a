"""One session of three levels on the stand-in server and card, and all that follows from it."""

import csv
import math
import statistics

import pytest

from support.program import read_json

LEVELS = (3, 24, 150)
ARMS = ("FP16", "AWQ")


def test_the_answer_names_both_signs_and_both_capacities(crossing):
    measured = crossing.measured
    session = measured.session
    assert [(load["rate"], load["concurrency"]) for load in session["loads"]] == [
        (level, None) for level in LEVELS
    ]
    assert [measured.at(level, "AWQ")["verdict"] for level in LEVELS] == [
        "saves",
        "costs",
        "uncertain",
    ]
    assert session["sign_changes"] == [{"arm": "AWQ", "between": [3, 24]}]
    assert session["capacity"] == [
        {"arm": "FP16", "rate": 24, "concurrency": None},
        {"arm": "AWQ", "rate": 150, "concurrency": None},
    ]
    saving, cost = (abs(measured.at(level, "AWQ")["delta_percent"]) for level in (3, 24))
    assert (
        f"AWQ saves {saving:.0f}% energy at 3 requests a second, and costs {cost:.0f}% more energy "
        "at 24. It meets your latency limit at up to 150 requests a second; FP16 only up to 24."
    ) in measured.stdout


@pytest.mark.parametrize(("level", "within"), [(3, 0.04), (24, 0.02), (150, 0.02)])
@pytest.mark.parametrize("arm", ARMS)
def test_joules_per_request_are_the_true_ones(crossing, level, within, arm):
    truths = [
        crossing.servers.true_joules_per_token(crossing.gpu, crossing.measured, level, arm, repeat)
        for repeat in (1, 2, 3)
    ]
    result = crossing.measured.at(level, arm)
    assert result["joules_per_request"] == pytest.approx(
        20 * statistics.geometric_mean(truths), rel=within
    )
    assert result["watts"] == pytest.approx(result["joules_per_request"] * result["requests_per_s"])


def test_a_card_that_is_always_busy_costs_its_power_over_the_rate(crossing):
    assert crossing.measured.at(24, "FP16")["joules_per_request"] == pytest.approx(
        200 / 24, rel=0.02
    )


def test_the_interval_is_that_of_the_paired_repeats(crossing):
    def log_cost(arm, repeat):
        run = crossing.measured.run_at(24, arm, repeat)
        return math.log(run["joules"] / run["tokens"])

    logs = [log_cost("AWQ", repeat) - log_cost("FP16", repeat) for repeat in (1, 2, 3)]
    reach = 4.302653 * statistics.stdev(logs) / math.sqrt(3)
    ends = [100 * math.expm1(statistics.mean(logs) + side * reach) for side in (-1, 1)]
    assert crossing.measured.at(24, "AWQ")["confidence_interval"] == pytest.approx(ends, rel=1e-5)


def test_latencies_are_those_of_the_rows_of_all_repeats(crossing):
    for level, arm in ((24, "AWQ"), (150, "FP16")):
        rows = [
            row
            for repeat in (1, 2, 3)
            for row in crossing.measured.requests(level, arm, repeat, "window")
        ]
        result = crossing.measured.at(level, arm)
        assert result["requests"] == len(rows) == 3 * 2 * level
        assert result["attainment"] == sum(row["met_limits"] == "true" for row in rows) / len(rows)
        times = sorted(float(row["ttft_ms"]) for row in rows)
        for name, share in (("p50", 0.5), ("p95", 0.95), ("p99", 0.99)):
            low, high = (
                times[min(len(times), round(len(times) * (share + by))) - 1] for by in (-0.01, 0.01)
            )
            assert 0.999 * low <= result["ttft_ms"][name] <= 1.001 * high
    for row in crossing.measured.requests(24, "AWQ"):
        due, first, last = (
            float(row[key]) for key in ("scheduled_s", "first_token_s", "last_token_s")
        )
        assert float(row["ttft_ms"]) == pytest.approx(1e3 * (first - due), abs=0.01)
        assert float(row["tpot_ms"]) == pytest.approx(1e3 * (last - first) / 19, abs=0.01)


def test_a_saturated_level_ends_on_time_and_has_no_delta(crossing):
    measured = crossing.measured
    assert [measured.at(level, "FP16")["saturated"] for level in LEVELS] == [False, False, True]
    result = measured.at(150, "FP16")
    assert result["meets_limits"] is False
    assert result["joules_per_request"] > 0
    assert result["requests_per_s"] < 75
    assert measured.at(150, "AWQ")["delta_percent"] is None
    assert measured.at(150, "AWQ")["confidence_interval"] is None
    rows = measured.requests(150, "FP16", phase="window")
    unfinished = [row for row in rows if row["status"] == "unfinished"]
    assert len(unfinished) > len(rows) / 2
    assert {row["met_limits"] for row in unfinished} == {"false"}
    last = rows[-1]
    waited_s = float(last["ended_s"]) - float(last["scheduled_s"])
    assert float(last["ttft_ms"]) == pytest.approx(1e3 * waited_s, abs=0.01)
    assert waited_s < 1.5  # a drain would have taken 2


def test_an_arm_starts_once_in_a_repeat_and_no_prompt_comes_twice(crossing):
    assert [len(crossing.servers.log(arm, "start")) for arm in ARMS] == [3, 3]
    prompts = [e["prompt"] for arm in ARMS for e in crossing.servers.log(arm, "request")]
    assert len({prompt[:60] for prompt in prompts}) == len(prompts)


def test_nothing_passes_for_the_protocols(crossing, ecocompute):
    measured = crossing.measured
    assert measured.session["format"] == "ecocompute-session/2"
    assert measured.session["best"] == []
    assert [(r["joules_per_token"], r["eco_gate"]) for r in measured.session["results"]] == 2 * [
        (None, "lock_fp16")
    ]
    run = measured.run_at(3, "AWQ")
    report = read_json(measured.out / run["energy_json"])
    assert (measured.out / run["requests_csv"]).with_name("power_trace.csv").exists()
    assert report["schema_version"].endswith("+ext")
    assert "it was measured under load" in report["extensions"]
    flat = read_json(measured.out / measured.at(3, "AWQ")["report"])
    assert flat["schema"].endswith("+ext")
    assert (flat["rate"], flat["window"], flat["recommendation"]) == (3, "load", "uncertain")
    validated = ecocompute("validate", measured.out).expect(1).stdout
    assert "22 reports: 22 schema-valid" in validated
    assert "window load at 24/s" in validated


def test_the_store_keeps_each_level_apart(crossing, ecocompute):
    for _ in range(2):
        ecocompute("import", crossing.measured.out).expect(0)
    rows = ecocompute("list", "--mine", "--all", "--json").expect(0).json
    assert sorted((row["arm"], row["rate"], row["window"]) for row in rows) == sorted(
        (arm, level, "load") for arm in ARMS for level in LEVELS
    )
    compared = {row["rate"]: row["delta_percent"] for row in rows if row["arm"] == "AWQ"}
    assert compared[150] is None
    assert compared[3] == pytest.approx(crossing.measured.at(3, "AWQ")["delta_percent"], abs=0.01)
    table = ecocompute("convert", crossing.measured.out, "--to", "csv").expect(0).stdout
    assert {row["rate"] for row in csv.DictReader(table.splitlines())} >= {"3.0", "24.0"}


def test_the_page_has_the_answer_and_the_charts(crossing):
    page = (crossing.measured.out / "report.html").read_text()
    for words in (
        "at up to 150 requests a second; FP16 only up to 24.",
        "Energy per request against load",
        "Latency against load",
        "Energy against latency",
        "the latency limit",
    ):
        assert words in page


def optimize(ecocompute, crossing, demand, *flags):
    return (
        ecocompute("optimize", crossing.measured.out, "--demand", demand, "--json", *flags)
        .expect(0)
        .json
    )


def test_a_demand_at_a_level_takes_its_power_all_year(crossing, ecocompute):
    answer = optimize(ecocompute, crossing, 3, "--pue", 1.5, "--price", 0.2, "--carbon", 400)
    kwh = crossing.measured.at(3, "AWQ")["watts"] * 8.76 * 1.5
    assert (answer["recommended"]["arm"], answer["recommended"]["replicas"]) == ("AWQ", 1)
    assert answer["recommended"]["per_year"] == pytest.approx(
        {"kwh": kwh, "money": 0.2 * kwh, "kg_co2": 0.4 * kwh}
    )
    assert answer["tied_with"] == []
    assert optimize(ecocompute, crossing, 24)["recommended"]["arm"] == "FP16"


def test_a_demand_past_capacity_takes_replicas_and_interpolates(crossing, ecocompute):
    answer = optimize(ecocompute, crossing, 200)
    assert [(arm["arm"], arm["replicas"]) for arm in answer["arms"]] == [("AWQ", 2), ("FP16", 9)]
    low, high = (crossing.measured.at(level, "AWQ")["watts"] for level in (24, 150))
    watts = low + (high - low) * (100 - 24) / (150 - 24)
    assert answer["recommended"]["per_year"] == {
        "kwh": pytest.approx(2 * watts * 8.76),
        "money": None,
        "kg_co2": None,
    }


def test_the_cards_price_is_added_and_then_decides(crossing, ecocompute):
    by_energy = optimize(
        ecocompute, crossing, 200, "--card-hour-price", 2, "--objective=min_energy"
    )
    costs = {arm["arm"]: arm["per_year"]["card_cost"] for arm in by_energy["arms"]}
    assert costs == {"AWQ": 2 * 2 * 8760, "FP16": 9 * 2 * 8760}
    # FP16 takes less energy at its own capacity, but here it needs a second card.
    by_cost = optimize(ecocompute, crossing, 25, "--card-hour-price", 2)
    assert (by_cost["objective"], by_cost["tied_with"]) == ("min_cost", [])
    best = by_cost["recommended"]
    assert (best["arm"], best["cards"], best["replicas"]) == ("AWQ", 1, 1)
    assert best["gpu_model"] and best["ttft_ms"] > 0 and best["tpot_ms"] > 0


def test_no_arm_wins_between_levels_where_the_sign_changes(crossing, ecocompute):
    answer = optimize(ecocompute, crossing, 6)
    assert len(answer["tied_with"]) == 1
    assert any("measure --rate 6" in line for line in answer["assumptions"])


def test_a_demand_below_every_level_is_only_bounded(crossing, ecocompute):
    best = optimize(ecocompute, crossing, 0.1)["recommended"]
    assert best["upper_bound"]
    assert best["watts_per_replica"] == crossing.measured.at(3, "AWQ")["watts"]
    command = ("optimize", crossing.measured.out, "--demand", 0.1)
    text = ecocompute(*command).expect(0).stdout
    assert "at most" in text and "upper bounds" in text
    assert "below its lowest measured level" in ecocompute(*command, "--verbose").expect(0).stdout


def test_optimize_refuses_what_does_not_go_together(crossing, ecocompute, sensorless_session):
    out = crossing.measured.out
    assert "needs --demand" in ecocompute("optimize", out).expect(64).stderr
    assert "needs a session" in ecocompute("optimize", "--demand", 3).expect(64).stderr
    assert "--gpu" in ecocompute("optimize", out, "--demand", 3, "--gpu", "T4").expect(64).stderr
    ecocompute("optimize", out, "--demand", 0).expect(64)
    assert (
        "fixed batch"
        in ecocompute("optimize", sensorless_session.measured.out, "--demand", 3).expect(2).stderr
    )
