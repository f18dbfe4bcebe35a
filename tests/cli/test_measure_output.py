"""What `measure` tells the person at the terminal."""

import re

import pytest

from support.waiting import wait_until

NUMBER = r"(-?\d+(?:\.\d+)?)"


def test_one_sentence_gives_the_answer_and_why(protocol_session):
    measured = protocol_session.measured
    sentence = re.search(
        rf"^NF4 costs {NUMBER}% more energy \({NUMBER} to {NUMBER}, n = 4\): "
        rf"19% less power, for {NUMBER}% longer\. (.*)$",
        measured.stdout,
        re.MULTILINE,
    )
    assert sentence, measured.stdout
    result = measured.result("NF4")
    figures = [result["delta_percent"], *result["confidence_interval"]]
    figures.append(100 * (result["time_ratio"] - 1))
    assert list(map(float, sentence.groups()[:4])) == pytest.approx(figures, abs=0.5)
    assert (sentence[5] == "Keep FP16.") == (result["recommendation"] == "do_not_quantize")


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
    assert "Energy was not measured" in measured.stdout


def test_warnings_are_shown_as_well_as_saved(worker, measure):
    worker.arm("NF4", load={"warnings": ["two layers stayed in FP16"]})
    measured = measure(tokens=1, repeats=2, json=True)
    assert measured.warnings.count("two layers stayed in FP16") == 1
    assert "two layers stayed in FP16" in measured.stderr


def test_json_is_printed_for_a_failed_session_too(worker, measure):
    worker.fault("crash", op="load")
    measured = measure(json=True, expect=4)
    assert measured.json == measured.session
    assert measured.json["status"] == "failed"
