import csv
import io
import shlex
import signal
import sqlite3
from contextlib import closing

import pytest
from pytest import approx

from support.evidence import advise, mine, write_runs
from support.waiting import wait_until


def many_runs(path, count, first=1):
    energies = range(first, first + count)
    return write_runs(path, *[{"energy_j_per_1k_tok": 1000 + energy / 4} for energy in energies])


def stored(ecocompute):
    with closing(sqlite3.connect(ecocompute.home / "store.sqlite")) as store:
        assert store.execute("PRAGMA integrity_check").fetchone() == ("ok",)
    return len(mine(ecocompute))


def test_reading_makes_no_store(ecocompute):
    assert mine(ecocompute) == []
    assert not ecocompute.home.exists()


def test_concurrent_writers_lose_nothing_and_add_nothing_twice(ecocompute, tmp_path):
    tables = [many_runs(tmp_path / f"{i}.csv", 40, first=20 * i) for i in range(8)]
    for running in [ecocompute.start("import", table) for table in tables]:
        running.wait().expect(0)
    assert stored(ecocompute) == 20 * 7 + 40


def test_a_killed_import_leaves_the_store_as_it_was(ecocompute, tmp_path):
    ecocompute("import", many_runs(tmp_path / "few.csv", 3)).expect(0)
    table = many_runs(tmp_path / "many.csv", 500, first=10)
    path = ecocompute.home / "store.sqlite"
    # A reader keeps the import from committing, so the kill falls inside its transaction.
    with closing(sqlite3.connect(path, isolation_level=None)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT count(*) FROM entries")
        running = ecocompute.start("import", table)
        wait_until(path.with_name("store.sqlite-journal").exists, "the import has begun to write")
        running.signal(signal.SIGKILL)
        running.wait()
    assert len(mine(ecocompute)) == 3
    ecocompute("import", table).expect(0)
    assert stored(ecocompute) == 503


def test_a_newer_store_is_left_alone(ecocompute, tmp_path):
    table = many_runs(tmp_path / "runs.csv", 1)
    ecocompute("import", table).expect(0)
    with closing(sqlite3.connect(ecocompute.home / "store.sqlite")) as store:
        assert store.execute("PRAGMA user_version").fetchone() == (4,)
        store.execute("PRAGMA user_version = 5")
    for command in (["list"], ["import", table]):
        assert "newer" in ecocompute(*command).expect(3).stderr


def test_list_filters(ecocompute, tmp_path):
    changes = [{}, {"gpu": "T4"}, {"precision": "INT8"}, {"batch_size": 4}, {"model": "other-2b"}]
    ecocompute("import", write_runs(tmp_path / "runs.csv", *changes)).expect(0)
    for flags, count in {
        "--gpu l40s": 4,
        "--arch turing": 1,
        "--precision nf4": 4,
        "--batch-size 4": 1,
        "--model WIDGET": 4,
        "--engine llama.cpp": 0,
        "--stack torch=2.9": 5,
        "--stack torch=2.8": 0,
    }.items():
        assert len(ecocompute("list", "--mine", "--json", *flags.split()).json) == count, flags


@pytest.mark.parametrize("form", ["csv", "flat"])
def test_an_export_reads_back_the_same(ecocompute, tmp_path, form):
    name = '=HYPERLINK("x"), \'); DROP TABLE observations; --'
    ecocompute("import", write_runs(tmp_path / "runs.csv", {"model": name}, {"gpu": "T4"})).expect(
        0
    )
    text = ecocompute("list", "--mine", "--format", form).expect(0).stdout
    if form == "csv":
        assert next(csv.DictReader(io.StringIO(text)))["model"] == "'" + name
    (tmp_path / "export").write_text(text)
    assert ecocompute("import", "export", "--json").expect(0).json[0]["added"] == 0

    before = mine(ecocompute)
    ecocompute.env["ECOCOMPUTE_HOME"] += "-elsewhere"
    ecocompute("import", "export").expect(0)
    keys = ("model", "gpu_model", "stack_id", "joules_per_token", "delta_percent", "timestamp")
    assert [[r[k] for k in keys] for r in mine(ecocompute)] == [
        [r[k] for k in keys] for r in before
    ]
    assert before[0]["model"] == name


def test_flat_reports_go_into_an_empty_folder(ecocompute, tmp_path):
    command = ["list", "--gpu", "T4", "--format", "flat", "--out", "reports"]
    ecocompute(*command).expect(0)
    assert len(list((tmp_path / "reports").iterdir())) == 4
    ecocompute(*command).expect(64)


def test_a_measurement_is_stored_once_and_informs_reports_and_advice(
    ecocompute, gpu, measure, tmp_path
):
    smaller = {"gpu": "RTX 4090", "params_b": 0.3, "energy_j_per_1k_tok": 6002, "model": "small"}
    stack = {"torch": "2.5.1", "torch_cuda": "12.4", "bitsandbytes": "0.43.3"}
    ecocompute("import", write_runs(tmp_path / "runs.csv", smaller | stack)).expect(0)
    measured = measure(no_quality=True)
    # The energy doubles at 0.3B and halves at 1.1B.
    assert measured.flat_report("NF4")["crossover_threshold_b"] == approx(0.7, abs=0.1)
    ecocompute("import", measured.out, measured.out / "NF4", measured.energy_path("NF4")).expect(0)
    _, row = mine(ecocompute)
    assert (row["origin"], row["session_id"]) == ("measured", measured.session["id"])
    answer = advise(ecocompute, params_b=1.1)
    assert answer["basis"] == "measured"
    assert answer["delta_percent"] == approx(measured.result("NF4")["delta_percent"], abs=0.01)


def test_a_session_replaces_its_reports_and_synthetic_weights_stay_out_of_advice(
    ecocompute, gpu, measure
):
    before = advise(ecocompute, params_b=1.1)
    measured = measure(no_store=True, model="synthetic:tiny", repeats=2)
    assert mine(ecocompute) == []
    ecocompute("import", measured.energy_path("NF4")).expect(0)
    ecocompute("import", measured.out).expect(0)
    assert [(row["n"], row["flags"]) for row in mine(ecocompute)] == [(2, ["synthetic"])]
    assert advise(ecocompute, params_b=1.1) == before


def test_a_broken_store_does_not_fail_a_measurement(ecocompute, gpu, measure):
    ecocompute.home.mkdir()
    (ecocompute.home / "store.sqlite").write_text("not a database" * 100)
    assert "could not be added to the store" in measure(no_quality=True).stderr


def test_without_a_sensor_it_ends_with_a_published_result_and_its_command(ecocompute, measure):
    text = measure(no_quality=True, repeats=2, verbose=True).stdout
    assert "Published by others, not measured here" in text
    command = shlex.split(text.splitlines()[-1])
    assert ecocompute(*command[1:], "--json").expect(0).json["basis"] == "measured"
    assert mine(ecocompute) == []
