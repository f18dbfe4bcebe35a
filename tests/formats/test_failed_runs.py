"""However a table says that a run failed, that run decides nothing."""

import json

import pytest

from support.evidence import LOCKED, SAVING, everything_mine, gate, import_rows, opens
from support.reports import FLAT, write

OTHER = SAVING | {"gpu": "T4"}


@pytest.mark.parametrize(
    "failure",
    [
        {"status": ""},
        {"notes": "did not finish"},
        {"notes": "Do not use"},
        {"failed_requests": 40},
        {"rc": 1},
        {"result": "skipped"},
        {"notes": "ran on the CPU"},
        {"Job Status": "PREEMPTED"},
        {"error_msg": "lost the card"},
        {"warnings": "out of memory"},
        {"cpu_layers": 8},
        {"host_bound": "true"},
        {"cached_tokens": 500},
        {"cell": "A2", "status": "OOM"},
        {"joules_per_token": "OOM"},
    ],
    ids=str,
)
def test_it_opens_no_gate(ecocompute, failure):
    import_rows(ecocompute, OTHER | {"status": "ok"}, SAVING | {"status": "ok"} | failure)
    assert not opens(ecocompute)


@pytest.mark.parametrize(
    "sound",
    [
        {"notes": "error bars from 5 runs; offload disabled; errors: 0"},
        {"Job Status": "COMPLETED", "thermal_status": "warm"},
        {"failure_rate": "0%", "max_failures": 3},
        {"offloaded_layers": 37, "cpu_offload": "0 GB", "cached_tokens": 0},
    ],
    ids=str,
)
def test_what_only_looks_like_a_failure_is_none(ecocompute, sound):
    import_rows(ecocompute, SAVING | sound)
    assert opens(ecocompute)


@pytest.mark.parametrize(
    "stated", [{"status": "CUDA out of memory"}, {"error": "lost"}, {"flags": ["cpu_offload"]}]
)
def test_a_report_of_a_failed_run_is_a_doubt(ecocompute, tmp_path, stated):
    report = write(tmp_path / "report.json", json.dumps(FLAT | stated))
    assert "stored, but not trusted" in ecocompute("import", report).expect(0).stderr
    assert everything_mine(ecocompute)[0]["doubtful"]


def test_a_table_that_marks_only_its_failures_has_good_rows(ecocompute):
    import_rows(ecocompute, OTHER | {"status": "failed"}, SAVING | {"status": ""})
    assert opens(ecocompute)


@pytest.mark.parametrize("others", [[OTHER], []], ids=["beside another", "alone"])
def test_a_row_that_is_corrected_to_a_failure_goes(ecocompute, others):
    import_rows(ecocompute, *others, SAVING)
    assert opens(ecocompute)
    failed = SAVING | {"joules_per_token": "", "vs_fp16_pct": "", "n": 0, "status": "failed"}
    import_rows(ecocompute, *others, failed)
    assert not opens(ecocompute)
    assert len(everything_mine(ecocompute)) == len(others)


def test_a_key_in_a_status_is_not_stored(ecocompute):
    import_rows(ecocompute, SAVING | {"status": "failed: --api-key sk-abcdefghijklmnopqrstuvwx"})
    assert "abcdefgh" not in json.dumps(everything_mine(ecocompute))


def test_a_models_folder_stays_out_of_answers(ecocompute):
    import_rows(ecocompute, SAVING | {"model": "/home/alice/Qwen2.5-3B"})
    answer = gate(ecocompute, **LOCKED)
    assert answer["basis"] == "measured"
    assert "alice" not in json.dumps(answer)
