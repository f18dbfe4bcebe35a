"""What a plan means and what is wrong with one, all without running a cell."""

import csv
import json

import pytest

from support.paths import ROOT

PLAN = """\
# Größe
precision: [NF4, INT8]
repeats: 3
matrix:
  model: [Qwen/Qwen2-0.5B, Qwen/Qwen2.5-3B]
  batch_size: [1, 8]
"""


def test_lists_under_matrix_multiply_and_a_dry_run_writes_nothing(ecocompute, gpu, sweep):
    sweep.path.write_text(PLAN)
    answer = sweep("--dry-run", "--json").json
    assert [(c["settings"]["model"], c["settings"]["batch_size"]) for c in answer["cells"]] == [
        (model, batch) for model in ("Qwen/Qwen2-0.5B", "Qwen/Qwen2.5-3B") for batch in "18"
    ]
    assert {tuple(c["settings"]["precision"]) for c in answer["cells"]} == {("NF4", "INT8")}
    small, _, large, _ = seconds = [c["estimated_seconds"] for c in answer["cells"]]
    assert 0 < small < large
    assert answer["estimated_seconds"] == pytest.approx(sum(seconds), abs=1)
    assert not sweep.out.exists()
    assert not ecocompute.home.exists()

    gpu.set(cards=2)
    halved = sweep("--dry-run", "--json", "--cards", "all").json["estimated_seconds"]
    assert halved == pytest.approx(sum(seconds) / 2, abs=1)


def test_a_cell_keeps_its_name_when_the_plan_grows_or_is_reordered(sweep):
    sweep.path.write_text(PLAN)
    before = {cell["cell"] for cell in sweep.cells()}
    sweep.path.write_text(
        "timeout: 9\nsessions: 2\nmatrix:\n  batch_size: [8, 4, 1]\n  repeats: 3\n"
        "  model: [Qwen/Qwen2.5-3B, Qwen/Qwen2-0.5B]\n  precision: [[NF4, INT8]]\n"
    )
    after = sweep.cells()
    assert before < {cell["cell"] for cell in after}
    assert [cell["session"] for cell in after] == [1] * 6 + [2] * 6
    sweep.path.write_text(PLAN.replace("repeats: 3", "repeats: 4"))
    assert not before & {cell["cell"] for cell in sweep.cells()}


def test_groups_vary_keys_together_and_null_leaves_one_out(sweep):
    sweep.path.write_text(
        "tokens: 9\nquick: no\nmatrix:\n  track:\n    - {precision: NF4, python: env/a}\n"
        "    - {precision: Q4_0, tokens: null, quick: true}\n  lengths: [[64, 320]]\n"
    )
    assert [cell["settings"] for cell in sweep.cells()] == [
        {"lengths": ["64", "320"], "precision": "NF4", "python": "env/a", "tokens": "9"},
        {"lengths": ["64", "320"], "precision": "Q4_0", "quick": True},
    ]


def test_every_flag_of_measure_is_a_key(ecocompute, sweep):
    (measure,) = (c for c in ecocompute("commands", "--json").json if c["name"] == "measure")
    flags = {flag["name"] for flag in measure["flags"]} - {
        "out",
        "resume",
        "no-store",
        "json",
        "verbose",
    }
    sweep.path.write_text("".join(f"{flag.replace('-', '_')}: null\n" for flag in flags))
    assert len(sweep.cells()) == 1


def test_a_cell_listed_twice_runs_once(sweep):
    sweep.path.write_text("matrix:\n  batch_size: [1, 8, 1]\n")
    outcome = sweep("--dry-run", "--json")
    assert len(outcome.json["cells"]) == 2
    assert "more than once" in outcome.stderr


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_plan_saved_on_windows_is_the_same_plan(sweep, encoding):
    sweep.path.write_text(PLAN)
    clean = sweep.cells()
    sweep.path.write_bytes(PLAN.replace("\n", "\r\n").encode(encoding))
    assert sweep.cells() == clean


@pytest.mark.parametrize(
    ("plan", "line", "words"),
    [
        (PLAN.replace("repeats", "repaets"), 3, ["'repaets'", "Did you mean repeats?"]),
        (PLAN.replace("batch_size", "batch-size"), 6, ["Did you mean batch_size?"]),
        (PLAN.replace("matrix", "matrics"), 4, ["Did you mean matrix?"]),
        (PLAN.replace("INT8", "IN8"), 2, ["IN8", "INT8"]),
        (PLAN + "  tokens:\n    - 64\n    - many\n", 9, ["tokens takes a whole number"]),
        (PLAN + "  track:\n    - {tokens: 1}\n    - {tokns: 2}\n", 9, ["Did you mean tokens?"]),
        (PLAN + "  track:\n    - {model: a}\n", 8, ["two lists of the matrix set model"]),
        (PLAN + "  track: [{tokens: 1}, 2]\n", 7, ["mixes groups"]),
        (PLAN + "  sessions: [1, 2]\n", 7, ["outside the matrix"]),
        (PLAN + "  lengths: [64, 320]\n", 7, ["two or more"]),
        (PLAN + "  tokens: []\n", 7, ["empty list"]),
        (PLAN + "tokens: [64, 256]\n", 7, ["under `matrix`"]),
        (PLAN + "out: results\n", 7, ["command line"]),
        (PLAN + "stack: torch9\n", 7, ["not a published stack"]),
        ("model: synthetic:none\n", 1, ["none"]),
        (PLAN + "quick: 3\n", 7, ["true or false"]),
        (PLAN + "thermal: warm\n", 7, ["cold, steady"]),
        (PLAN + "sessions: 0\n", 7, ["from 1 to"]),
        ("matrix:\n  - model: [a]\n", 1, ["without a dash"]),
    ],
)
def test_a_fault_is_named_with_its_line(sweep, plan, line, words):
    sweep.path.write_text(plan)
    said = sweep("--dry-run", expect=2).stderr
    assert f"plan.yaml, line {line}:" in said
    assert all(word in said for word in words), said


@pytest.mark.parametrize(
    ("plan", "code", "words"),
    [
        ("just words", 2, "not a plan"),
        ("dataset: 10.1/none", 2, "10.5281/zenodo.22855133"),
        ("matrix: [", 3, "plan.yaml"),
        (f"matrix: {{seed: {list(range(400))}, warmup: {list(range(400))}}}", 3, "100000 cells"),
    ],
    ids=["prose", "dataset", "unparsable", "huge"],
)
def test_a_plan_that_cannot_be_used(sweep, plan, code, words):
    sweep.path.write_text(plan)
    assert words in sweep(expect=code).stderr
    assert not sweep.out.exists()


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--detach"], "is for --slurm"),
        (["--gpu", "T4"], "--cards"),
        (["--dry-run", "--gpu", "nonesuch"], "memory is known"),
        (["--dry-run", "--merge"], "exclude each other"),
        (["--cell", "../other"], "no cell"),
        (["--slurm", "--dry-run", "--cards", "0"], "this machine"),
        (["--slurm", "--dry-run", "--sbatch=-p gpu --array=1-2"], "--max-parallel"),
        (["--slurm", "--dry-run", "--sbatch=--time=5\necho"], "one line"),
        (["--slurm", "--dry-run", "--sbatch=partition"], "dashes"),
    ],
)
def test_wrong_usage(sweep, flags, words):
    sweep.path.write_text(PLAN)
    assert words in sweep(*flags, expect=64).stderr


def test_slurm_must_be_there_and_must_choose_the_card(sweep, tmp_path):
    sweep.path.write_text(PLAN)
    assert "login node" in sweep("--slurm", expect=4, env={"PATH": str(tmp_path)}).stderr
    sweep.path.write_text(PLAN + "device: 1\n")
    assert "Slurm chooses" in sweep("--slurm", "--dry-run", expect=64).stderr


def test_cells_that_cannot_fit_are_dropped_with_the_reason(gpu, sweep):
    sweep.path.write_text("precision: NF4\nmatrix:\n  model: [Qwen/Qwen2-7B, Qwen/Qwen2.5-14B, x]")
    fits, too_large, unknown = sweep.cells()
    assert [c["status"] for c in (fits, too_large, unknown)] == ["pending", "dropped", "pending"]
    assert too_large["estimated_seconds"] is None
    for words in ("FP16", "27.5 GiB", "24.0 GiB", "RTX 4090"):
        assert words in too_large["reason"]
    assert too_large["reason"] in sweep("--dry-run").stdout
    for flags in (["--ignore-fit"], ["--gpu", "H100"], ["--slurm"]):
        assert sweep.cells(*flags)[1]["status"] == "pending"
    assert sweep.cells("--gpu", "RTX 3060")[0]["status"] == "dropped"

    gpu.set(cards=2)
    gpu.set(card=1, memory_bytes=80 << 30)
    assert sweep.cells("--cards", "all")[1]["status"] == "pending"


def test_a_server_must_fit_the_cards_that_are_metered(sweep):
    def status(arms, *flags):
        urls = ", ".join(f'"{arm}=localhost:8000"' for arm in arms)
        plan = f"model: meta-llama/Llama-3.1-70B\ndevice: [0, 1]\narm: [{urls}]\n"
        sweep.path.write_text(f"{plan}baseline: {arms[0]}\n")
        return sweep.cells("--gpu", "L40S", *flags)[0]

    too_large = status(["FP16", "FP8"])
    assert too_large["status"] == "dropped" and "2 x L40S" in too_large["reason"]
    assert status(["FP8", "AWQ"])["status"] == "pending"


def test_the_time_forecast_knows_the_card(sweep):
    sweep.path.write_text("model: Qwen/Qwen2.5-3B\nprecision: Q4_0\n")
    slow, fast = (sweep.cells("--gpu", gpu)[0]["estimated_seconds"] for gpu in ("L4", "RTX 5090"))
    assert slow > fast + 200


def published_arms(doi):
    def table(name):
        with open(ROOT / "data" / "evidence" / name, newline="", encoding="utf-8") as file:
            return list(csv.DictReader(file))

    sessions = {row["session_id"] for row in table("sessions.csv") if row["doi"] == doi}
    rows = [row for row in table("observations.csv") if row["session_id"] in sessions]
    return {(family(row["model"]), row["precision"]) for row in rows}


def family(model):
    return "-".join(model.split("/")[-1].split("-")[:2])


@pytest.mark.parametrize(
    ("name", "doi"),
    [
        ("main-dataset", "10.5281/zenodo.19647290"),
        ("rtx4090-deep-dive", "10.5281/zenodo.22037483"),
        ("llamacpp-gguf", "10.5281/zenodo.22295184"),
        ("rtx5090-session", "10.5281/zenodo.22855133"),
    ],
)
def test_each_shipped_plan_has_the_arms_of_its_dataset(sweep, name, doi):
    sweep.path = ROOT / "plans" / f"{name}.yaml"
    assert f"dataset: {doi}\n" in sweep.path.read_text()
    planned = set()
    for cell in sweep.cells("--gpu", "H100"):
        precisions = cell["settings"]["precision"]
        for precision in [precisions] if isinstance(precisions, str) else precisions:
            planned.add((family(cell["settings"]["model"]), precision))
    assert planned == published_arms(doi)


def test_a_dry_run_names_missing_files(sweep, tmp_path):
    (tmp_path / "here.gguf").touch()
    (tmp_path / "a-00001-of-00002.gguf").touch()
    tracks = [
        {"model": "here.gguf"},
        {"model": "gone.gguf"},
        {"model": "a-00001-of-00002.gguf"},
        {"model": "here.gguf", "arm": "Q8_0=models/q8.gguf"},
        {"model": "here.gguf", "quality_text": "prose.txt"},
        {"model": "acme/tiny", "precision": "NF4", "python": "env/python"},
    ]
    sweep.path.write_text(json.dumps({"matrix": {"track": tracks}}))
    sound, *cells = sweep.cells()
    assert sound["status"] == "pending"
    missing = ["gone.gguf", "00002-of", "q8.gguf", "prose.txt", "env/python"]
    said = sweep("--dry-run").stdout
    assert "1 to run, 5 failed" in said
    for cell, name in zip(cells, missing, strict=True):
        assert name in cell["reason"]
        assert cell["reason"] in said
