"""What the page says, and how `report` and `measure` write it."""

import re
import shutil

import pytest

from support.measuring import snapshot
from support.pages import edited_copy, many_sessions, partial_session, read_page
from support.paths import ROOT

FLAGS = re.findall(r'\{"(\w+)", ([\d.]+),', (ROOT / "src/model/doubt.hpp").read_text())
DOUBTS = [name for name, weight in FLAGS if float(weight) < 1]


@pytest.fixture
def report(ecocompute):
    def write(*arguments):
        ecocompute("report", *arguments, "--out", "page.html").expect(0)
        return read_page(ecocompute.folder / "page.html")

    return write


@pytest.fixture
def session(protocol_session, tmp_path):
    """A copy, to be damaged."""
    return shutil.copytree(protocol_session.measured.out, tmp_path / "copy")


def signed(value):
    return f"{value:+.1f}".replace("-", "\u2212")


def test_measure_leaves_a_page_with_the_answer_first(protocol_session):
    measured = protocol_session.measured
    page = read_page(measured.out / "report.html")
    result = measured.result("NF4")
    low, high = map(signed, result["confidence_interval"])

    order = ["answer", "change", "why", "size", "traces", "environment", "warnings", "citations"]
    assert list(page.text) == [name for name in order if name != "warnings" or measured.warnings]
    assert "Keep FP16." in measured.stdout and "Keep FP16: NF4 costs" in page.text["answer"]
    assert f"{signed(result['delta_percent'])}% ({low} to {high}), n = 4" in page.text["change"]
    assert "Yours: torch2.5.1-cu12.4-tf4.57.6-bnb0.43.3" in page.text["size"]
    for words in ("NF4, repeat 1", "FP16, repeat 4", "load", "warm-up", "window", "perplexity"):
        assert words in page.text["traces"]
    assert "bitsandbytes 0.43.3" in page.text["environment"]
    assert "10.5281/zenodo.22958675" in page.text["citations"]


def test_without_a_sensor_no_energy_is_shown(sensorless_session):
    page = read_page(sensorless_session.measured.out / "report.html")
    assert "Speed was measured, but energy was not." in page.text["answer"]
    assert re.search(r"Q4_0 takes \d+% less time per token than FP16", page.text["answer"])
    assert "Time per token" in page.text["change"]
    assert "Q4_0 saves below" in page.text["why"]
    assert not {"size", "traces"} & set(page.text)
    assert not re.search("J/token|[Ww]atts|Energy per token", " ".join(page.text.values()))


def test_published_results_beside_a_session_without_energy_are_labelled(
    report, sensorless_session, tmp_path
):
    def edit(copy):
        copy["stack"]["engine"] = "llama.cpp"

    page = report(edited_copy(sensorless_session.measured.out, tmp_path / "cpu", edit))
    assert "no estimate for yours" in page.text["others"]
    assert "\u221261.9%" in page.text["others"]
    assert not any("own" in shape for shape in page.shapes["others"])
    assert "10.5281/zenodo.22295184" in page.text["citations"]


def test_a_partial_session_says_what_failed_and_marks_n_1(tmp_path_factory):
    page = read_page(partial_session(tmp_path_factory).measured.out / "report.html")
    assert "3 of 8 runs failed" in page.text["answer"]
    assert "Q4_0 has no result" in page.text["answer"]
    assert "energy per token, n = 1" in page.text["answer"]
    assert "mark own plain arm2 single" in page.shapes["change"]
    assert page.text["environment"].count("Failed:") == 3


def test_the_evidence_page_agrees_with_list_and_crossover(ecocompute, report):
    page = report()
    listed = ecocompute("list", "--json").expect(0).json
    rows = [row for row in listed if not {"superseded", *DOUBTS} & set(row["flags"])]
    savings = sum(row["delta_percent"] < 0 for row in rows)
    assert 50 < len(rows) < len(listed) - 20
    assert f"saved energy in {savings} of {len(rows)} trusted comparisons" in page.text["change"]
    assert re.search(r"AWQ_INT4 \d+ in doubt", page.text["change"])
    assert re.search(r"NF4 on T4\s+In doubt: Saves above", page.text["size"])
    curves = ecocompute("crossover", "--gpu", "5090", "--precision", "NF4", "--json").expect(0).json
    assert len(curves) == 2
    for curve in curves:
        finding = rf"Saves above {curve['crossover_threshold_b']:.2g}B .*\n{curve['stack_id']}"
        # Every row of the unresolved stack is in doubt.
        assert curve["doubtful"] == ("unresolved" in curve["stack_id"])
        found = re.search(f"(In doubt: )?{finding}", page.text["size"])
        assert bool(found[1]) == curve["doubtful"]
    text = ecocompute("crossover", "--gpu", "5090", "--precision", "NF4").stdout
    assert "at about 1.8B parameters" in text and re.search(r"4\.9B \(.*\)\*", text)
    assert {"band", "predicted", "crossover"} <= set(page.shapes["size"])
    assert "ask" not in page.text


def test_stored_results_join_the_evidence_once(ecocompute, report, session):
    ecocompute("import", session).expect(0)
    assert "n = 4" in report().text["yours"]
    marks = [shape for shape in report(session).shapes["size"] if shape.startswith("mark own")]
    assert len(marks) == 3  # the point, and the key's samples of its arm and of own measurements


def opening_question(ecocompute):
    page = ecocompute("report", "--out=-").expect(0).stdout
    return re.findall(r'<input name="(?:gpu|model)"[^>]* value="(.*?)"', page)


def test_the_evidence_opens_on_the_users_own_card_and_model(ecocompute, session):
    assert opening_question(ecocompute) == ["RTX 4090", "Llama-3.1-8B-Instruct"]
    gpu = ecocompute.install_gpu()
    gpu.set(name="NVIDIA GeForce RTX 3060")
    assert opening_question(ecocompute) == ["RTX 3060", "Llama-3.1-8B-Instruct"]
    ecocompute("import", session).expect(0)
    assert opening_question(ecocompute) == ["RTX 3060", "acme/tiny-1b"]


def test_a_large_store_loses_repeats_before_it_loses_a_card(ecocompute, tmp_path):
    lines = ["gpu_model,model,params_b,precision,engine,tokens_per_s", "L4,old-3b,3,FP8,vllm,50"]
    lines += [f"RTX 3090,new-7b,7,FP8,vllm,{50 + i / 100}" for i in range(7000)]
    (tmp_path / "rows.csv").write_text("\n".join(lines))
    ecocompute("import", "rows.csv").expect(0)
    page = ecocompute("report", "--out=-").expect(0).stdout
    assert len(page.encode()) < 2_000_000
    assert re.search(r"^L4,1,vllm,.*old-3b", page, re.MULTILINE)
    assert re.search(r"no room for \d+ of your older rows", page)


def test_sessions_of_two_sizes_give_a_crossover(report, session, tmp_path):
    def sized(size, delta):
        def edit(copy):
            copy["id"] = f"size-{size}"
            copy["plan"] |= {"model": f"acme/m-{size}b", "params_b": size}
            copy["results"][1] |= {"delta_percent": delta, "confidence_interval": None}

        return edited_copy(session, tmp_path / f"size-{size}", edit)

    page = report(sized(1, 25), sized(5, -20))
    assert "Saves above 3B" in page.text["size"]
    assert "NF4 · m-5b" in page.text["change"]


def test_a_session_named_twice_counts_once(report, protocol_session, session):
    assert "traces" in report(protocol_session.measured.out, session / "session.json").text


def test_a_thousand_sessions_stay_small(ecocompute, report, protocol_session, tmp_path):
    page = report(many_sessions(protocol_session.measured.out, tmp_path / "sweep", 1100))
    assert "saved energy in 275 of 1100 comparisons" in page.text["answer"]
    assert "the first 1000 of 1100" in page.text["change"]
    assert (ecocompute.folder / "page.html").stat().st_size < 1_500_000


def halve_the_power(trace):
    header, *rows = trace.read_text().splitlines()
    halved = [f"{t},{float(watts) / 2}" for t, watts in (row.split(",") for row in rows)]
    trace.write_text("\n".join([header, *halved]))


def link_outside(trace):
    trace.symlink_to(trace.rename(trace.parents[3] / "outside.csv"))


@pytest.mark.parametrize(
    "damage",
    [
        lambda trace: trace.unlink(),
        lambda trace: trace.write_text("junk"),
        halve_the_power,
        link_outside,
    ],
)
def test_a_damaged_trace_is_named_and_not_drawn(report, session, damage):
    damage(session / "NF4" / "1" / "power_trace.csv")
    traces = report(session).text["traces"]
    assert "The trace of NF4, repeat 1, is left out" in traces
    assert traces.count("tokens:") == 7


def test_files_saved_on_windows_give_the_same_page(report, session):
    clean = report(session)
    for path in [*session.rglob("*.json"), *session.rglob("*.csv")]:
        path.write_text(path.read_text(), encoding="utf-16", newline="\r\n")
    assert report(session).text == clean.text


@pytest.mark.parametrize("figure", [0, -100, -1e308, 1e308, None])
def test_impossible_figures_break_no_drawing(ecocompute, report, session, tmp_path, figure):
    def edit(copy):
        for key in ("delta_percent", "watts", "joules_per_token", "perplexity_delta_percent"):
            copy["results"][1][key] = figure

    report(edited_copy(session, tmp_path / "odd", edit))
    source = (ecocompute.folder / "page.html").read_text()
    assert not re.search(r"\b(nan|inf)\b", source)


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        ([], 64, "--out"),
        (["--out", "."], 64, "--out"),
        (["copy", "--out", "copy/session.json"], 64, "not a page"),
        (["missing", "--out", "page.html"], 3, "missing"),
        (["copy/NF4", "--out", "page.html"], 3, "no session.json"),
        (["copy/NF4/report.json", "--out", "page.html"], 2, "ecocompute-session/1"),
    ],
)
def test_bad_requests_write_nothing(ecocompute, session, arguments, code, words):
    before = snapshot(session.parent)
    assert words in ecocompute("report", *arguments).expect(code).stderr
    assert snapshot(session.parent) == before


def test_a_page_that_cannot_be_written_loses_nothing(ecocompute, gpu, measure, worker):
    # The worker's own command takes the page's name, once the folder has been checked.
    blocking = f"test -d out && mkdir -p out/report.html/taken; exec {worker.command}"
    measured = measure(worker_cmd=blocking)
    assert "its page is not" in measured.stderr
    assert measured.session["status"] == "complete"
    assert len(ecocompute("list", "--mine", "--json").expect(0).json) == 1
