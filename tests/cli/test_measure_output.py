"""What `measure` tells the person at the terminal."""

import re
import shutil

import pytest

from support.waiting import wait_until

NUMBER = r"(-?\d+(?:\.\d+)?)"


def test_the_verdict_comes_with_its_figures_and_its_cause(protocol_session):
    measured = protocol_session.measured
    result = measured.result("NF4")
    row = re.search(
        rf"^NF4 .* \+{NUMBER}% \(\+?{NUMBER} to \+{NUMBER}\)", measured.stdout, re.MULTILINE
    )
    figures = [result["delta_percent"], *result["confidence_interval"]]
    assert list(map(float, row.groups())) == pytest.approx(figures, abs=0.5)
    sentence = re.search(
        rf"^Keep FP16\.\nNF4 costs {NUMBER}% more energy: "
        rf"it draws 19% less power, but takes {NUMBER}% more time\.",
        measured.stdout,
        re.MULTILINE,
    )
    assert bool(sentence) == (result["recommendation"] == "do_not_quantize"), measured.stdout
    if sentence:
        figures = [result["delta_percent"], 100 * (result["time_ratio"] - 1)]
        assert list(map(float, sentence.groups())) == pytest.approx(figures, abs=0.5)


@pytest.mark.parametrize("session", ["protocol_session", "sensorless_session", "answered_session"])
def test_the_answer_is_one_screen_and_verbose_has_the_rest(ecocompute, request, session):
    shutil.copytree(request.getfixturevalue(session).measured.out, ecocompute.folder / "saved")
    del ecocompute.env["COLUMNS"]
    again = ["measure", "--resume", "--out", "saved"]
    plain, verbose = (ecocompute(*again, *flags).expect(0).stdout for flags in ([], ["--verbose"]))
    assert len(plain.splitlines()) <= 24
    assert max(map(len, (plain + verbose).splitlines())) <= 80
    assert len(re.findall(r"^(Use|Keep|No recommendation|Too close)", plain, re.MULTILINE)) == 1
    assert not re.search(r"\b(arms?|withheld|doubt|level [ABC]|window)\b", plain)
    assert "Saved in saved" in plain
    assert "seed" in verbose and "bits)" in verbose and "seed" not in plain


def test_the_table_has_a_row_with_n_for_each_arm(protocol_session):
    stdout = protocol_session.measured.stdout
    assert re.search(r"^\s*FP16\s+4\s.*\s200\s", stdout, re.MULTILINE)
    assert re.search(r"^\s*NF4\s+4\s.*\s162\s", stdout, re.MULTILINE)


def test_progress_shows_each_run_and_the_time_left(protocol_session):
    stderr = protocol_session.measured.stderr
    assert len(re.findall(r"\b[1-8](?:/| of )8\b", stderr)) >= 8
    assert re.search(r"\d+ (s|min)\b.* left", stderr)


def test_output_to_a_file_has_no_terminal_codes(protocol_session):
    measured = protocol_session.measured
    assert not re.search("[\x1b\r]", measured.stdout + measured.stderr)


def said_before_loading(measure, worker, **options):
    worker.fault("hang", op="load")
    running = measure.start(**options)
    wait_until(lambda: worker.log("hanging"), "the first model loads")
    return running.stderr


@pytest.mark.parametrize(
    ("workload", "level"),
    [({"tokens": 256, "iterations": 10}, "C"), ({"tokens": 64}, "A")],
    ids=["protocol", "short"],
)
def test_the_duration_and_the_reachable_level_come_first(gpu, worker, measure, workload, level):
    said = said_before_loading(measure, worker, preset="submission", **workload)
    assert re.search(rf"[Ll]evel {level}\b", said)
    assert re.search(r"\d+ (s|min|h)\b", said)
    assert "RTX 4090" in said


def test_the_protocols_levels_are_not_named_without_a_submission(protocol_session):
    assert not re.search(r"[Ll]evel [ABC]\b|\+ext", protocol_session.measured.stderr)


def test_without_a_preset_only_verbose_gives_the_levels(protocol_session, gpu, worker, measure):
    assert "level" not in protocol_session.measured.stderr + protocol_session.measured.stdout
    assert "level A" in said_before_loading(measure, worker, verbose=True)


def test_a_missing_sensor_is_said_up_front(worker, measure):
    assert re.search(r"[Nn]o (energy |power )?sensor", said_before_loading(measure, worker))


def test_with_no_sensor_energy_is_null_and_no_report_is_written(sensorless_session):
    measured = sensorless_session.measured
    assert (measured.session["sensor"]["kind"], measured.session["status"]) == ("none", "complete")
    for run in measured.runs:
        assert (run["joules"], run["achieved_rate_hz"], run["energy_json"]) == (None, None, None)
    result = measured.result("Q4_0")
    unknown = ["joules_per_token", "watts", "delta_percent", "confidence_interval", "power_ratio"]
    assert [result[key] for key in [*unknown, "report"]] == [None] * 6
    assert (result["recommendation"], result["eco_gate"]) == ("uncertain", "lock_fp16")
    assert [path.name for path in measured.out.rglob("*.json")] == ["session.json"]


def test_with_no_sensor_the_rest_is_still_answered(sensorless_session):
    measured = sensorless_session.measured
    result = measured.result("Q4_0")
    assert 0 < result["tokens_per_s"] <= 100.5
    assert result["perplexity_delta_percent"] == pytest.approx(10)
    assert result["break_even_power_ratio"] == pytest.approx(1 / result["time_ratio"])
    assert f"under {result['break_even_power_ratio']:.2f} times FP16's power" in measured.stdout
    assert "600 MB" in measured.stdout
    assert "energy was not measured" in measured.stdout


def test_warnings_are_shown_as_well_as_saved(ecocompute, worker, measure):
    worker.arm("NF4", load={"warnings": ["two layers stayed in FP16"]})
    measured = measure(tokens=1, repeats=2, json=True)
    assert measured.warnings.count("two layers stayed in FP16") == 1
    assert "two layers stayed in FP16" in measured.stderr
    again = ecocompute("measure", "--resume", "--out", measured.out).expect(0)
    assert again.stderr.count("two layers stayed in FP16") == 1


def test_json_is_printed_for_a_failed_session_too(worker, measure):
    worker.fault("crash", op="load")
    measured = measure(json=True, expect=4)
    assert measured.json == measured.session
    assert measured.json["status"] == "failed"
