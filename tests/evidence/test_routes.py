"""A session's conditions and doubts reach the store by every route, and an estimate by none."""

import csv
import io
import json
import shutil

import pytest

from support.evidence import columns, empty_store, everything_mine, gate, mine
from support.paths import ROOT
from support.reports import FLAT, Sample, clauses, write

RELEASED = ROOT / "tests/released/written"


def exported(ecocompute, name, *command):
    return write(ecocompute.folder / name, ecocompute(*command).expect(0).stdout)


def routes_from(ecocompute, session):
    """Copies, so that none is found beside its session.json."""
    flat = exported(ecocompute, "flat.json", "convert", session, "--to=flat")
    table = exported(ecocompute, "session.csv", "convert", session, "--to=csv")
    runs = shutil.copytree(session, ecocompute.folder / "runs")
    for path in [runs / "session.json", *runs.glob("*/report.json")]:
        path.unlink()
    reports = sorted(runs.glob("*/*/energy.json"))
    runs_table = exported(ecocompute, "runs.csv", "convert", *reports, "--to=csv")
    ecocompute("import", session).expect(0)
    listed = [
        exported(ecocompute, f"list-{form}", "list", "--mine", "--all", f"--format={form}")
        for form in ("csv", "flat")
    ]
    return [session, flat, table, runs, runs_table, *listed]


def test_a_doubt_and_the_conditions_travel_in_every_format(ecocompute, gpu, measure):
    gpu.set(idle_utilization=40, idle_watts=150, power_limit_w=320)
    measured = measure(repeats=2, prompt_tokens=100, no_store=True)
    assert measured.result("NF4")["withheld"]
    keys = ("flags", "prompt_tokens", "tokens", "power_limit_w", "thermal", "stack_id")
    stack = "torch2.5.1-cu12.4-tf4.57.6-bnb0.43.3"
    for route in routes_from(ecocompute, measured.out):
        empty_store(ecocompute)
        assert "ignored" not in ecocompute("import", route).expect(0).stderr
        found = columns(mine(ecocompute), *keys)
        assert found and found == [(["withheld"], 100, 35, 320, "cold", stack)] * len(found), route
    checked = ecocompute("validate", measured.energy_path("NF4"), "--profile=dataset-eligible")
    assert "its session did not trust it" in checked.stdout


def test_the_releases_doubt_about_one_run_covers_its_session(ecocompute):
    for route in routes_from(ecocompute, RELEASED / "doubted"):
        empty_store(ecocompute)
        ecocompute("import", route).expect(0)
        assert {row["doubtful"] for row in mine(ecocompute)} == {True}, route
    empty_store(ecocompute)
    ecocompute("import", RELEASED / "doubted/NF4/2/energy.json").expect(0)
    assert mine(ecocompute)[0]["doubtful"]


def test_a_session_counts_once_by_however_many_routes(ecocompute):
    routes = routes_from(ecocompute, RELEASED / "whole")
    for order in (routes, routes[::-1], routes[3:] + routes[:3]):
        empty_store(ecocompute)
        ecocompute("import", *order).expect(0)
        assert sorted(columns(everything_mine(ecocompute), "arm", "n")) == [("FP16", 3), ("NF4", 3)]


def test_each_arm_has_its_own_stack_options_and_limit(ecocompute, tmp_path):
    session = json.loads((RELEASED / "whole/session.json").read_text())
    session["plan"]["arms"][1]["options"] = {"kv_cache": "q8_0", "worker_cmd": "./other"}
    session["arms"][1]["stack"] = session["stack"] | {"engine": "vllm", "engine_version": "0.11.1"}
    session["results"][1]["differs_in"] = ["precision", "engine", "kv_cache"]
    for run in session["runs"]:
        run["power_limit_w"] = 220 if run["arm"] == "NF4" else 450
    write(tmp_path / "session.json", session)
    flat = exported(ecocompute, "flat.json", "convert", "session.json", "--to=flat")
    for route in ("session.json", flat):
        empty_store(ecocompute)
        ecocompute("import", route).expect(0)
        rows = everything_mine(ecocompute)
        assert columns(rows, "engine", "options", "power_limit_w", "recommendation") == [
            ("transformers", None, 450, "uncertain"),
            ("vllm", "kv_cache=q8_0", 220, "uncertain"),
        ]
    assert json.loads(flat.read_text())[1]["schema"].endswith("+ext")


def test_a_doubted_report_stops_at_level_b_and_is_no_replication(ecocompute, tmp_path):
    Sample().write(tmp_path / "reports", {"withheld": "a neighbour"})
    outcome = ecocompute("validate", "reports", "--profile=dataset-eligible", "--json").expect(1)
    (result,) = outcome.json
    assert (result["verdict"], clauses(result)) == ("protocol-conformant", ["4.C"])
    assert result["replication"]["n_session"] == 0


@pytest.mark.parametrize("form", ["flat", "csv"])
@pytest.mark.parametrize("source", ["illustrative", "noted", "advice", "estimate", "recut"])
def test_what_is_no_measurement_is_refused_after_convert(ecocompute, tmp_path, source, form):
    report = tmp_path / "report.json"
    if source == "advice":
        question = ["--gpu=5090", "--model=3B", "--precision=NF4", "--stack=bitsandbytes=0.50.2"]
        exported(ecocompute, report.name, "advise", *question, "--format=report")
    elif source == "estimate":
        write(report, FLAT | {"measurement_method": "from the fitted curve"})
    elif source == "recut":
        exported(ecocompute, report.name, "recut", Sample().write(tmp_path / "first"), "--json")
    else:
        place = "measurement_source" if source == "illustrative" else "results/note"
        Sample().write(tmp_path, {place: "ILLUSTRATIVE values"}, name=report.name)
    converted = exported(ecocompute, f"converted.{form}", "convert", report, "--to", form)
    assert "holds no measurement" in ecocompute("import", converted).expect(2).stderr


def test_our_three_tables_share_one_vocabulary(ecocompute, worker, tmp_path):
    shutil.copytree(RELEASED, tmp_path, dirs_exist_ok=True)
    ecocompute("sweep", "plan.yaml", "--out", "sweep", "--merge")
    (cell,) = tmp_path.glob("sweep/first-*")
    tables = [
        (tmp_path / "sweep/results.csv").read_text(),
        ecocompute("convert", cell, "--to=csv").expect(0).stdout,
        ecocompute("list", "--mine", "--all", "--format=csv").expect(0).stdout,
    ]
    rows = [list(csv.DictReader(io.StringIO(table)))[1] for table in tables]
    spread = {"confidence_interval", "perplexity_delta_interval", "quality", "answers"}
    vocabulary = set(mine(ecocompute)[0]) - spread - {"doubtful"}
    vocabulary |= {"perplexity_delta_interval_low", "quality_method", "joules_per_answer"}
    assert all(vocabulary <= set(row) for row in rows)
    for key in ("gpu_model", "prompt_tokens", "tokens", "power_limit_w", "versions", "session_id"):
        assert rows[0][key] == rows[1][key] == rows[2][key] != ""

    stored = mine(ecocompute)
    empty_store(ecocompute)
    assert "ignored" not in ecocompute("import", "sweep/results.csv").expect(0).stderr
    assert mine(ecocompute) == [row | {"origin": "imported"} for row in stored]


def test_a_session_without_a_sensor_gives_speeds(ecocompute):
    ecocompute("import", RELEASED / "sensorless").expect(0)
    rows = everything_mine(ecocompute)
    assert columns(rows, "precision", "joules_per_token") == [("FP16", None), ("Q4_0", None)]
    assert rows[1]["baseline_tokens_per_s"] == rows[0]["tokens_per_s"] > 0
    assert len(ecocompute("list", "--mine", "--all", "--precision=fp16", "--json").json) == 1


def test_a_doubt_that_only_the_session_has_reaches_its_runs(ecocompute, tmp_path):
    session = shutil.copytree(RELEASED / "whole", tmp_path / "session")
    saved = json.loads((session / "session.json").read_text())
    saved["results"][1]["withheld"] = "power swung"
    write(session / "session.json", saved)
    reports = sorted(session.glob("NF4/*/energy.json"))
    table = exported(ecocompute, "runs.csv", "convert", *reports, "--to=csv")
    ecocompute("validate", *reports, "--bundle=packed")
    for route in (table, "packed"):
        empty_store(ecocompute)
        ecocompute("import", route).expect(0)
        assert columns(mine(ecocompute), "withheld") == [("power swung",)] * 3, route
    for report in (reports[0], "packed/001/energy.json"):
        assert "power swung" in ecocompute("validate", report, "--profile=dataset-eligible").stdout


def gate_on_the_releases_model(ecocompute):
    return gate(ecocompute, gpu="4090", model="acme/tiny-1b", params_b=1.1)


@pytest.mark.parametrize("route", ["copies", "csv", "flat", "bundle", "unfinished"])
def test_single_runs_without_their_sessions_verdict_decide_nothing(ecocompute, tmp_path, route):
    before = gate_on_the_releases_model(ecocompute)
    shutil.copytree(RELEASED / "whole/NF4", tmp_path / "runs/NF4")
    (tmp_path / "runs/NF4/report.json").unlink()
    reports = sorted(tmp_path.glob("runs/NF4/*/energy.json"))
    if route in ("csv", "flat"):
        reports = [exported(ecocompute, "converted", "convert", *reports, f"--to={route}")]
    elif route == "bundle":
        ecocompute("validate", *reports, "--bundle=packed")
        reports = ["packed"]
    elif route == "unfinished":
        saved = json.loads((RELEASED / "whole/session.json").read_text())
        write(tmp_path / "runs/session.json", saved | {"finished_utc": None})
    assert "session's folder" in ecocompute("import", *reports).expect(0).stderr
    assert columns(mine(ecocompute), "flags") == [(["withheld"],)] * 3
    after = gate_on_the_releases_model(ecocompute)
    assert (after["eco_gate"], after["delta_percent"]) == ("lock_fp16", before["delta_percent"])

    ecocompute("import", RELEASED / "whole").expect(0)
    assert columns(mine(ecocompute), "n", "flags") == [(3, [])]
    assert gate_on_the_releases_model(ecocompute)["basis"] == "measured"


def test_single_runs_with_their_sessions_verdict_are_not_doubted(ecocompute):
    reports = sorted(RELEASED.glob("whole/NF4/*/energy.json"))
    ecocompute("validate", *reports, "--bundle=packed")
    sweep = RELEASED.parent / "b16587a/written/sweep"
    for route in (reports, ["packed"], [sweep / "results.csv"], sweep.glob("*/NF4/report.json")):
        empty_store(ecocompute)
        ecocompute("import", *route).expect(0)
        assert set(columns(mine(ecocompute), "n", "doubtful")) == {(1, False)}


def test_a_session_corrects_what_the_releases_table_said_of_it(ecocompute):
    ecocompute("import", RELEASED / "sweep/results.csv", RELEASED / "sweep").expect(0)
    assert columns(mine(ecocompute), "engine", "prompt_tokens") == [("transformers", 32)] * 2


def test_the_plans_threads_and_a_foreign_backend_are_conditions(ecocompute, tmp_path):
    session = json.loads((RELEASED / "whole/session.json").read_text())
    session["plan"]["threads"] = 16
    session["stack"]["backend"] = "vulkan"
    ecocompute("import", write(tmp_path / "session.json", session)).expect(0)
    assert columns(mine(ecocompute), "options") == [("backend=vulkan,threads=16",)]


@pytest.mark.parametrize(("day", "prompt"), [("2026-10-15", None), ("2026-10-16", 2048)])
def test_the_references_early_reports_had_no_long_prompt(ecocompute, tmp_path, day, prompt):
    path = Sample().write(tmp_path, {"timestamp_utc": f"{day}T10:00:00Z"})
    ecocompute("import", path).expect(0)
    assert columns(mine(ecocompute), "prompt_tokens") == [(prompt,)]
