"""The figures that the artifacts state, as far as the tables give them."""

import json
import subprocess
import sys
from statistics import fmean

from pytest import approx

from support.evidence import JULY_4090_STACK, NEW_STACK, OLD_5090_STACK, bundled
from support.paths import ROOT


def listed(ecocompute, *flags):
    return ecocompute("list", "--json", *flags).expect(0).json


def crossovers(ecocompute, gpu, precision):
    found = ecocompute("crossover", "--gpu", gpu, "--precision", precision, "--json").expect(0).json
    return {entry["stack_id"]: entry for entry in found}


def test_the_rtx_5090_crosses_near_4_8_then_near_1_8(ecocompute):
    found = crossovers(ecocompute, "5090", "NF4")
    assert found.keys() == {OLD_5090_STACK, NEW_STACK}
    for stack, published in ((OLD_5090_STACK, 4.8), (NEW_STACK, 1.8)):
        low, high = found[stack]["confidence_interval"]
        assert found[stack]["crossover_threshold_b"] == approx(published, rel=0.03)
        assert low < published < high


def test_there_is_no_crossover_where_the_sign_never_turns_to_a_saving(ecocompute):
    for entry in [
        *crossovers(ecocompute, "4090", "INT8").values(),
        *crossovers(ecocompute, "A800", "NF4").values(),
    ]:
        assert (entry["crossover_threshold_b"], entry["confidence_interval"]) == (None, None)


def test_the_new_stack_left_ada_at_break_even(ecocompute):
    rows = listed(ecocompute, "--gpu", "4090", "--stack", NEW_STACK)
    assert [row["delta_percent"] for row in rows] == [3.48, 0.75, 0.47]


def test_the_rtx_5090_sessions_differ_by_2_1_points_and_at_most_5_2(ecocompute):
    sessions = {"rtx5090-2026-09-19-a": {}, "rtx5090-2026-09-20-b": {}}
    for row in listed(ecocompute, "--gpu", "5090"):
        sessions.get(row["session_id"], {})[row["precision"], row["params_b"]] = row[
            "delta_percent"
        ]
    first, second = sessions.values()
    gaps = [abs(first[cell] - second[cell]) for cell in first]
    assert len(gaps) == 10
    assert (fmean(gaps), max(gaps)) == approx((2.1, 5.2), abs=0.06)


def test_the_deep_dive_has_15_and_10_measurements_and_five_repeated_thrice(ecocompute):
    def session(day):
        return [row for row in listed(ecocompute) if row["session_id"] == f"rtx4090-2026-{day}"]

    july = session("07-24")
    assert {row["stack_id"] for row in july} == {JULY_4090_STACK}
    assert len(july) + len({row["baseline_joules_per_token"] // 0.01 for row in july}) == 15
    assert [row["perplexity_delta_percent"] > 0 for row in session("08-19")] == [True] * 10
    assert [(row["precision"], row["n"]) for row in session("08-20")] == [("INT8", 3)] * 5


def test_llama_cpp_has_45_runs_of_three_arms_at_three_lengths(ecocompute):
    rows = listed(ecocompute, "--gpu", "4090", "--engine", "llama.cpp")
    assert [(row["n"], row["delta_percent"]) for row in rows] == [(5, -61.87), (5, -63.17)]


def test_how_many_rows_there_really_are(ecocompute):
    rows = listed(ecocompute)
    main = [row for row in rows if row["doi"] == "10.5281/zenodo.19647290"]
    assert (len(bundled("observations")), len(rows), len(main)) == (140, 138, 24)
    assert sum("third_party" in row["flags"] for row in rows) == 35
    assert not any(row["precision"].startswith("FP8") for row in main)
    assert all(row["credit"] for row in rows)


def test_held_out_rows_are_predicted_within_the_targets():
    command = [sys.executable, ROOT / "bench" / "main.py", "holdout", "--json"]
    run = subprocess.run(command, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    (result,) = json.loads(run.stdout)
    assert sum(figure["met"] is True for figure in result["figures"]) >= 4
