import hashlib
from random import Random

import pytest

from support.program import read_json
from support.reports import GONE, Run, Sample, clauses, trapezoids, write
from support.traffic import crossing_session

SAMPLE = Sample()


def test_the_whole_process_turns_a_saving_into_a_cost(ecocompute, tmp_path):
    sample = Sample(own=Run(watts=200, seconds=8, load_s=12))
    source = sample.write(tmp_path / "run")
    outcome = ecocompute("recut", "run", "--out", "wide").expect(0)
    report = read_json(tmp_path / "wide" / "energy.json")

    own, baseline = trapezoids(sample.own.rows), trapezoids(sample.baseline.rows)
    before = sample.report["results"]["vs_fp16_energy_pct"]
    after = round(100 * (own / baseline - 1), 1)
    assert before < 0 < after == report["results"]["vs_fp16_energy_pct"]
    assert report["results"]["total_energy_joules"] == round(own, 6)
    assert f"energy by {after - before:+.1f} points" in outcome.stdout
    assert report["recut"]["source_results"] == sample.report["results"]
    digest = hashlib.sha256(source.read_bytes()).hexdigest()
    assert report["provenance"]["derived_from_sha256"] == digest
    assert clauses(ecocompute("validate", "wide/energy.json", "--json").json) == ["4.4.1"]


def test_any_window_gives_its_integral_and_a_sound_report(ecocompute, tmp_path):
    source = SAMPLE.write(tmp_path / "run")
    random = Random(3)
    for i in range(10):
        early, late = random.uniform(0, 2), random.uniform(0, 0.5)
        flags = [f"--from=measure_start-{early}", f"--to=measure_end_s+{late}"]
        report = ecocompute("recut", source, *flags, "--out", f"cuts/{i}", "--json").expect(0).json
        rows = SAMPLE.own.between(7 - early - 0.0005, 15 + late + 0.0005)
        assert report["results"]["total_energy_joules"] == round(trapezoids(rows), 6)
        assert report["schema_version"].endswith("+ext")
    for result in ecocompute("validate", "cuts", "--json").json:
        assert clauses(result) == ["4.4.1", "4.8"]


def test_a_re_cut_is_no_further_session(ecocompute, tmp_path):
    ecocompute("recut", SAMPLE.write(tmp_path / "run"), "--window=generation", "--out=same").expect(
        0
    )
    (result,) = ecocompute("validate", "same", "--json").expect(0).json
    assert result["replication"]["n_session"] == 0


def test_the_perplexity_probe_stays_outside(ecocompute, tmp_path):
    probe = {"power_trace/files/1/phases/quality_start_s": 15}
    report = ecocompute("recut", SAMPLE.write(tmp_path, probe), "--json").expect(0).json
    assert report["results"]["total_energy_joules"] == round(
        trapezoids(SAMPLE.own.between(0, 15)), 6
    )


def test_without_the_baselines_trace_there_is_no_delta(ecocompute, tmp_path):
    outcome = ecocompute("recut", SAMPLE.write(tmp_path, {"power_trace/files/2": GONE}), "--json")
    assert "vs_fp16_energy_pct" not in outcome.expect(0).json["results"]
    assert "no change in energy" in outcome.stderr


@pytest.mark.parametrize(
    ("changes", "flags", "code", "cause"),
    [
        ({}, ["--from", "measure_start+1"], 64, "leaves out part of the generation"),
        ({}, ["--from", "lunch"], 64, "model_ready"),
        ({}, ["--from", "0", "--window", "generation"], 64, "only one"),
        ({}, ["--out", "."], 64, "exists already"),
        ({}, ["--to", "trace_end+5"], 2, "readings do not cover"),
        ({}, ["--to", "quality_end"], 2, "no marker"),
        ({"power_trace/files/1": GONE}, [], 2, "no whole-run trace"),
        ({"power_trace/files/1/file": "../run.csv"}, [], 2, "leaves the report's folder"),
    ],
    ids=str,
)
def test_what_cannot_be_cut_is_refused(ecocompute, tmp_path, changes, flags, code, cause):
    assert cause in ecocompute("recut", SAMPLE.write(tmp_path, changes), *flags).expect(code).stderr


def test_each_arm_keeps_its_own_tokens(ecocompute, tmp_path):
    per_token = SAMPLE.report["results"]["fp16_energy_per_token_mj"] / 1.25
    delta = round(100 * (SAMPLE.report["results"]["energy_per_token_mj"] / per_token - 1), 1)
    longer = {"results/fp16_energy_per_token_mj": per_token, "results/vs_fp16_energy_pct": delta}
    rows, window = SAMPLE.baseline.rows, SAMPLE.baseline.window
    longer["power_trace/files/2/sample_window"] = {
        "first_sample": rows.index(window[0]),
        "last_sample": rows.index(window[-1]),
    }
    longer["power_trace/files/2/integral"] = {
        "rule": "trapezoid-csv-v1",
        "value": round(SAMPLE.baseline.joules, 6),
    }
    source = SAMPLE.write(tmp_path, longer)
    results = ecocompute("recut", source, "--window=generation", "--json").expect(0).json["results"]
    assert results["vs_fp16_energy_pct"] == delta


def test_a_report_made_under_load_is_refused(ecocompute, tmp_path_factory):
    measured = crossing_session(tmp_path_factory).measured
    run = next(run for run in measured.session["runs"] if run["arm"] == "AWQ")
    for window in ("whole-process", "generation"):
        refusal = ecocompute("recut", measured.out / run["energy_json"], "--window", window)
        assert "made under load" in refusal.expect(2).stderr


def test_a_tampered_trace_gets_no_fresh_digest(ecocompute, tmp_path):
    source = SAMPLE.write(tmp_path)
    write(tmp_path / "run.csv", SAMPLE.files["run.csv"].replace(b"60.000", b"10.000"))
    assert "tampered" in ecocompute("recut", source, "--out", "new").expect(2).stderr
    assert not (tmp_path / "new").exists()
