"""A table's row is no surer than the table says, and a table is read as people keep it."""

import json
from random import Random

import pytest

from support.evidence import (
    LOCKED,
    SAVING,
    columns,
    everything_mine,
    import_rows,
    mine,
    opens,
)
from support.reports import FLAT, write

FP16 = LOCKED | {"precision": "FP16", "n": 5, "joules_per_token": 4.25}
NF4 = FP16 | {"precision": "NF4", "joules_per_token": 2.55}
HEADER = "gpu,model,precision,n,joules_per_token"
ROWS = ["L40S,Qwen/Qwen2.5-3B,FP16,5,4.25", "L40S,Qwen/Qwen2.5-3B,NF4,5,2.55"]
PLAIN = "\n".join([HEADER, *ROWS]) + "\n"

BAD = {
    "status": ["CUDA out of memory", "killed", "not ok", "completed with errors", "137", "?"],
    "success": ["False", "0"],
    "error": ["RuntimeError: device-side assert", "3"],
    "oom": ["True"],
    "exit_code": ["-9"],
    "notes": ["ran out of memory, no retry", "no fan but it crashed", "no fan; OOM"],
    "device": ["cpu"],
    "cpu_offload_gb": ["2"],
    "ngl": ["0", "20"],
    "cache_hit_rate": ["0.9", "40", "12%"],
    "flags": ["host_bound", "Unlike-Workload", "throttled", "cpu_offload"],
}
GOOD = {
    "status": ["OK", "Success", "completed successfully", "200 OK", "0", "\N{CHECK MARK}"],
    "success": ["TRUE", "1"],
    "error": ["None", "0", "0.12"],
    "oom": ["False", "0.0"],
    "exit_code": ["0"],
    "notes": ["warm room", "no errors or OOM"],
    "device": ["cuda:0"],
    "cpu_offload_gb": ["0"],
    "ngl": ["99", "-1"],
    "cache_hit_rate": ["0", "1%"],
    "flags": ["community"],
}


def doubted(ecocompute, cells, side):
    """Imports a pair for each cell, with the cell on one side, and returns the doubted cells."""
    cases = [(column, value) for column, values in cells.items() for value in values]
    rows = [
        row | {"session": f"s{i}", "status": "ok"} | ({column: value} if row is side else {})
        for i, (column, value) in enumerate(cases)
        for row in (FP16, NF4)
    ]
    import_rows(ecocompute, *rows)
    found = {row["session_id"]: row["doubtful"] for row in mine(ecocompute)}
    return {case: found[f"s{i}"] for i, case in enumerate(cases)}


@pytest.mark.parametrize("side", [FP16, NF4], ids=["baseline", "arm"])
def test_whatever_is_not_plainly_good_is_a_doubt(ecocompute, side):
    assert [case for case, doubt in doubted(ecocompute, BAD, side).items() if not doubt] == []
    assert not opens(ecocompute)


def test_what_is_plainly_good_is_not(ecocompute):
    assert [case for case, doubt in doubted(ecocompute, GOOD, NF4).items() if doubt] == []
    assert opens(ecocompute)


def test_a_failed_run_with_no_figure_is_named_and_spoils_no_other(ecocompute):
    failed = [FP16 | {"status": "OOM", "joules_per_token": joules} for joules in ("", 0, 40)]
    said = import_rows(ecocompute, *failed, FP16, NF4).stderr
    assert (
        "line 2 failed" in said
        and "line 3 failed" in said
        and "line 4 is stored, but not trusted" in said
    )
    assert columns(mine(ecocompute), "delta_percent", "doubtful") == [(-40, False)]


@pytest.mark.parametrize(
    ("precision", "sound", "beyond"), [("NF4", -70, -80), ("Q8_0", -45, -60), ("AWQ", -72, -85)]
)
def test_a_saving_beyond_the_bytes_is_a_doubt(ecocompute, precision, sound, beyond):
    row = SAVING | {"precision": precision, "engine": "vllm"}
    said = import_rows(ecocompute, row | {"vs_fp16_pct": sound}, row | {"vs_fp16_pct": beyond})
    assert "line 3" in said.stderr and "fewer bytes" in said.stderr
    assert dict(columns(mine(ecocompute), "delta_percent", "doubtful")) == {
        sound: False,
        beyond: True,
    }


def test_so_it_is_in_a_report(ecocompute, tmp_path):
    report = FLAT | {"delta_percent": -90, "confidence_interval": [-91, -89]}
    fenced = write(tmp_path / "report.json", f"```json\n{json.dumps(report)}\n```\n")
    assert "fewer bytes" in ecocompute("import", fenced).expect(0).stderr
    assert mine(ecocompute)[0]["doubtful"]


def test_a_baseline_that_cannot_have_been_on_the_card_is_a_doubt(ecocompute):
    large = SAVING | {"model": "Qwen/Qwen2.5-32B"}
    cards = ["L40S", "2x L40S", "A100"]
    assert "do not fit" in import_rows(ecocompute, *[large | {"gpu": gpu} for gpu in cards]).stderr
    assert columns(mine(ecocompute), "doubtful") == [(True,), (False,), (False,)]


def test_a_table_that_is_cut_anywhere_gives_no_false_saving(ecocompute, tmp_path):
    random = Random(20)
    (tmp_path / "in").mkdir()
    for table in range(4):
        baseline, arm = random.uniform(5, 9), random.uniform(10, 60)
        last = f"L4,m-7b,NF4,5,{arm:.2f}"
        for cut in range(len(last) - 5, len(last) + 1):
            name = f"t{table}-{cut}"
            text = f"session,{HEADER}\n{name},L4,m-7b,FP16,5,{baseline:.2f}\n{name},{last[:cut]}"
            write(tmp_path / f"in/{name}.csv", text)
    ecocompute("import", "in")
    sure = [row for row in mine(ecocompute) if not row["doubtful"]]
    assert len(sure) == 8 and all(row["joules_per_token"] > 10 for row in sure)


MARKDOWN = "".join(f"| {line.replace(',', ' | ')} |\n" for line in PLAIN.splitlines())
AS_KEPT = {
    "no last line end": PLAIN.rstrip(),
    "a fence": f"Here it is:\n\n```csv\n{PLAIN}```\n\nThanks, all!\n",
    "Markdown": "# Runs\n\n"
    + MARKDOWN.replace("\n", "\n|:--|---|---|--:|--:|\n", 1).replace("2.55", "**2.55**")
    + "\nAll on Monday.\n",
    "totals": PLAIN + "Total,,,10,6.8\n",
    "subtotals": PLAIN + "L40S Total,,,10,6.8\n,,Average:,5,3.4\nGrand Total,,,10,6.8\n",
    "statistics": f"run,{HEADER}\n1,{ROWS[0]}\nmean,{ROWS[0]}\nstd,{ROWS[0]}1\n1,{ROWS[1]}\n",
    "only means": f"of,{HEADER}\nmean,{ROWS[0]}\nmean,{ROWS[1]}\n",
    "colours": PLAIN.replace("L40S", "\x1b[1;32mL40S\x1b[0m").replace("gpu", "\x1b[1mgpu"),
    "units": PLAIN.replace("token\n", "token\n,,,runs,J\n").replace("5\n", "5\xa0J\n"),
}


@pytest.mark.parametrize("form", AS_KEPT)
def test_a_table_as_people_keep_it_reads_as_the_clean_one(ecocompute, tmp_path, form):
    ecocompute("import", write(tmp_path / "runs.csv", AS_KEPT[form])).expect(0)
    found = columns(everything_mine(ecocompute), "gpu_model", "joules_per_token", "doubtful")
    assert found == [("L40S", 4.25, False), ("L40S", 2.55, False)]


@pytest.mark.parametrize(
    ("headings", "baseline", "arm", "expected"),
    [
        ("dtype,quantization", "float16,none", "float16,nf4", ("FP16", "NF4")),
        ("quant,torch_dtype", ",torch.bfloat16", "int8,torch.bfloat16", ("BF16", "INT8")),
        ("precision,quantization", "half,None", "half,awq", ("FP16", "AWQ_INT4")),
        ("precision,quantization", "fp16,", "int4,gptq", ("FP16", "GPTQ_INT4")),
        ("quantization", "none", "nf4", ("16-BIT", "NF4")),
    ],
)
def test_dtype_and_quantization_give_the_precision_together(
    ecocompute, tmp_path, headings, baseline, arm, expected
):
    text = f"gpu,model,engine,{headings},joules_per_token\n"
    text += f"L4,m-3b,vllm,{baseline},4\nL4,m-3b,vllm,{arm},3\n"
    ecocompute("import", write(tmp_path / "runs.csv", text)).expect(0)
    assert columns(mine(ecocompute), "baseline", "precision", "delta_percent") == [(*expected, -25)]
