"""Interruptions: whole repeats are kept, the rest is redone, and nothing else may change."""

import signal

import pytest

from stand_in.gpu import uuid_of
from support.measuring import snapshot
from support.program import read_json
from support.waiting import wait_until, wait_until_gone

INSTANT = {"tokens": 1, "iterations": 1, "repeats": 2}


def interrupt(measure, worker, number, run, **options):
    """Signals the measurement while its `run`th worker hangs."""
    worker.fault("grandchild", op="load", run=run)
    worker.fault("hang", run=run, call=2)
    running = measure.start(**options)
    wait_until(lambda: worker.log("hanging") or running.process.poll(), "the worker hangs")
    running.signal(number)
    return measure.finish(running)


@pytest.mark.parametrize(
    ("number", "code"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)], ids=["ctrl-c", "kill-9"]
)
def test_resume_keeps_whole_repeats_and_redoes_the_rest(gpu, worker, measure, number, code):
    stopped = interrupt(measure, worker, number, run=4, repeats=2).expect(code)
    wait_until_gone(worker.pids())
    before = stopped.session
    assert before["status"] == "partial"
    assert [run["repeat"] for run in before["runs"] if run["status"] == "ok"] == [1, 1, 2]
    kept = {name: data for name, data in snapshot(stopped.out).items() if "/1/" in name}
    assert "NF4/1/energy.json" in kept

    resumed = measure(repeats=2, resume=True)
    assert worker.loaded()[4:] == worker.loaded()[2:4]
    assert resumed.runs[:2] == before["runs"][:2]
    assert [run["repeat"] for run in resumed.runs] == [1, 1, 2, 2]
    assert resumed.runs[2]["started_utc"] > before["runs"][2]["started_utc"]
    assert kept.items() <= snapshot(resumed.out).items()
    assert (resumed.session["status"], resumed.session["id"]) == ("complete", before["id"])
    assert resumed.flat_report("NF4")["n"] == 2
    assert len(worker.log("perplexity")) == 2


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interruption_says_how_to_go_on_and_leaves_no_child(worker, measure, number):
    stopped = interrupt(measure, worker, number, run=3, **INSTANT).expect(130)
    assert "--resume" in stopped.stderr
    assert [run["status"] for run in stopped.runs] == ["ok", "ok"]
    wait_until_gone(worker.pids())


def test_ctrl_c_ends_a_cooldown(gpu, worker, measure):
    worker.fault("change_card", run=1, call=1, settings={"ambient_c": 60})
    running = measure.start(cooldown=3600)
    wait_until(lambda: worker.log("perplexity"), "the first run ends")
    wait_until_gone(worker.pids())
    running.signal(signal.SIGINT)
    assert len(measure.finish(running).expect(130).runs) == 1


def test_a_session_killed_in_its_first_run_resumes_with_its_own_seed(worker, measure):
    plan = INSTANT | {"seed": None}
    seed = interrupt(measure, worker, signal.SIGKILL, run=1, **plan).session["plan"]["seed"]
    resumed = measure(resume=True, **plan)
    assert resumed.session["plan"]["seed"] == seed
    assert worker.loaded()[0] == worker.loaded()[1]
    assert len(resumed.runs) == 4


def test_a_repeat_with_a_failed_run_is_redone_and_its_reports_kept_aside(gpu, worker, measure):
    worker.fault("crash", precision="NF4", arm_run=1, op="load")
    old_report = measure(expect=4).energy_path("FP16").read_bytes()
    resumed = measure(resume=True)
    assert [run["status"] for run in resumed.runs] == ["ok", "ok"]
    assert resumed.energy_path("FP16").read_bytes() != old_report
    assert old_report in snapshot(resumed.out / "superseded").values()


def test_resuming_a_complete_session_changes_nothing(gpu, worker, measure):
    before = snapshot(measure().out)
    resumed = measure(resume=True)
    assert len(worker.loaded()) == 2
    after = snapshot(resumed.out)
    assert {name for name in before | after if before.get(name) != after.get(name)} <= {
        "report.html"
    }
    assert "NF4" in resumed.stdout


@pytest.fixture
def half_done(worker, measure):
    """The files of a session with no sensor whose second repeat failed."""
    worker.fault("crash", run=3, op="load")
    return snapshot(measure(expect=4, **INSTANT).out)


@pytest.mark.parametrize(
    "change",
    [{"tokens": 2}, {"precision": "INT8"}, {"model": "acme/other"}, {"seed": 2}, {"batch_size": 2}],
    ids=lambda change: next(iter(change)),
)
def test_a_changed_plan_is_refused(worker, measure, half_done, change):
    refused = measure(resume=True, expect=2, **INSTANT | change)
    name = next(iter(change))
    assert any(word in refused.stderr for word in (name, name.replace("_", "-"), "arms"))
    assert len(worker.loaded()) == 4
    assert snapshot(refused.out) == half_done


def test_a_changed_stack_is_refused(worker, measure, half_done):
    worker.script["load"]["software"]["packages"]["bitsandbytes"] = "0.48.1"
    worker.set()
    refused = measure(resume=True, expect=2, **INSTANT)
    assert "bitsandbytes" in refused.stderr
    assert worker.log("generate", run=5) == []
    assert snapshot(refused.out) == half_done


def test_a_changed_quality_text_is_refused(worker, measure, tmp_path):
    text = tmp_path / "text.txt"
    text.write_text("One text. " * 100)
    worker.fault("crash", run=2, op="load")
    measure(quality_text=text, expect=4, **INSTANT)
    text.write_text("Another text. " * 100)
    measure(quality_text=text, resume=True, expect=2, **INSTANT)


def test_a_changed_card_or_driver_is_refused(gpu, worker, measure):
    worker.fault("crash", run=2, op="load")
    before = snapshot(measure(expect=4).out)
    gpu.set(card=0, uuid=uuid_of(5))
    assert "card" in measure(resume=True, expect=2).stderr
    gpu.set(card=0, uuid=uuid_of(0), driver="590.44.01")
    gpu.set(driver="590.44.01")
    assert "driver" in measure(resume=True, expect=2).stderr
    assert len(worker.loaded()) == 2
    assert snapshot(measure.out) == before


@pytest.mark.parametrize(("text", "code"), [('{"format": "ecoc', 3), ('{"runs": []}', 2)])
def test_a_damaged_session_is_refused_and_left_alone(worker, measure, text, code):
    measure.out.mkdir()
    (measure.out / "session.json").write_text(text)
    assert "session.json" in measure(resume=True, expect=code).stderr
    assert snapshot(measure.out) == {"session.json": text.encode()}
    assert worker.loaded() == []


def test_a_stack_that_changes_within_a_session_is_never_paired(worker, measure):
    worker.arm("NF4", load={"engine": {"name": "transformers", "version": "5.0.0"}})
    measured = measure.finish(measure.start(tokens=1))
    assert measured.code in (2, 4)
    assert measured.result("NF4")["n"] == 0
    assert "5.0.0" in measured.stderr


def test_a_resume_from_another_folder_says_where_relative_paths_lead(ecocompute, worker, measure):
    (ecocompute.folder / "weights").mkdir()
    script = ecocompute.folder / "my worker.sh"
    script.write_text(f"test -d weights && exec {worker.command}\n")
    worker.fault("crash", run=3, op="load")
    measure(expect=4, **INSTANT | {"model": "weights", "worker_cmd": "sh 'my worker.sh'"})
    elsewhere = ecocompute.folder / "elsewhere"
    elsewhere.mkdir()
    astray = ecocompute("measure", "--resume", "--out=../out", cwd=elsewhere).expect(4)
    assert "from the folder where it began" in astray.stderr
    resumed = ecocompute("measure", "--resume", "--out=out", "--json").expect(0)
    assert "where it began" not in resumed.stderr
    assert (resumed.json["status"], resumed.json["plan"]["model"]) == ("complete", "weights")
    assert read_json(measure.out / "session.json") == resumed.json
    assert list(elsewhere.iterdir()) == []


def test_a_mistyped_folder_does_not_start_the_default_measurement(ecocompute):
    assert "no session" in ecocompute("measure", "--resume", "--out", "typo").expect(3).stderr
