"""Divergence and answers on the terminal, on the page and in a paper."""

import re
import shutil

from support.markdown import texts_in
from support.pages import edited_copy, read_page
from support.paths import ROOT


def as_top_k(session):
    for result in session["results"][1:]:
        result["quality"]["method"] = "top_k"


def test_the_terminal_has_a_narrow_table_of_quality(ecocompute, answered_session):
    measured = answered_session.measured
    out = shutil.copytree(measured.out, ecocompute.folder / "copy")
    verbose = ecocompute("measure", "--resume", "--out", out, "--verbose").expect(0).stdout
    (table,) = [part for part in verbose.split("\n\n") if "same top token" in part]
    assert max(map(len, table.splitlines())) <= 80
    quality = measured.result("Q4_0")["quality"]
    (line,) = [line for line in table.splitlines() if line.startswith("Q4_0")]
    assert f"{quality['kl_divergence']:.3f} ({quality['kl_interval'][0]:.2f} to " in line
    assert (
        "{:.1f}% ({:.1f} to {:.1f})".format(
            quality["same_top_percent"], *quality["same_top_interval"]
        )
        in line
    )


def test_the_page_follows_the_answers_and_the_ceiling(answered_session):
    page = read_page(answered_session.measured.out / "report.html")
    assert re.search(
        r"Q8_0 saves \d+% energy per answer and picks the same token", page.text["answer"]
    )
    assert "Energy per answer" in page.text["change"]
    for words in ("Energy against divergence", "the ceiling on divergence", "Q8_0†", "Q4_0†"):
        assert words in page.text["why"]
    assert "Q3_K_M†" not in page.text["why"]


def test_of_several_sessions_only_the_pick_is_the_one_to_use(
    ecocompute, answered_session, sensorless_session
):
    sessions = [each.measured.out for each in (answered_session, sensorless_session)]
    ecocompute("report", *sessions, "--out=both.html").expect(0)
    table = read_page(ecocompute.folder / "both.html").text["change"]
    assert (table.count("use it"), table.count("fails on quality")) == (1, 1)


def test_a_paper_marks_the_unbeaten_arms_and_labels_top_k(ecocompute, answered_session, tmp_path):
    out = answered_session.measured.out
    texts = texts_in(ecocompute("report", out, "--format=markdown").expect(0).stdout)
    assert {"Energy (J/answer)", "KL divergence (95% CI)", "FP16†", "Q8_0†", "Q4_0†"} < set(texts)
    assert "Q3_K_M†" not in texts and "KL divergence from the baseline" in texts[-1]
    assert any("Q4_0 is ruled out, since it loses too much quality" in text for text in texts)
    latex = ecocompute("report", edited_copy(out, tmp_path / "top", as_top_k), "--format=latex")
    assert latex.stdout.isascii() and r"Q8\_0$^\dagger$" in latex.stdout
    assert r"(top\_k), which understates it" in latex.stdout


def test_an_old_session_falls_back_on_perplexity(ecocompute):
    ecocompute("report", ROOT / "tests/released/written/whole", "--out=old.html").expect(0)
    why = read_page(ecocompute.folder / "old.html").text["why"]
    assert "Energy against perplexity" in why and "the ceiling on perplexity" in why
