"""Charts as SVG files, and results as Markdown and LaTeX."""

import re
from xml.etree import ElementTree

import pytest

from support.markdown import texts_in
from support.pages import HOSTILE_AS_SHOWN, edited_copy, make_hostile, partial_session, read_page
from support.paths import ROOT

RELEASED = ROOT / "tests/released/written"
SVG = "{http://www.w3.org/2000/svg}"


def test_every_chart_of_the_page_is_an_svg_with_plain_attributes(ecocompute, tmp_path):
    session = edited_copy(RELEASED / "whole", tmp_path / "session", make_hostile)
    names = ecocompute("report", session, "--list-charts", "--json").expect(0).json
    page = ecocompute("report", session, "--out=-").stdout
    assert len(set(names)) == page.count("<figure ")
    assert {"energy-per-token", "fp16-repeat-1", "power-against-time"} < set(names)
    for name in names:
        source = ecocompute("report", session, "--chart", name, "--out=-").expect(0).stdout
        shapes = list(ElementTree.fromstring(source).iter())
        assert "var(" not in source and not any("class" in shape.attrib for shape in shapes)
        assert not any(shape.tag == SVG + "title" for shape in shapes)
        assert "you" not in source.lower() and float(shapes[0].get("width")) <= 360
        drawn = [shape for shape in shapes if shape.tag[len(SVG) :] in ("path", "polyline", "rect")]
        assert drawn and all(s.get("stroke") or s.get("fill") != "none" for s in drawn), name


def test_an_svg_file_has_the_first_chart_with_its_n_and_key(ecocompute, tmp_path):
    ecocompute("report", RELEASED / "whole", "--out=fig.SVG").expect(0)
    chart = ElementTree.parse(tmp_path / "fig.SVG")
    texts = [text.text for text in chart.iter(SVG + "text")]
    assert "Energy per token" not in texts and "Energy per token against FP16" in texts
    assert texts[-1] == "95% confidence interval"
    assert any(text.endswith("n = 3") for text in texts)
    assert "#08805a" in {path.get("fill") for path in chart.iter(SVG + "path")}


def test_a_chart_without_out_is_named_after_itself(ecocompute, tmp_path):
    session = RELEASED / "sensorless"
    outcome = ecocompute("report", session, "--chart=side-by-side").expect(0)
    assert "side-by-side.svg" in outcome.stderr
    texts = [
        text.text for text in ElementTree.parse(tmp_path / "side-by-side.svg").iter(SVG + "text")
    ]
    assert (
        texts[0] == "Time per token (lower is better)" and "Perplexity (lower is better)" in texts
    )
    assert not any("Energy" in text for text in texts)
    (tmp_path / "side-by-side.svg").write_text("Mine.")
    ecocompute("report", session, "--chart=side-by-side").expect(64)
    assert (tmp_path / "side-by-side.svg").read_text() == "Mine."


def test_without_a_chart_the_error_gives_the_cause(ecocompute, measure, worker):
    worker.fault("crash", precision="FP16")
    worker.fault("crash", precision="NF4")
    session = measure(expect=4).out
    said = "there is no chart, because every run of FP16 failed"
    assert said in ecocompute("report", session, "--out=a.svg").expect(2).stderr
    listed = ecocompute("report", session, "--list-charts", "--json").expect(0)
    assert listed.json == [] and said in listed.stderr


def test_an_arm_that_failed_under_load_is_not_said_to_have_fallen_behind(ecocompute, tmp_path):
    def fail_awq(session):
        for run in session["runs"]:
            if run["arm"] == "AWQ":
                kept = {key: run[key] for key in ("arm", "precision", "repeat", "level")}
                run.clear()
                run |= kept | {"status": "failed", "error": "out of memory"}
        for level in session["loads"]:
            level["results"][1] = {"arm": "AWQ", "precision": "AWQ", "n": 0}
        session["capacity"][1] = {"arm": "AWQ"}

    source = ROOT / "tests/released/b16587a/written/load"
    ecocompute("report", edited_copy(source, tmp_path / "load", fail_awq), "--out=a.html").expect(0)
    answer = read_page(tmp_path / "a.html").text["answer"]
    assert re.search(r"No result\s+AWQ has no result, because every run of AWQ failed", answer)
    assert "none of the loads" not in answer


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--chart=pie", "--out=a.svg"], "power-against-time"),
        (["--chart=energy-per-token", "--out=a.html"], "would not hold"),
        (["--format=latex", "--out=a.md"], "would not hold"),
        (["--out=a.pdf"], "a chart in .svg"),
        (["--format=latex", "--chart=energy-per-token"], "writes SVG"),
    ],
)
def test_no_file_gets_what_its_name_denies(ecocompute, tmp_path, flags, said):
    assert said in ecocompute("report", RELEASED / "whole", *flags).expect(64).stderr
    assert not list(tmp_path.glob("a.*"))


@pytest.mark.parametrize("name", ["paper.tex", "README.md", "logo.svg"])
def test_only_our_own_files_are_replaced(ecocompute, tmp_path, name):
    for _ in range(2):
        ecocompute("report", RELEASED / "whole", "--out", name).expect(0)
    (tmp_path / name).write_text("Mine.\n" + (tmp_path / name).read_text())
    ecocompute("report", RELEASED / "whole", "--out", name).expect(64)
    assert (tmp_path / name).read_text().startswith("Mine.")


def test_the_table_has_the_sessions_figures_and_its_methods(ecocompute, protocol_session):
    measured = protocol_session.measured
    ecocompute("report", measured.out, "--out=table.md").expect(0)
    *cells, _, methods = texts_in((ecocompute.folder / "table.md").read_text())
    result = measured.result("NF4")
    change = "{:+.1f}% ({:+.1f} to {:+.1f})".format(
        result["delta_percent"], *result["confidence_interval"]
    )
    name, n, joules, _, _, shown, _ = cells[-7:]
    assert (name, n) == ("NF4", "4") and shown.replace("\u2212", "-").startswith(change)
    assert float(joules) == pytest.approx(result["joules_per_token"], rel=0.01)
    for fact in (
        "RTX 4090 (450 W limit",
        "bitsandbytes 0.43.3",
        "256 tokens",
        "prompt of 32 tokens",
    ):
        assert fact in methods


def test_what_weakens_a_table_stands_with_it(ecocompute, tmp_path_factory):
    def text_of(session):
        return " ".join(texts_in(ecocompute("report", session, "--format=markdown").stdout))

    partial = text_of(partial_session(tmp_path_factory).measured.out)
    assert "did not complete" in partial and "n = 1 has one pair" in partial
    assert "NF4 is in doubt" in text_of(RELEASED / "doubted")
    sensorless = text_of(RELEASED / "sensorless")
    assert "Time change" in sensorless and "Energy was not measured" in sensorless
    assert "J/token" not in sensorless


def test_names_stay_text_in_latex_and_markdown(ecocompute, tmp_path):
    def rename(session):
        make_hostile(session)
        session["plan"]["model"] = "a_b\\input{c} 5% $d$ #1 ~^ e--f [g]\n\nh"

    session = edited_copy(RELEASED / "whole", tmp_path / "session", rename)
    latex = ecocompute("report", session, "--format=latex").expect(0).stdout
    assert (
        r"a\_b\textbackslash{}input\{c\} 5\% \$d\$ \#1 \textasciitilde{}\textasciicircum{} "
        r"e-{}-f {[}g{]}  h" in latex
    )
    assert latex.isascii()
    rows = [line for line in latex.splitlines() if line.endswith(r" \\")]
    assert len({len(re.findall(r"(?<!\\)&", row)) for row in rows}) == 1
    markdown = ecocompute("report", session, "--format=markdown").stdout
    assert "NF4" + HOSTILE_AS_SHOWN in texts_in(markdown)
