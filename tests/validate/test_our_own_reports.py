"""All that `measure` writes validates at the level that it claims."""

import csv
import io
import re

import jsonschema
import pytest

from support.measuring import snapshot
from support.program import read_json
from support.reports import changed, clauses, write

# Only a submission is told which level its reports can reach.
PROTOCOL = {"tokens": 256, "iterations": 10, "preset": "submission", "prompt_tokens": 32}
LEVELS = {"A": "schema-valid", "B": "protocol-conformant", "C": "dataset-eligible"}


@pytest.fixture(autouse=True)
def quick_worker(worker):
    worker.arm(tokens_per_s=2500)


def check_session(ecocompute, measured, as_claimed=True):
    """The clauses that each arm's energy reports break, once all else has been found sound."""
    ecocompute("validate", measured.out / "session.json").expect(0)
    jsonschema.validate(measured.session, ecocompute("schema", "session").json)
    results = ecocompute("validate", measured.out, "--profile=dataset-eligible", "--json").json
    by_path = {result["report"]: result for result in results}
    for arm in measured.session["results"]:
        if arm["report"]:
            flat = by_path.pop(str(measured.out / arm["report"]))
            assert flat["verdict"] == "schema-valid"
            assert not [note for note in flat["notes"] if "yet" in note or "outside" in note]
    broken = {}
    for run in measured.runs:
        if run["energy_json"]:
            result = by_path.pop(str(measured.out / run["energy_json"]))
            broken[run["arm"]] = clauses(result)
            claim = re.search(rf"of {run['arm']} can reach level (.)", measured.stderr)[1]
            assert result["verdict"] == LEVELS[claim] or not as_claimed, result
    assert not by_path
    return broken


def test_the_protocols_workload_reaches_level_c(ecocompute, gpu, measure):
    measured = measure(**PROTOCOL, repeats=2, cooldown=0.3)
    assert check_session(ecocompute, measured) == {"FP16": [], "NF4": []}

    flats = ecocompute("convert", measured.out, "--to", "flat").expect(0).json
    from_the_store = ("stack_id", "crossover_threshold_b")
    for flat, arm in zip(flats, ["FP16", "NF4"], strict=True):
        assert flat == {
            k: v for k, v in measured.flat_report(arm).items() if k not in from_the_store
        }
    one = ecocompute("convert", measured.out / "session.json", "--to=flat", "--arm=nf4").json
    assert one == flats[1]
    table = ecocompute("convert", measured.out, "--to", "csv").expect(0).stdout
    row = list(csv.DictReader(io.StringIO(table)))[1]
    assert [float(row["ci_low"]), float(row["ci_high"])] == one["confidence_interval"]

    before = snapshot(measured.out)
    for arm in ("FP16", "NF4"):
        same = ecocompute("recut", measured.energy_path(arm), "--window=generation", "--json").json
        for key in ("total_energy_joules", "fp16_energy_per_token_mj", "vs_fp16_energy_pct"):
            assert same["results"].get(key) == measured.energy(arm)["results"].get(key)
        ecocompute("recut", measured.energy_path(arm), "--out", arm).expect(0)
        assert clauses(ecocompute("validate", arm, "--json").json[0]) == ["4.4.1"]
    assert snapshot(measured.out) == before

    write(measured.out / "session.json", changed(measured.session, {"runs/0/arm": "other"}))
    results = ecocompute("validate", measured.out, "--json").expect(2).json
    assert results[-1]["report"].endswith("session.json")


def test_several_cards_without_a_cooldown_reach_level_c(ecocompute, gpu, measure):
    gpu.set(cards=2)
    measured = measure(**PROTOCOL, device="0,1", cooldown=0)
    assert check_session(ecocompute, measured) == {"FP16": [], "NF4": []}
    (measured.energy_path("NF4").parent / "power_trace_device1.csv").unlink()
    assert clauses(ecocompute("validate", measured.energy_path("NF4"), "--json").json) == ["4.7.5"]


def test_a_card_that_reports_only_power_lacks_its_driver_and_environment(ecocompute, gpu, measure):
    ecocompute.use_driver("minimal")
    broken = check_session(ecocompute, measure(**PROTOCOL))
    assert broken["NF4"] == broken["FP16"] == ["4.5.1", "5"]


def test_another_engine_and_precision_stop_at_level_a(ecocompute, gpu, worker, measure):
    worker.set(load={"engine": {"name": "llama.cpp", "version": "b1"}, "params_b": 1.1})
    measured = measure(**PROTOCOL, precision="Q4_0")
    assert "above level A, the worker must name a full transformers stack" in measured.stderr
    broken = check_session(ecocompute, measured, as_claimed=False)
    assert broken == {"FP16": ["4.5.1", "4.C"], "Q4_0": ["4.8", "4.C"]}


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ({"sensor": "nvml-counter"}, ["4.5/4.4.3", "4.8"]),
        ({"baseline": "BF16"}, ["4.8"]),
        ({"batch_size": 2}, ["4.3.1"]),
        ({"lengths": "100,400", "tokens": None}, ["4.3.2", "4.8"]),
    ],
    ids=str,
)
def test_other_plans_break_only_what_they_must(ecocompute, gpu, measure, flags, expected):
    measured = measure(**(PROTOCOL | flags))
    assert check_session(ecocompute, measured)["NF4"] == expected
    path = measured.out / next(run["energy_json"] for run in measured.runs if run["arm"] == "NF4")
    flat = ecocompute("convert", path, "--to", "flat").expect(0).json
    assert flat["delta_percent"] == pytest.approx(measured.result("NF4")["delta_percent"], abs=0.06)
    assert flat["schema"] == read_json(measured.out / "NF4" / "report.json")["schema"]


def test_a_failed_baseline_leaves_a_report_without_a_delta(ecocompute, gpu, worker, measure):
    worker.fault("crash", precision="FP16")
    measured = measure(**PROTOCOL, expect=4)
    assert check_session(ecocompute, measured, as_claimed=False) == {"NF4": ["4.2.1"]}
    assert "no energy figure" in ecocompute("convert", measured.out, "--to=csv").expect(2).stderr
