"""A cell keeps its folder however its plan is spelt."""

import hashlib
import json

from support.sweeping import session_in


def name_by_spelling(cell):
    """As release 0.1.0 named it."""
    settings = {}
    for key, value in cell["settings"].items():
        values = [""] if value is True else value if isinstance(value, list) else [value]
        settings[key.replace("_", "-")] = list(map(str, values))
    line = json.dumps(settings, separators=(",", ":"), sort_keys=True) + "\n"
    return cell["cell"][:-10] + hashlib.sha256(line.encode()).hexdigest()[:10]


def test_letter_case_makes_no_new_cell(sweep):
    sweep.plan(precision=["NF4", "INT8"], thermal="cold")
    names = [cell["cell"] for cell in sweep.cells()]
    sweep.plan(precision=["nf4", "Int8"], thermal="COLD")
    assert [cell["cell"] for cell in sweep.cells()] == names


def test_a_folder_named_by_an_earlier_spelling_is_kept(sweep, worker):
    sweep.plan(precision=["nf4", "INT8"])
    sweep()
    (cell,) = sweep.cells()
    earlier = name_by_spelling(cell)
    assert earlier != cell["cell"]
    (sweep.out / cell["cell"]).rename(sweep.out / earlier)
    loads = worker.loaded()
    for precision in (["nf4", "INT8"], ["NF4", "INT8"], ["nf4", "int8"]):
        sweep.plan(precision=precision)
        sweep()
        assert {row["cell"] for row in sweep.rows()} == {earlier}
    assert worker.loaded() == loads


def test_an_arms_option_is_a_key_of_a_plan(sweep, gpu):
    sweep.plan(arm_option=["NF4:threads=2"], repeats=2)
    sweep()
    (row,) = sweep.rows(arm="NF4")
    assert row["eco_gate"] == "lock_fp16"
    assert session_in(sweep.out / row["cell"])["results"][1]["differs_in"] == [
        "precision",
        "threads",
    ]
