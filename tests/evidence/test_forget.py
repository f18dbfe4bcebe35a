"""`forget`, and the store of release 0.1.0 on its way to today's format."""

import shutil
import signal
import sqlite3
from contextlib import closing

import pytest

from support.evidence import SAVING, columns, everything_mine, import_rows, mine, opens
from support.paths import ROOT
from support.waiting import wait_until

RELEASED = ROOT / "tests/released/written"


def forget(ecocompute, *names):
    return ecocompute("forget", *names, "--json").expect(0).json["removed"]


@pytest.fixture
def old_store(ecocompute):
    ecocompute.home.mkdir()
    return shutil.copy(RELEASED / "store.sqlite", ecocompute.home)


def dump(path):
    with closing(sqlite3.connect(path)) as store:
        return store.execute("PRAGMA user_version").fetchone()[0], list(store.iterdump())


@pytest.mark.parametrize("since", ["kept", "deleted", "edited", "moved"])
def test_a_files_rows_go_and_no_others(ecocompute, tmp_path, since):
    other = SAVING | {"gpu": "T4"}
    import_rows(ecocompute, other, name="other.csv")
    import_rows(ecocompute, SAVING, SAVING | {"precision": "INT8"}, other)
    assert opens(ecocompute)
    table = tmp_path / "table.csv"
    if since == "deleted":
        table.unlink()
    elif since == "edited":
        table.write_text("")
    elif since == "moved":
        table = table.rename(tmp_path / "elsewhere.csv")
    assert "2 rows removed" in ecocompute("forget", table.name).expect(0).stdout
    assert columns(mine(ecocompute), "gpu_model") == [("T4",)]
    assert not opens(ecocompute)


def test_a_session_goes_by_its_id_and_a_folder_with_all_below_it(ecocompute, tmp_path):
    name = "x' OR '1'='1"
    import_rows(ecocompute, SAVING | {"session": name}, SAVING | {"session": "b"}, name="in/a.csv")
    import_rows(ecocompute, SAVING | {"session": "c"}, name="in2/a.csv")
    assert forget(ecocompute, name) == 1
    assert forget(ecocompute, "in/") == 1
    assert forget(ecocompute, "in") == 0
    assert "no stored row" in ecocompute("forget", "%").expect(3).stderr
    assert columns(mine(ecocompute), "session_id") == [("c",)]


def test_the_releases_rows_are_found_by_what_their_files_hold(ecocompute, old_store):
    count = len(mine(ecocompute))
    assert forget(ecocompute, RELEASED / "runs.csv", RELEASED / "whole") == 3
    assert len(mine(ecocompute)) == count - 3


def test_a_killed_migration_leaves_the_old_store(ecocompute, old_store):
    before = dump(old_store)
    # A reader keeps it from committing, so the kill falls inside its transaction.
    with closing(sqlite3.connect(old_store, isolation_level=None)) as reader:
        reader.execute("BEGIN")
        (count,) = reader.execute("SELECT count(*) FROM observations").fetchone()
        running = ecocompute.start("list")
        wait_until((ecocompute.home / "store.sqlite-journal").exists, "the migration has begun")
        running.signal(signal.SIGKILL)
        running.wait()
    assert dump(old_store) == before and before[0] == 1
    for running in [ecocompute.start("list", "--mine", "--json") for _ in range(4)]:
        assert len(running.wait().expect(0).json) == count
    assert dump(old_store)[0] == 2


def test_what_the_release_let_in_is_kept_and_made_harmless(ecocompute, old_store):
    with closing(sqlite3.connect(old_store)) as store, store:
        row = "gpu_model = 'L40S', model = 'Qwen/Qwen2.5-3B', params_b = 3, delta_percent = -99.9"
        store.execute(f"UPDATE observations SET {row} WHERE session_id = 'monday'")
        change = "UPDATE observations SET precision = 'AWQ-INT4', model = ? WHERE session_id = ?"
        store.execute(change, ["m" * 3_000_000, "tuesday"])
    assert not opens(ecocompute)
    text = ecocompute("list").expect(0).stdout
    assert "impossible" in text and "AWQ_INT4" in text and len(text) < 100_000


def test_a_later_copy_gives_an_old_row_its_conditions(ecocompute, old_store):
    ecocompute("import", RELEASED / "whole").expect(0)
    row = everything_mine(ecocompute)[0]
    assert (row["origin"], row["prompt_tokens"], row["power_limit_w"]) == ("measured", 32, 450)


def test_forgetting_an_export_leaves_what_was_measured(ecocompute, old_store, tmp_path):
    measured = [row for row in mine(ecocompute) if row["origin"] == "measured"]
    import_rows(ecocompute, SAVING, name="own.csv")
    (tmp_path / "mine.csv").write_text(ecocompute("list", "--mine", "--format=csv").stdout)
    forget(ecocompute, "mine.csv")
    assert mine(ecocompute)[:-1] == measured != []
    assert "no stored row" in ecocompute("forget", "undated").expect(3).stderr
    assert opens(ecocompute)
