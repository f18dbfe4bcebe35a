import csv
import io
from random import Random

import pytest

from support.evidence import columns
from support.reports import FLAT, GONE, Run, Sample, changed, energy_report, write
from support.traffic import Servers

ENERGY = Sample().report


def convert(ecocompute, changes, to="flat"):
    path = write(ecocompute.folder / "energy.json", changed(ENERGY, changes))
    return ecocompute("convert", path, "--to", to)


def rows(outcome):
    return list(csv.DictReader(io.StringIO(outcome.expect(0).stdout)))


@pytest.mark.parametrize("version", ["1.0", "1.1", "1.2", "1.3"])
def test_millijoules_become_megajoules_per_million(ecocompute, version):
    outcome = convert(ecocompute, {"schema_version": f"ecocompute-energy/{version}"}).expect(0)
    flat = outcome.json
    assert flat["energy_per_1m_tokens_mj"] == pytest.approx(0.625, abs=0.001)
    assert flat["delta_percent"] == ENERGY["results"]["vs_fp16_energy_pct"]
    assert (flat["gpu_model"], flat["context_length"], flat["n"]) == ("NVIDIA L4", 2048, 1)
    assert "recommendation" not in flat
    assert "leaves out: software, thermal, environment, power_trace" in outcome.stderr


@pytest.mark.parametrize(
    ("changes", "absent", "remark"),
    [
        ({"workload/context_length": 32}, "context_length", "needs 128 or more"),
        ({"timestamp_utc": "yesterday"}, "timestamp", "not a date-time"),
        ({"workload/params_b": None}, "params_b", "marked +ext"),
        ({"results/basis": "interpolated"}, "n", "an estimate"),
        ({"system_under_test/gpu_arch": "volta"}, None, "no architecture volta"),
        ({"results/vs_fp16_energy_pct": 40}, None, "figures disagree"),
    ],
    ids=str,
)
def test_what_cannot_be_carried_is_said(ecocompute, changes, absent, remark):
    outcome = convert(ecocompute, changes).expect(0)
    assert absent not in outcome.json
    assert remark in outcome.stderr


def test_no_delta_is_invented(ecocompute):
    alone = {"results/vs_fp16_energy_pct": GONE, "results/fp16_energy_per_token_mj": GONE}
    assert "no change in energy" in convert(ecocompute, alone).expect(2).stderr
    assert rows(convert(ecocompute, alone, to="csv"))[0]["delta_percent"] == ""
    assert convert(ecocompute, alone | {"workload/precision": "FP16"}).json["delta_percent"] == 0


@pytest.mark.parametrize(
    "changes",
    [
        {"workload/precision": "nf4"},
        {"results/energy_per_token_mj": None},
        {"results/energy_per_token_mj": -5},
    ],
    ids=str,
)
def test_an_unusable_report_gives_no_output(ecocompute, changes):
    assert convert(ecocompute, changes).expect(2).stdout == ""


def test_text_cannot_become_a_formula(ecocompute, tmp_path):
    dangerous = ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", " =1", "\n=1", "\uff1d1"]
    harmless = ['a,"b"\nc', "x;y", "modèle"]
    paths = [
        write(tmp_path / f"{i}.json", FLAT | {"model_name": name})
        for i, name in enumerate(dangerous + harmless)
    ]
    table = rows(ecocompute("convert", *paths, "--to", "CSV"))
    assert [row["model_name"] for row in table] == ["'" + name for name in dangerous] + harmless
    assert {row["delta_percent"] for row in table} == {"-8.3"}


def test_figures_survive_every_round_trip(ecocompute, tmp_path):
    random = Random(2)
    reports = [
        energy_report(*(Run(random.uniform(8, 400), random.randint(1, 9), 1) for _ in range(2)))
        for _ in range(50)
    ]
    sources = [write(tmp_path / f"{i}.json", report) for i, report in enumerate(reports)]
    flats = ecocompute("convert", *sources, "--to", "flat").expect(0).json
    paths = [write(tmp_path / f"flat-{i}.json", flat) for i, flat in enumerate(flats)]
    assert not any(r["notes"] for r in ecocompute("validate", *paths, "--json").expect(0).json)
    assert ecocompute("convert", *paths, "--to", "flat").json == flats

    direct = rows(ecocompute("convert", *sources, "--to", "csv"))
    indirect = rows(ecocompute("convert", *paths, "--to", "csv"))
    for report, one, other in zip(reports, direct, indirect, strict=True):
        assert one | {"source": ""} == other | {"source": ""}
        results = report["results"]
        assert round(float(one["joules_per_token"]) * 1000, 3) == results["energy_per_token_mj"]
        assert float(one["delta_percent"]) == results["vs_fp16_energy_pct"]


@pytest.mark.parametrize("load", [{"concurrency": "4"}, {"rate": "8", "workload": "trace.csv"}])
def test_results_and_runs_have_the_conditions_that_list_gives(ecocompute, gpu, tmp_path, load):
    lines = "".join(f"2024-05-10 00:00:{i:02},{20 + i},8\n" for i in range(60))
    (tmp_path / "trace.csv").write_text("TIMESTAMP,ContextTokens,GeneratedTokens\n" + lines)
    out = Servers(ecocompute, FP16={}, AWQ={}).measure(**load, duration=1).out
    listed = ecocompute("list", "--mine", "--all", "--json").json
    results = ecocompute("convert", out, "--to=results").expect(0).json
    keys = ["arm", "batch_size", "rate", "prompt_tokens", "tokens", "options", "joules_per_token"]
    assert len(results) == 2 and columns(results, *keys) == columns(listed, *keys)
    runs = ecocompute("convert", out, "--to=runs").expect(0).json
    expected = (4, None) if "concurrency" in load else (1, 8)
    assert set(columns(results + runs, "batch_size", "rate")) == {expected}
