"""Sweeps on this machine's cards."""

import json
import signal
import subprocess

import pytest

from stand_in.gpu import uuid_of
from support.evidence import empty_store
from support.measuring import snapshot
from support.program import read_json
from support.sweeping import session_in, statuses
from support.waiting import wait_until, wait_until_gone

TWO_MODELS = {"model": ["acme/first-1b", "acme/second-1b"]}


def test_divergence_is_in_the_summary_and_the_table_which_imports_whole(gpu, worker, sweep):
    worker.arm(divergence=0)
    worker.arm("NF4", divergence=0.2, same_top_percent=80)
    sweep.plan(no_quality=False)
    summary = sweep().stdout
    (row,), (stored,) = sweep.rows(arm="NF4"), sweep.stored()
    assert float(row["kl_divergence"]) == stored["quality"]["kl_divergence"] > 0.15
    assert "KL divergence" in summary and f"{float(row['kl_divergence']):.3f}" in summary
    empty_store(sweep.program)
    sweep.program("import", sweep.out / "results.csv").expect(0)
    assert [each["quality"] for each in sweep.stored()] == [stored["quality"]]


def test_a_sweep_ends_with_the_table_the_page_the_store_and_the_crossover(gpu, worker, sweep):
    worker.arm("NF4", watts=[300, 100])
    worker.set(describe={"backend": "cuda", "precisions": ["FP16", "NF4"]})
    small = {"model": "Qwen/Qwen2-0.5B", "params_b": 0.5}
    large = {"model": "Qwen/Qwen2-7B", "params_b": 7}
    sweep.plan(matrix={"size": [small, large, {"model": "Qwen/Qwen2.5-72B"}]})
    answer = sweep("--json").json

    assert [cell["status"] for cell in answer["cells"]] == ["complete", "complete", "dropped"]
    assert answer["status"] == "complete"
    ops = [(e["op"], e["request"].get("model")) for e in worker.log() if "request" in e]
    assert ("prepare", large["model"]) in ops[: ops.index(("load", small["model"]))]

    rows = sweep.rows(arm="NF4")
    for row, folder in zip(rows, sweep.folders(), strict=False):
        result = session_in(folder)["results"][1]
        assert float(row["delta_percent"]) == result["delta_percent"]
        assert float(row["joules_per_token"]) == result["joules_per_token"]
        assert (row["n"], row["interval_low"], row["side_by_side"]) == ("1", "", "false")
    assert float(rows[0]["delta_percent"]) > 0 > float(rows[1]["delta_percent"])
    assert [row["published_gpu"] for row in rows] == ["RTX 4090"] * 2
    assert [row["recommendation"] for row in sweep.rows(arm="FP16")] == ["", ""]
    (dropped,) = sweep.rows(status="dropped")
    assert (dropped["joules_per_token"], "does not fit" in dropped["reason"]) == ("", True)

    (crossover,) = answer["crossovers"]
    assert 0.5 < crossover["crossover_threshold_b"] < 7.7
    assert {row["stack_id"] for row in sweep.rows(status="complete")} == {crossover["stack_id"]}
    assert len(sweep.stored()) == 2

    assert statuses(sweep("--merge", "--json")) == ["complete", "complete", "dropped"]
    assert "Qwen2-7B" in (sweep.out / "report.html").read_text()
    sweep.program("import", sweep.out).expect(0)

    before, requests = snapshot(sweep.folders()[0]), len(worker.log())
    shown = sweep().stdout
    assert (snapshot(sweep.folders()[0]), len(worker.log())) == (before, requests)
    assert len(sweep.stored()) == 2
    for words in ("RTX 4090, n = 1", crossover["stack_id"], "2 complete, 1 dropped"):
        assert words in shown


def test_a_failed_cell_stops_no_other_and_alone_runs_again(gpu, worker, sweep):
    worker.fault("crash", op="load", run=2)
    sweep.plan(matrix={"model": ["=acme/first-1b", "acme/second-1b"], "device": [0, 5]})
    outcome = sweep("--json", "--max-parallel", 1, expect=4)
    assert statuses(outcome) == ["partial", "failed", "complete", "failed"]
    assert "last words" in outcome.json["cells"][0]["reason"]
    assert "does not match exactly one card" in sweep.rows(status="failed")[0]["reason"]
    assert sweep.rows()[0]["model"] == "'=acme/first-1b"

    loads = len(sweep.models_loaded())
    assert statuses(sweep("--json", expect=4)) == ["complete", "failed"] * 2
    assert sweep.models_loaded()[loads:] == ["=acme/first-1b"] * 2


def test_after_kill_9_the_same_command_keeps_finished_cells_and_repeats(gpu, worker, sweep):
    worker.fault("hang", run=5)
    sweep.plan(matrix={"length": [{"model": "acme/first"}, {"model": "acme/second", "repeats": 2}]})
    running = sweep.start()
    wait_until(lambda: worker.log("hanging"), "the second cell is in its second repeat")
    assert "another sweep is running" in sweep(expect=64).stderr
    running.process.kill()
    running.wait()
    wait_until_gone(worker.pids())
    first, second = sweep.folders()
    kept, begun = snapshot(first), session_in(second)

    sweep()
    assert sweep.models_loaded()[5:] == ["acme/second"] * 2
    assert snapshot(first) == kept
    assert session_in(second)["runs"][:2] == begun["runs"][:2]
    assert [row["n"] for row in sweep.rows(arm="NF4")] == ["1", "2"]


def test_ctrl_c_stops_the_cells_and_still_merges(gpu, worker, sweep):
    worker.fault("hang", run=3)
    sweep.plan(matrix={"seed": [1, 2, 3]})
    running = sweep.start("--json")
    wait_until(lambda: worker.log("hanging"), "the second cell runs")
    running.signal(signal.SIGINT)
    assert statuses(running.wait().expect(130)) == ["complete", "partial", "pending"]
    wait_until_gone(worker.pids())
    assert [row["seed"] for row in sweep.rows(status="complete")] == ["1", "1"]


@pytest.fixture
def small_disk(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", disk]
    if subprocess.run(mount, capture_output=True, check=False).returncode != 0:
        pytest.skip("a disk to fill takes the right to mount a tmpfs")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def test_a_full_disk_stops_the_sweep_and_loses_nothing(gpu, worker, sweep, small_disk):
    sweep.out = small_disk / "sweep"
    filler = small_disk / "filler"
    fill = f"cat /dev/zero >{filler} 2>/dev/null; {worker.command}"
    once = f"if [ -e armed ] && [ $(ls {sweep.out}/*/session.json | wc -l) = 2 ]; then {fill}"
    sweep.plan(worker_cmd=f"{once}; else {worker.command}; fi", matrix={"seed": [1, 2, 3]})
    armed = sweep.program.folder / "armed"
    armed.touch()
    said = sweep(expect=3).stderr
    assert "No space left" in said
    assert "run the same command" in said
    first, _, third = sweep.folders()
    assert not third.exists()
    kept = snapshot(first)

    armed.unlink()
    filler.unlink()
    assert statuses(sweep("--json")) == ["complete"] * 3
    assert snapshot(first) == kept


def test_two_cards_run_side_by_side_and_say_so(gpu, worker, sweep):
    gpu.set(cards=2)
    sweep.plan(repeats=2, matrix={"seed": [1, 2, 3]})
    sweep("--cards", "all")
    rows = sweep.rows(arm="NF4")
    assert {row["gpu_uuid"] for row in rows[:2]} == {uuid_of(0), uuid_of(1)}
    assert [row["side_by_side"] for row in rows[:2]] == ["true", "true"]
    assert "side by side" in " ".join(session_in(sweep.folders()[0])["warnings"])
    for card in (0, 1):
        asked = [e["pid"] for e in worker.log(visible_devices=uuid_of(card)) if e["run"]]
        assert asked == sorted(asked, key=asked.index), "two workers shared a card"


def test_a_sweep_waits_for_a_card_that_measure_holds(gpu, worker, measure, sweep):
    worker.fault("hang", run=1)
    holder = measure.start()
    wait_until(lambda: worker.log("hanging"), "measure holds the card")
    sweep.plan()
    running = sweep.start()
    wait_until(lambda: "Waiting for" in running.stderr, "the cell waits")
    assert len(sweep.models_loaded()) == 1
    holder.process.kill()
    running.wait().expect(0)


def test_sessions_wait_for_a_restart_and_stand_beside_the_published_ones(gpu, sweep):
    gpu.set(name="NVIDIA GeForce RTX 5090", architecture=10)
    sweep.plan(
        model="Qwen/Qwen2-7B",
        sessions=2,
        restart_between_sessions=True,
        dataset="10.5281/zenodo.22855133",
    )
    assert "Restart the machine" in sweep().stdout
    assert statuses(sweep("--json")) == ["complete", "awaiting_restart"]

    record = sweep.folders()[0] / "cell.json"
    record.write_text(json.dumps(read_json(record) | {"boot": "boot-earlier"}))
    assert statuses(sweep("--json")) == ["complete", "complete"]
    before, after = sweep.rows(arm="NF4")
    assert before["boot"] != after["boot"]
    assert before["session_id"] != after["session_id"]
    published = [row["published_session_id"] for row in (before, after)]
    assert published == ["rtx5090-2026-09-19-a", "rtx5090-2026-09-20-b"]


def test_another_cards_figure_is_shown_only_for_a_named_dataset(gpu, sweep):
    gpu.set(name="NVIDIA H100 80GB HBM3", architecture=9)
    sweep.plan(model="Qwen/Qwen2-7B")
    sweep()
    assert sweep.rows(arm="NF4")[0]["published_delta_percent"] == ""
    sweep.plan(model="Qwen/Qwen2-7B", dataset="10.5281/zenodo.22855133")
    sweep("--merge")
    assert sweep.rows(arm="NF4")[0]["published_gpu"] == "RTX 5090"


def test_a_damaged_session_is_set_aside_and_measured_again(sweep):
    sweep.plan()
    sweep()
    (folder,) = sweep.folders()
    (folder / "session.json").write_text('{"format": "ecocompute-ses')
    assert statuses(sweep("--merge", "--json", expect=4)) == ["failed"]
    assert "Starting afresh" in sweep().stderr
    assert len(list(folder.glob("superseded/*/session.json"))) == 1
    (row,) = sweep.rows(arm="NF4")
    assert (row["status"], row["joules_per_token"], row["gpu"]) == ("complete", "", "")
    assert float(row["tokens_per_s"]) > 0


def test_one_cell_writes_its_own_folder_and_no_store(ecocompute, gpu, sweep):
    sweep.plan(matrix=TWO_MODELS)
    folder = sweep.folders()[1]
    assert sweep("--cell", folder.name, "--json").json["status"] == "complete"
    assert list(sweep.out.iterdir()) == [folder]
    assert sweep.stored() == []
    assert statuses(sweep("--merge", "--json")) == ["pending", "complete"]
    assert len(sweep.stored()) == 1


def test_a_model_that_cannot_be_prepared_fails_its_cells_and_is_tried_once(worker, sweep):
    sweep.plan(matrix={"quality_text": ["missing.txt", None], "seed": [1, 2]}, no_quality=False)
    outcome = sweep("--json", expect=4)
    assert statuses(outcome) == ["failed"] * 2 + ["complete"] * 2
    assert outcome.stderr.count("Preparing") == 2
    assert "missing.txt" in outcome.json["cells"][0]["reason"]
    assert sweep("--merge", "--json", expect=4).json["cells"] == outcome.json["cells"]


def test_a_sweeps_table_names_each_arms_own_model(gpu, worker, sweep):
    worker.arm("NF4", load={"params_b": 0.5})
    sweep.plan(precision=None, arm="NF4=acme/other")
    sweep()
    assert [(row["model"], row["params_b"], row["differs_in"]) for row in sweep.rows()] == [
        ("acme/tiny-1b", "1.1", ""),
        ("acme/other", "0.5", "precision;model"),
    ]
