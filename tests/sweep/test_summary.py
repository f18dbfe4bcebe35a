"""What a sweep prints, and that the page, the table and the paper agree with it."""

import math
import re
import shutil

import pytest

from support.markdown import texts_in
from support.pages import read_page
from support.paths import ROOT
from support.program import read_json
from support.studies import plain_session, varied, with_divergence, with_host, write_study

SIZES = [0.5, 1.5, 3, 7]
MATRIX = {
    "size": [{"model": f"acme/widget-{size}b", "params_b": size} for size in SIZES],
    "batch_size": [1, 8],
}


def fill_cells(sweep, edit=lambda session: session):
    """Finishes every cell. NF4 begins to save at 2B with a batch of 1, and at 5B with one of 8."""
    cells = sweep.cells()
    sessions = []
    for settings in (cell["settings"] for cell in cells):
        size, batch = float(settings["params_b"]), int(settings["batch_size"])
        plan = {"model": settings["model"], "params_b": size, "batch_size": batch}
        delta = 20 * math.log((2 if batch == 1 else 5) / size)
        sessions.append(edit(varied(plain_session(), delta=delta, **plan)))
    write_study(sweep.out, sessions, [cell["cell"] for cell in cells])


def test_every_output_has_the_same_crossovers_and_intervals(ecocompute, sweep):
    sweep.plan(matrix=MATRIX)
    fill_cells(sweep)
    summary = sweep().stdout
    crossovers = sweep("--json").json["crossovers"]
    page = read_page(sweep.out / "report.html")
    assert [each["batch_size"] for each in crossovers] == [1, 8]
    for each in crossovers:
        assert each in ecocompute("crossover", "--batch-size", each["batch_size"], "--json").json
        size, (low, high) = each["crossover_threshold_b"], each["confidence_interval"]
        interval = f"(95% interval: {low:.2g}B to {high:.2g}B)"
        sentence = f"NF4 saves energy above {size:.2g}B parameters {interval}."
        assert f"At batch {each['batch_size']}, {sentence}" in summary
        assert re.search(rf"{size:.2g}B \(.*{low:.2g}B to {high:.2g}B\)", page.text["size"])

    paper = ecocompute("report", "sweep", "--format=markdown").expect(0).stdout
    for row in sweep.rows(arm="NF4"):
        figures = [float(row[key]) for key in ("delta_percent", "interval_low", "interval_high")]
        change = "{:+.1f}% ({:+.1f} to {:+.1f})".format(*figures)
        for output in (summary, paper, page.text["change"]):
            assert change in output.replace("\u2212", "-")
    assert texts_in(paper)[:3] == ["Model", "Batch", "Format"]
    assert paper.count("\n| ---") == paper.count("We measured") == 1
    assert summary.splitlines()[-2:] == [
        "Of 8 comparisons with the baseline, 3 save energy and 5 use more energy. The largest "
        "saving is 25.1%, by NF4 with widget-7b, batch_size=1.",
        "To see the charts, open sweep/report.html in a browser.",
    ]


def doubted_at_batch_8(session):
    if session["plan"]["batch_size"] == 8:
        session["results"][1]["withheld"] = "another program was using the card"
    return session


def test_a_result_that_is_not_trusted_is_no_saving(sweep):
    sweep.plan(matrix=MATRIX)
    fill_cells(sweep, doubted_at_batch_8)
    summary = sweep().stdout
    assert "2 save energy, 2 use more energy and 4 are not trusted" in summary
    assert "4 results are not trusted, because another program was using the card." in summary
    assert "At batch 8" not in summary


def test_a_cell_without_a_session_is_named_in_the_paper_and_on_both_pages(ecocompute, sweep):
    ecocompute.install_gpu()
    sizes = [MATRIX["size"][0], {"model": "acme/huge_70b", "params_b": 70}]
    sweep.plan(matrix=MATRIX | {"size": sizes})
    fill_cells(sweep, lambda session: varied(session, tokens=35))
    *measured, first, second = sweep.folders()
    shutil.rmtree(first)
    shutil.rmtree(second)
    sweep()
    said = (
        "A further 2 sessions were planned, and have no results. For acme/huge_70b (batch size 1) "
        "and acme/huge_70b (batch size 8), FP16 does not fit, because its weights alone need"
    )
    paper = ecocompute("report", "sweep/", "--format=markdown").expect(0)
    assert said in paper.stdout and paper.stderr == ""
    assert "Of the 4 sessions that were planned, 2 gave no results" in paper.stdout
    assert said.replace("_", r"\_") in ecocompute("report", ".", "--format=latex").stdout
    assert said in (sweep.out / "report.html").read_text()
    assert said in ecocompute("report", "sweep", "--out=-").stdout
    assert "planned" not in ecocompute("report", *measured, "--format=markdown").stdout

    measured[0].rename(sweep.out / "of-an-earlier-plan")
    changed = ecocompute("report", "sweep", "--format=markdown").expect(0)
    assert "the folder with the results is missing" in changed.stdout
    assert "1 session that the sweep's results.csv leaves out" in changed.stderr


def test_a_meter_in_the_plan_measures_the_cell(sweep):
    sweep.plan(sensor="command", sensor_cmd="while echo 150; do sleep 0.05; done", precision="FP16")
    sweep()
    (row,) = sweep.rows()
    assert (row["sensor"], float(row["watts"])) == ("command", pytest.approx(150, rel=0.01))


def test_a_saving_that_misses_the_latency_limit_is_not_counted_as_one(sweep):
    session = read_json(ROOT / "tests/released/b16587a/written/load/session.json")
    session["loads"][1]["results"][1]["meets_limits"] = False
    sweep.plan()
    write_study(sweep.out, [session], [cell["cell"] for cell in sweep.cells()])
    assert "1 saves energy and 1 saves energy but misses the latency limits" in sweep().stdout


@pytest.mark.parametrize("suffix", ["", "-Instruct-abliterated-GPTQModel-4bit-vortex-v3"])
def test_the_summary_and_the_dry_run_fit_80_columns(ecocompute, sweep, suffix):
    sizes = [each | {"model": each["model"] + suffix} for each in MATRIX["size"]]
    sweep.plan(matrix=MATRIX | {"size": sizes})
    del ecocompute.env["COLUMNS"]
    dry_run = sweep("--dry-run").stdout
    assert all(cell["cell"] in dry_run for cell in sweep.cells())
    fill_cells(sweep, lambda session: with_host(with_divergence(session), 120))
    summary = sweep().stdout
    assert "wall" in summary and summary.count("-12.3% (-14.5 to -10.1)") == 8
    for text in (dry_run, summary):
        assert max(map(len, text.splitlines())) <= 80
        assert all(f"widget-{size}b{suffix}" in text for size in SIZES)


def test_cite_takes_the_folders_that_report_takes(ecocompute, sweep, tmp_path):
    def cited(*operands):
        return [item["DOI"] for item in ecocompute("cite", *operands, "--json").expect(0).json]

    sweep.plan(matrix={"size": [{"model": "Qwen/Qwen2.5-3B", "params_b": 3}], "batch_size": [1]})
    fill_cells(sweep)
    write_study(tmp_path / "study/older", [plain_session()])
    assert cited("sweep") == cited("study") == cited("study", "sweep/") == cited("method")
    sweep()
    assert cited("sweep") == [*cited("method"), sweep.rows(arm="NF4")[0]["published_doi"]]

    (tmp_path / "fp8").mkdir()
    assert cited("fp8") == cited("stack")
    assert "there is no session.json in or under" in ecocompute("cite", "fp8/").expect(3).stderr
