"""The results folder is never overwritten, and a card takes one measurement at a time."""

import signal
import time

from support.measuring import snapshot
from support.program import read_json
from support.waiting import wait_until

INSTANT = {"tokens": 1, "iterations": 1}


def start_and_hang(measure, worker, **options):
    worker.fault("hang", run=1, op="load")
    running = measure.start(**options)
    wait_until(lambda: worker.log("hanging"), "the first measurement is under way")
    return running


def test_a_used_folder_is_refused(worker, measure):
    before = snapshot(measure(**INSTANT).out)
    assert "--resume" in measure(expect=64, **INSTANT).stderr
    assert snapshot(measure.out) == before
    assert len(worker.loaded()) == 2


def test_a_folder_of_other_files_is_refused_even_to_resume(measure):
    (measure.out / "NF4").mkdir(parents=True)
    (measure.out / "NF4" / "report.json").write_text("mine")
    measure(expect=64, **INSTANT)
    assert measure.finish(measure.start(resume=True, **INSTANT)).code in (3, 64)
    assert snapshot(measure.out) == {"NF4/report.json": b"mine"}


def test_a_file_is_no_folder(worker, measure):
    measure.out.write_text("mine")
    assert measure.finish(measure.start()).code in (3, 64)
    assert measure.out.read_text() == "mine"
    assert worker.loaded() == []


def test_an_empty_or_new_folder_will_do(measure, tmp_path):
    measure.out.mkdir()
    assert measure(**INSTANT).session["status"] == "complete"
    assert measure(out=tmp_path / "new" / "it's $here", **INSTANT).session["status"] == "complete"


def test_without_out_each_session_gets_a_folder_of_its_own(measure, tmp_path):
    outcomes = [measure(out=None, **INSTANT) for _ in range(2)]
    folders = [path.parent for path in tmp_path.glob("ecocompute-results/*/session.json")]
    assert len(folders) == 2
    for folder in folders:
        assert any(folder.name in outcome.stdout + outcome.stderr for outcome in outcomes)


def test_the_session_is_saved_after_each_run(worker, measure):
    worker.fault("hang", run=2, op="load")
    measure.start(**INSTANT)
    wait_until(lambda: worker.log("hanging"), "the second run is under way")
    session = read_json(measure.out / "session.json")
    assert (session["status"], len(session["runs"])) == ("partial", 1)


def test_a_folder_in_use_cannot_be_resumed(worker, measure):
    start_and_hang(measure, worker, **INSTANT)
    assert measure.finish(measure.start(resume=True, **INSTANT)).code in (4, 64)
    assert len(worker.loaded()) == 1


def start_and_queue(measure, **options):
    running = measure.start(**options)
    wait_until(lambda: "another measurement" in running.stderr, "it says that it waits")
    return running


def test_a_second_measurement_waits_for_the_card_and_kill_9_frees_it(
    gpu, worker, measure, tmp_path
):
    first = start_and_hang(measure, worker)
    second = start_and_queue(measure, out=tmp_path / "second")
    time.sleep(0.5)
    assert len(worker.loaded()) == 1
    first.signal(signal.SIGKILL)
    measure.finish(second).expect(0)


def test_only_the_cards_in_use_are_waited_for(gpu, worker, measure, tmp_path):
    gpu.set(cards=2)
    start_and_hang(measure, worker, device=0)
    both = start_and_queue(measure, device="1,0", out=tmp_path / "both")
    both.signal(signal.SIGINT)
    both.wait().expect(130)
    assert measure(device=1, out=tmp_path / "second").session["status"] == "complete"
