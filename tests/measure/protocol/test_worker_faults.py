"""A worker that goes wrong fails its own run and no other, and leaves no process behind."""

import json
import shlex
import signal
import subprocess
import sys

import pytest

from support.measuring import FIRST_CALL_IN_WINDOW, SHORT_PLAN, as_flags, own_arms
from support.paths import BINARY
from support.program import read_json
from support.sharing import measure_once
from support.waiting import is_running, wait_until_gone

LAST_WORDS = "the scripted worker's last words"
IN_WINDOW = {"call": FIRST_CALL_IN_WINDOW}

# Arm: the fault, its options, and what the error must say.
FAULTS = {
    "LOAD_CRASH": ("crash", {"op": "load"}, LAST_WORDS),
    "WARMUP_CRASH": ("crash", {"call": 1}, LAST_WORDS),
    "CRASH": ("crash", IN_WINDOW, LAST_WORDS),
    "KILLED": ("crash", IN_WINDOW | {"by_signal": signal.SIGKILL}, "Killed"),
    "BINARY_WORDS": ("crash", {"op": "load", "words": "bad \x1b[2J\x00 byte"}, "byte"),
    # https://github.com/ggml-org/llama.cpp/pull/21203
    "SHORT": ("short_count", IN_WINDOW, LAST_WORDS),
    "LONG": ("reply", IN_WINDOW | {"tokens": 36}, "36"),
    # https://github.com/mlcommons/mlperf_client/issues/19
    "UNCOUNTED": ("no_count", IN_WINDOW, LAST_WORDS),
    "TEXT_COUNT": ("reply", {"tokens": "35"}, "count"),
    "REFUSED": ("reply", {"op": "load", "ok": False, "error": "out of memory"}, "out of memory"),
}


@pytest.fixture(scope="module")
def faulty(tmp_path_factory):
    def scenario(measure, worker, _gpu):
        worker.fault("grandchild", op="load", precision="CRASH")
        for arm, (kind, options, _) in FAULTS.items():
            worker.fault(kind, precision=arm, **options)
        worker.fault("chatter", precision="CHATTY", text='loading\n{"level": "info"}\n[1]\n{"ok"')
        worker.fault("crash", precision="UNSCORED", op="perplexity")
        return measure(expect=4, **own_arms(*FAULTS, "CHATTY", "UNSCORED"))

    return measure_once(tmp_path_factory, "faulty", scenario)


@pytest.mark.parametrize("arm", FAULTS)
def test_the_run_fails_with_its_cause_and_no_figures(faulty, arm):
    run, result = faulty.measured.run(arm), faulty.measured.result(arm)
    assert run["status"] == "failed"
    assert FAULTS[arm][2] in run["error"]
    assert FAULTS[arm][2] in faulty.measured.stderr
    assert [run[key] for key in ("tokens", "seconds", "joules", "energy_json")] == [None] * 4
    assert (result["n"], result["delta_percent"], result["report"]) == (0, None, None)
    assert (result["recommendation"], result["eco_gate"]) == ("uncertain", "lock_fp16")


def test_the_other_runs_stand(faulty):
    assert faulty.measured.session["status"] == "partial"
    assert faulty.measured.flat_report("FP16")["delta_percent"] == 0


def test_log_lines_on_stdout_are_not_replies(faulty):
    assert faulty.measured.run("CHATTY")["tokens"] == 70


def test_a_crash_while_scoring_costs_only_the_quality(faulty):
    assert faulty.measured.run("UNSCORED")["status"] == "ok"
    assert faulty.measured.energy("UNSCORED")["quality"]["basis"] == "unavailable"


def test_last_words_cannot_drive_the_terminal(faulty):
    assert "\x1b" not in faulty.measured.stderr + faulty.measured.stdout


def test_no_process_survives_a_crash(faulty):
    assert faulty.worker.log("grandchild")
    wait_until_gone(faulty.worker.pids())


def test_a_worker_that_hangs_is_ended_at_the_timeout(worker, measure):
    worker.fault("hang", run=1, call=2)
    measured = measure(tokens=1, timeout=3, expect=4)
    hung, sound = measured.runs
    assert "--timeout" in hung["error"]
    assert LAST_WORDS in hung["error"]
    assert sound["status"] == "ok"
    wait_until_gone(worker.pids())


@pytest.mark.parametrize(
    "flood", [{}, {"newlines": False}, {"descriptor": 2}], ids=["lines", "one-line", "stderr"]
)
def test_a_flood_fails_its_run_and_is_not_kept(worker, measure, flood):
    worker.fault("flood", run=1, call=2, **flood)
    measured = measure(tokens=1, timeout=3, expect=4)
    assert [run["status"] for run in measured.runs] == ["failed", "ok"]
    assert len(measured.stderr) + (measured.out / "session.json").stat().st_size < 50_000
    assert not any(map(is_running, worker.pids()))


@pytest.mark.parametrize("own_session", [False, True], ids=["in-our-group", "as-a-daemon"])
def test_what_a_worker_started_ends_with_it(worker, measure, own_session):
    worker.fault("grandchild", op="load", run=1, own_session=own_session)
    measure(tokens=1)
    assert worker.log("grandchild")
    wait_until_gone(worker.pids())


def test_a_child_that_we_only_inherited_is_left_alone(ecocompute, worker):
    flags = as_flags(SHORT_PLAN | {"tokens": 1, "worker_cmd": worker.command, "json": True})
    script = 'exec "$@" > >(cat > copy.json)'
    command = ["bash", "-c", script, "bash", BINARY, "measure", *flags]
    subprocess.run(
        command, env=ecocompute.env, cwd=ecocompute.folder, capture_output=True, check=True
    )
    assert read_json(ecocompute.folder / "copy.json")["status"] == "complete"


def test_a_worker_that_cannot_start_fails_with_the_shells_words(measure):
    measured = measure(worker_cmd="./no-such-worker", expect=4)
    assert "no-such-worker" in measured.stderr
    assert measured.session["status"] == "failed"


def test_an_arm_whose_baseline_failed_has_a_report_but_no_delta(gpu, worker, measure):
    worker.fault("crash", precision="FP16", arm_run=1, op="load")
    measured = measure(repeats=2, expect=4)
    unpaired = measured.energy("NF4", repeat=1)["results"]
    assert unpaired["energy_per_token_mj"] > 0
    assert unpaired.get("vs_fp16_energy_pct") is None
    assert unpaired.get("fp16_energy_per_token_mj") is None
    result, arm, baseline = measured.result("NF4"), measured.run("NF4", 2), measured.run("FP16", 2)
    assert (result["n"], result["confidence_interval"]) == (1, None)
    assert result["delta_percent"] == pytest.approx(100 * (arm["joules"] / baseline["joules"] - 1))
    assert "n = 1" in measured.stdout


def worker_that_loads_with(line):
    script = """
import json, sys
for request in map(json.loads, sys.stdin):
    replies = {"load": sys.argv[1], "generate": '{"ok": true, "tokens": 1}'}
    print(replies.get(request["op"], '{"ok": false, "error": "unsupported"}'), flush=True)
"""
    command = shlex.join([sys.executable, "-Sc", script, line])
    return {"worker_cmd": command, "precision": "FP16", "tokens": 1}


def test_a_log_line_that_quotes_a_reply_is_waited_past(worker, measure):
    worker.fault("chatter", op="load", text="health: {'ok': True}\nsent {\"ok\": true}")
    worker.fault("stall", op="load", seconds=3.5)
    measure(precision="FP16", tokens=1)


def test_a_large_reply_is_read(measure):
    layers = [{"name": "[{" * 3, "shape": [1]} for _ in range(1500)]
    measure(**worker_that_loads_with(json.dumps({"ok": True, "layers": layers})))


@pytest.mark.parametrize(
    "line",
    [
        '{"ok": true, "params_b": NaN}',
        "{'ok': True}",
        '{\n  "ok": true\n}',
        'loading 100%{"ok": true}',
        '{"ok": true, "x": ' + "[" * 999 + "]" * 999 + "}",
    ],
    ids=["NaN", "Python", "indented", "after a progress bar", "deep"],
)
def test_a_reply_that_is_nearly_json_fails_without_the_timeout(measure, line):
    measured = measure(expect=4, **worker_that_loads_with(line))
    assert "reply to load is not one line of JSON" in measured.runs[0]["error"]


@pytest.mark.parametrize(("fault", "tries"), [("crash", 2), ("hang", 1)])
def test_an_arm_that_never_loads_is_given_up(worker, measure, fault, tries):
    worker.fault(fault, precision="NF4", op="load")
    measured = measure(tokens=1, repeats=4, timeout=5, expect=4)
    errors = [measured.run("NF4", repeat)["error"] for repeat in (1, 2, 3, 4)]
    assert sum(not error.startswith("not tried again") for error in errors) == tries
    assert all(LAST_WORDS in error for error in errors)
    assert sum(load["request"]["precision"] == "NF4" for load in worker.log("load")) == tries
