"""Each rule of levels B and C, broken alone."""

import csv
from random import Random

import pytest

from support.reports import GONE, SHARED, Run, Sample, changed, clauses, write

SAMPLE = Sample()
RESULTS = SAMPLE.report["results"]
FP16 = {
    "workload/precision": "FP16",
    "results/fp16_energy_per_token_mj": GONE,
    "results/vs_fp16_energy_pct": GONE,
}
QUALITY = {
    "metric": "perplexity",
    "basis": "measured",
    "value": 10.1016,
    "mean_nll": 2.312693,
    "fp16_value": 9.6201,
    "delta_vs_fp16_pct": 5.005,
}


def nudged(key, by):
    return {f"results/{key}": round(RESULTS[key] + by, 6)}


def judge(ecocompute, document, *flags, expect):
    path = write(ecocompute.folder / "energy.json", document)
    return ecocompute("validate", path, "--json", *flags).expect(expect).json


@pytest.mark.parametrize(
    ("changes", "clause"),
    [
        ({"schema_version": "ecocompute-energy/1.1"}, "4.5.2"),
        ({"results/basis": "extrapolated"}, "3"),
        ({"measurement_source": "tdp"}, "4.1.4"),
        ({"measurement_source": "direct-rapl"}, "4.1.4"),
        ({"measurement/method": "a wall meter"}, "4.1.1"),
        ({"results/vs_fp16_energy_pct": None}, "4.2.1"),
        (FP16 | {"results/vs_fp16_energy_pct": 0}, "4.2.2"),
        ({"measurement/tokens_per_run": 128, "measurement/iterations": 20}, "4.3.2"),
        ({"workload/decoding": "sampling"}, "4.3.2"),
        ({"engine": {"name": "vLLM", "version": "1"}}, "4.3.2"),
        ({"workload/context_length": 0}, "4.3.3"),
        ({"measurement/warmup": 0}, "4.3.4"),
        ({"measurement/window": GONE}, "4.4.1"),
        ({"scenario": "Offline"}, "5"),
        ({"workload/params_b": None}, "4.5.1"),
        ({"workload/model_name": " "}, "4.5.1"),
        ({"results/energy_per_token_mj": None}, "4.5.1"),
        ({"results/avg_power_watts": GONE}, "4.5.1"),
        ({"results/throughput_tokens_per_s": GONE}, "4.5.1"),
        ({"software": {}}, "4.5.1"),
        ({"software/packages/torch": ""}, "4.5.1"),
        ({"engine": {"name": "transformers", "version": ""}}, "4.5.1"),
        ({"software/packages/bitsandbytes": "0.50.2"}, "4.5.3"),
        ({"software/differs_from_reference_pins": ["accelerate missing != 1.14.0"]}, "4.5.3"),
        ({"provenance/image": 7}, "4.5.4"),
        ({"thermal/temperature_end_c": None}, "4.6.1"),
        ({"thermal/steady_state_reached": True}, "4.6.1"),
        ({"thermal/temperature_peak_c": 40}, "4.6.1"),
        ({"thermal/cooldown_s": -1}, "4.6.2"),
        ({"thermal/cooldown_s": 0, "thermal/note": "FP16 ran first."}, "4.6.2"),
        ({"thermal/arm_order": "Fixed"}, "4.6.2"),
        ({"thermal/arm_order": "as it came"}, "4.6.2"),
        ({"results/total_energy_joules": -1}, "4.1.3"),
        ({"results/fp16_energy_per_token_mj": 0}, "4.1.3"),
        ({"results/avg_power_watts": 100}, "4.1.3"),
        ({"results/tokens_generated": 2561}, "4.1.8"),
        (nudged("energy_per_token_mj", 0.002), "4.1.8"),
        (nudged("vs_fp16_energy_pct", 0.1), "4.2.1"),
        ({"quality": QUALITY | {"delta_vs_fp16_pct": 5.008}}, "format"),
        ({"quality": QUALITY | {"mean_nll": 2.3128}}, "format"),
    ],
    ids=str,
)
def test_a_broken_rule_stops_at_level_a(ecocompute, changes, clause):
    result = judge(ecocompute, changed(SAMPLE.untraced, changes), expect=1)
    assert (result["verdict"], clauses(result)) == ("schema-valid", [clause])
    assert all(detail["place"] and detail["remedy"] for detail in result["details"])


@pytest.mark.parametrize(
    "changes",
    [
        {},
        FP16,
        {"quality": QUALITY},
        {"schema_version": "ecocompute-energy/1.2"},
        {"measurement/tokens_per_run": 256.0},
        {"thermal/cooldown_s": 0, "thermal/note": "No cooldown."},
        {"thermal": {"mode": "cold", "basis": "unavailable", "arm_order": "randomized"}},
        {"software/packages/bitsandbytes": "0.50.2", "software/matches_reference_pins": False},
        {"environment": "a draft, so any content passes"},
    ],
    ids=str,
)
def test_what_the_protocol_allows_reaches_level_b(ecocompute, changes):
    result = judge(ecocompute, changed(SAMPLE.untraced, changes), expect=0)
    assert (result["verdict"], result["notes"]) == ("protocol-conformant", [])


def test_level_c_reminds_of_what_one_report_cannot_show(ecocompute, tmp_path):
    path = SAMPLE.write(tmp_path)
    result = ecocompute("validate", path, "--profile", "dataset-eligible", "--json").expect(0).json
    assert result["verdict"] == "dataset-eligible"
    assert len(result["notes"]) == 2


@pytest.mark.parametrize(
    ("changes", "clause"),
    [
        ({"power_trace/files": []}, "4.5/4.4.3"),
        ({"environment/gpu_uuid": None}, "5"),
        ({"environment/clocks_mhz/mem_end": "fast"}, "5"),
        ({"environment/temperature_c": GONE}, "5"),
        (FP16 | {"engine": {"name": "vllm", "version": "1"}}, "4.C"),
    ],
    ids=str,
)
def test_a_lack_of_level_c_stops_at_level_b(ecocompute, tmp_path, changes, clause):
    path = SAMPLE.write(tmp_path, changes)
    result = ecocompute("validate", path, "--profile=dataset-eligible", "--json").expect(1).json
    assert (result["verdict"], clauses(result)) == ("protocol-conformant", [clause])


def test_an_extended_report_says_why_it_stops_and_is_still_checked(ecocompute):
    extended = changed(
        SAMPLE.untraced,
        {
            "schema_version": "ecocompute-energy/1.3+ext",
            "workload/precision": "Q4_0",
            "engine": {"name": "llama.cpp", "version": "b9222"},
            "software": {"nvidia_driver": "570.86.10"},
        },
    )
    result = judge(ecocompute, extended, expect=1)
    assert (result["verdict"], clauses(result)) == ("schema-valid", ["4.8"])
    assert "no precision Q4_0" in result["violations"][0]
    wrong = judge(ecocompute, changed(extended, nudged("vs_fp16_energy_pct", 9)), expect=1)
    assert clauses(wrong) == ["4.2.1", "4.8"]


def test_text_shows_every_violation_in_the_reference_layout(ecocompute, tmp_path):
    report = changed(SAMPLE.untraced, {"measurement/warmup": 0, "thermal": GONE})
    lines = ecocompute("validate", write(tmp_path / "r.json", report)).expect(1).stdout.splitlines()
    assert lines[:5] == [
        "== EcoCompute validation (v1.1-core) ==",
        "schema-valid:        yes (ecocompute-energy/1.3)",
        "protocol violations: 2",
        "  - [§4.3.4] measurement.warmup is 0, but at least one warm-up is needed",
        "       fix: generate once or more before the window, and record how often",
    ]
    assert lines[-2] == "verdict:             schema-valid"
    assert lines[-1].startswith("hint: ")


def test_honest_rounding_never_fails(ecocompute, tmp_path):
    random = Random(1)
    for i in range(60):
        own, baseline = (
            Run(random.uniform(8, 440), random.randint(2, 30), random.randint(1, 4))
            for _ in range(2)
        )
        Sample(own, baseline).write(tmp_path / "many" / str(i))
    results = ecocompute("validate", "many", "--profile=dataset-eligible", "--json").expect(0).json
    assert len(results) == 60


LEVEL_OF_PROFILE = {"v1.1-core": "protocol-conformant", "dataset-eligible": "dataset-eligible"}


@pytest.mark.skipif(not SHARED.exists(), reason="needs ../shared")
def test_the_shared_cases(ecocompute):
    folder = SHARED / "validator-cases"
    with open(folder / "expected.csv", newline="") as table:
        rows = list(csv.DictReader(table))
    assert rows
    for row in rows:
        outcome = ecocompute(
            "validate", folder / row["file"], "--profile", row["profile"], "--json"
        )
        assert outcome.code == int(row["exit_code"]), row
        if row["verdict"] == "unreadable":
            assert (outcome.stdout, outcome.stderr[:6]) == ("", "error:")
            continue
        assert outcome.json["verdict"] == row["verdict"], row
        if row["reference_verdict"] == row["verdict"] == "schema-valid":
            assert set(row["reference_clauses"].split()) <= set(clauses(outcome.json)), row
        if outcome.code == 0 and row["reference_verdict"] != row["verdict"]:
            assert "reference" in " ".join(outcome.json["notes"]), row
        reference_accepts = row["reference_verdict"] == LEVEL_OF_PROFILE[row["profile"]]
        may_accept = "may accept the report" in " ".join(outcome.json["notes"])
        assert may_accept == (outcome.code == 1 and reference_accepts), row


@pytest.mark.skipif(not SHARED.exists(), reason="needs ../shared")
def test_published_measurements_break_no_rule_on_figures(ecocompute):
    paths = sorted((SHARED / "evidence" / "raw" / "reports").glob("2026-11-*.json"))
    results = ecocompute("validate", *paths, "--json").expect(0).json
    assert [result["verdict"] for result in results] == ["protocol-conformant"] * 3
