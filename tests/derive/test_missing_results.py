"""Every command gives the true cause where a session has nothing to show."""

import json
import shutil

import pytest

from support.paths import ROOT

RELEASED = ROOT / "tests/released"
NO_FIGURES = dict.fromkeys(
    ["joules_per_token", "watts", "tokens_per_s", "delta_percent", "confidence_interval"]
) | {"n": 0}


def edited(ecocompute, source, edit=lambda _: None):
    folder = ecocompute.folder / "session"
    folder.mkdir()
    session = json.loads((RELEASED / source / "session.json").read_text())
    edit(session)
    (folder / "session.json").write_text(json.dumps(session))
    return folder


def saturate(*arms):
    def edit(session):
        session["plan"] |= {"rate": [1, 2], "concurrency": []}
        for level in [*session["loads"], *(run["level"] for run in session["runs"])]:
            level |= {"rate": level["concurrency"], "concurrency": None}
        for result in [result for load in session["loads"] for result in load["results"]]:
            result["saturated"] = result["arm"] in arms
            if result["saturated"] or result["arm"] == "AWQ":
                result |= {"delta_percent": None, "confidence_interval": None}

    return edit


def lose_results(session, arms):
    for result in session["results"]:
        if result["arm"] in arms:
            result |= NO_FIGURES
    for run in session["runs"]:
        run["energy_json"] = None


def fail_baseline(session):
    lose_results(session, {"FP16", "NF4"})
    for run in session["runs"]:
        if run["arm"] == "FP16":
            run |= {"status": "failed", "error": "out of memory; its last words:\n    | a log"}


def interrupt(session):
    lose_results(session, {"FP16", "NF4"})
    session |= {"runs": [], "finished_utc": None, "status": "partial"}


@pytest.mark.parametrize("slow", [("FP16",), ("FP16", "AWQ")])
def test_a_saturated_session_is_called_so(ecocompute, slow):
    folder = edited(ecocompute, "b16587a/written/load", saturate(*slow))
    cause = "because the server of FP16 was saturated: it could not keep up with 1 request a second"
    for target in ("flat", "csv"):
        said = ecocompute("convert", folder, "--to", target).expect(2).stderr
        assert cause in said and "lower --rate" in said and "succeeded" not in said
    assert cause in ecocompute("import", folder).expect(0).stderr
    assert "measured under load" in ecocompute("recut", folder).expect(2).stderr


def test_the_baseline_is_converted_where_only_the_other_server_was_saturated(ecocompute):
    folder = edited(ecocompute, "b16587a/written/load", saturate("AWQ"))
    done = ecocompute("convert", folder, "--to", "flat").expect(0)
    assert [report["arm"] for report in done.json] == ["FP16", "FP16"]
    assert "AWQ with 2 requests a second is left out, because the server of AWQ" in done.stderr


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (fail_baseline, "because every run of FP16 failed (out of memory)"),
        (interrupt, "because the session was interrupted"),
    ],
)
def test_commands_agree_on_why_there_is_no_result(ecocompute, edit, cause):
    folder = edited(ecocompute, "written/whole", edit)
    converted = ecocompute("convert", folder, "--to", "flat").expect(2).stderr
    assert cause in converted and "--resume" in converted
    assert cause in ecocompute("import", folder).expect(0).stderr
    assert cause in ecocompute("recut", folder / "NF4/1").expect(3).stderr
    compared = ecocompute("compare", RELEASED / "written/whole", folder, "--json").json
    assert all(cause in arm["withheld"] for arm in compared["arms"])
    assert cause in ecocompute("report", folder, "--format", "markdown").expect(0).stdout
    # The method was used, whatever came of it.
    assert "Protocol" in ecocompute("cite", folder).expect(0).stdout


def test_a_session_without_a_sensor_is_called_so(ecocompute):
    folder = edited(ecocompute, "written/sensorless")
    cause = "because it was measured without an energy sensor"
    assert cause in ecocompute("convert", folder, "--to", "csv").expect(2).stderr
    for inside in ("", "Q4_0/1", "session.json"):
        assert cause in ecocompute("recut", folder / inside).expect(3).stderr


def test_a_withheld_result_is_passed_on_with_its_reason(ecocompute):
    folder = edited(ecocompute, "written/doubted")
    cause = "not trusted, because NVIDIA GeForce RTX 4090 was already 40% busy"
    assert cause in ecocompute("convert", folder, "--to", "flat").expect(0).stderr
    assert cause in ecocompute("import", folder).expect(0).stderr


def test_recut_of_a_whole_session_names_a_run_that_works(ecocompute):
    shutil.copytree(RELEASED / "written/whole", ecocompute.folder / "whole")
    run = ecocompute("recut", "whole").expect(3).stderr.split("such as ")[1].strip(".\n")
    ecocompute("recut", run).expect(0)
    shutil.copy(RELEASED / "written/whole/session.json", ecocompute.folder)
    assert "one finished run" in ecocompute("recut", "session.json").expect(3).stderr
