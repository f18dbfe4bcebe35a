"""The page in a real browser. One browser visits every page once; the tests judge what it saw."""

import csv
import re
import shlex
from contextlib import closing
from types import SimpleNamespace
from urllib.parse import urlencode
from xml.etree import ElementTree

import pytest

from support import browser, pages, traffic
from support.program import Program
from support.serving import Server
from support.sharing import make_once

PAGES = [
    "evidence",
    "gpu",
    "sensorless",
    "partial",
    "hostile",
    "several",
    "many",
    "load",
    "answers",
]
WIDTHS = [320, 390, 800, 1280]
MEASURED = {"gpu": "5090", "model": "7B", "precision": "NF4", "stack": "bitsandbytes=0.50.2"}
QUESTIONS = {
    "other card": ("NVIDIA GeForce RTX 3070", "qwen3:14b"),
    "other size": ("4090", "123B"),
    "laptop": ("RTX 4090 Mobile", "Llama-4-Scout-17B-16E"),
    "further words": ("RTX 4090 Ti", "Qwen2.5-7B-my-tune"),
    "doubted": ("T4", "Qwen/Qwen2-7B-Instruct-AWQ"),
    "hostile": (pages.HOSTILE, "$(my model)"),
}
OPEN_ALL = "document.querySelectorAll('details').forEach((each) => each.open = true)"
SVG = "{http://www.w3.org/2000/svg}"


def write_pages(program, gpu, sensorless, partial, load, answers):
    hostile = pages.edited_copy(gpu, program.folder / "<b>hostile", pages.make_hostile)
    many = pages.many_sessions(gpu, program.folder / "sweep", 120)
    inputs = [
        [],
        [gpu],
        [sensorless],
        [partial],
        [hostile],
        [gpu, sensorless, partial, hostile],
        [many],
        [load],
        [answers],
    ]
    for name, sessions in zip(PAGES, inputs, strict=True):
        program("report", *sessions, "--out", f"{name}.html").expect(0)


def visit(tab, file):
    page = tab.page
    tab.requests.clear()
    tab.errors.clear()
    page.goto(file.as_uri())
    page.evaluate(OPEN_ALL)
    if file.stem == "evidence":
        page.wait_for_selector("#explorer table")
    return SimpleNamespace(
        file=file,
        layouts={width: browser.layout_at(page, width) for width in WIDTHS},
        text=page.inner_text("body"),
        intruders=page.evaluate("document.images.length + document.scripts.length - 1"),
        ran=page.evaluate("window.ran"),
        requests=list(tab.requests),
        errors=list(tab.errors),
    )


def save_chart(page, file, section):
    """Saves the section's first chart from dark mode, and opens the result by itself."""
    page.emulate_media(media="screen", color_scheme="dark")
    page.goto(file.as_uri())
    page.evaluate(OPEN_ALL)
    with page.expect_download() as download:
        page.click(f"#{section} .save")
    saved = file.parent / download.value.suggested_filename
    download.value.save_as(saved)
    page.goto(saved.as_uri())
    return SimpleNamespace(file=saved, layout=page.evaluate(browser.LAYOUT))


def colours_in_modes(page, file):
    page.goto(file.as_uri())
    colours = {}
    for media, scheme in [("screen", "light"), ("screen", "dark"), ("print", "dark")]:
        page.emulate_media(media=media, color_scheme=scheme)
        colours[media, scheme] = page.evaluate(browser.COLOURS)
    return colours


def explore(page, file):
    page.emulate_media(media="screen")
    page.goto(file.as_uri())
    page.click("#explore summary")
    everything = page.inner_text("#count")
    page.select_option("#only-gpu_model", "RTX 4090")
    page.select_option("#only-engine", "vllm")
    page.fill("#only-model", "7b")
    page.select_option("#order", "Fastest")
    with page.expect_download() as download:
        page.click("#download")
    return SimpleNamespace(
        everything=everything,
        speeds=page.locator("#explorer td:nth-child(5)").all_inner_texts(),
        marks=page.evaluate(
            "[...document.querySelectorAll('#explorer figure:first-child .dots')]"
            ".map((dots) => dots.getAttribute('d').split('M').length - 1)"
        ),
        saved=list(csv.DictReader(download.value.path().read_text().splitlines())),
    )


def type_question(page, **fields):
    """With the keyboard alone."""
    for name, value in fields.items():
        page.fill(f"[name={name}]", value)
    page.keyboard.press("Enter")


def nearest_rows(page):
    return SimpleNamespace(
        url=page.url,
        coverage=page.inner_text("#coverage"),
        nearness=page.locator(".near").first.locator(".what span").all_inner_texts(),
        rows=page.locator(".near li").all_inner_texts(),
        command=shlex.split(page.inner_text("#command")),
        height=page.evaluate("document.documentElement.scrollHeight"),
        sideways=browser.layout_at(page, 390)["sideways"],
        built=page.evaluate("document.images.length + explorer.children.length"),
    )


def ask_offline(page, file):
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(file.as_uri())
    answers = {"opening": nearest_rows(page)}
    for name, (gpu, model) in QUESTIONS.items():
        type_question(page, gpu=gpu, model=model)
        answers[name] = nearest_rows(page)
    page.go_back()
    answers["back"] = nearest_rows(page)
    page.goto(answers["other card"].url)
    answers["shared"] = nearest_rows(page)
    return answers


def served_answer(page):
    shown = page.wait_for_selector("#advice:not([aria-busy]) > *")
    return SimpleNamespace(
        text=shown.inner_text(),
        border=shown.evaluate("(shown) => getComputedStyle(shown).borderStyle"),
        cells=page.locator("#advice td").all_inner_texts(),
        coverage=page.inner_text("#coverage"),
    )


def ask(page, **fields):
    type_question(page, **fields)
    return served_answer(page)


def use_form(tab, server, program):
    page = tab.page
    page.goto(f"{server.url}/?{urlencode(MEASURED)}")
    form = SimpleNamespace(
        url=server.url,
        expected=server.get("/v1/estimate", **MEASURED).json(),
        measured=served_answer(page),
        ranked=ask(page, gpu="3060", model="Qwen3-14B", precision="", stack=""),
        printed=program(*shlex.split(page.inner_text("#command"))[1:]).expect(0).stdout,
        layout=browser.layout_at(page, 320),
        errors=list(tab.errors),
        refused=ask(page, gpu="<img src=x>"),
        requests=list(tab.requests),
    )
    server.running.close()
    form.unanswered = ask(page, gpu="T4")
    return form


def printed_with_overview(page):
    page.evaluate("document.getElementById('overview').open = true")
    return page.pdf(format="A4")


@pytest.fixture(scope="module")
def seen(tmp_path_factory, protocol_session, sensorless_session, answered_session):
    def tour(folder):
        sessions = [protocol_session, sensorless_session, pages.partial_session(tmp_path_factory)]
        sessions += [traffic.crossing_session(tmp_path_factory), answered_session]
        with closing(Program(folder)) as program, browser.chromium() as chromium:
            write_pages(program, *(each.measured.out for each in sessions))
            tab = browser.open_tab(chromium)
            return SimpleNamespace(
                pages={name: visit(tab, folder / f"{name}.html") for name in PAGES},
                colours=colours_in_modes(tab.page, folder / "evidence.html"),
                pdf=printed_with_overview(tab.page),
                saved=save_chart(tab.page, folder / "evidence.html", "size"),
                saved_hostile=save_chart(tab.page, folder / "hostile.html", "change"),
                saved_load=save_chart(tab.page, folder / "load.html", "change"),
                explored=explore(tab.page, folder / "evidence.html"),
                asked=ask_offline(tab.page, folder / "evidence.html"),
                form=use_form(browser.open_tab(chromium, offline=False), Server(program), program),
            )

    return make_once(tmp_path_factory, "browser", tour)


@pytest.mark.parametrize("name", PAGES)
def test_it_works_offline_and_asks_for_nothing(seen, name):
    page = seen.pages[name]
    assert page.requests == [page.file.as_uri()]
    assert page.errors == []


@pytest.mark.parametrize("name", PAGES)
def test_nothing_overlaps_shrinks_away_or_scrolls_sideways(seen, name):
    for width, layout in seen.pages[name].layouts.items():
        assert (width, layout["faults"], layout["sideways"]) == (width, [], 0)
        assert 9 <= layout["smallest"] <= 16


@pytest.mark.parametrize("name", ["hostile", "several"])
def test_names_stay_text(seen, name):
    page = seen.pages[name]
    assert (page.ran, page.intruders) == (None, 0)
    assert page.text.count(pages.HOSTILE_AS_SHOWN) >= 8


def test_every_mode_has_contrast_and_needs_no_colour(seen):
    for colours in seen.colours.values():
        assert min(browser.contrast(ink, colours["page"]) for ink in colours["inks"]) >= 4.5
        assert colours["hollow"] == colours["page"] != colours["filled"]
        assert colours["dashes"] != "none"
    assert browser.contrast(seen.colours["screen", "dark"]["page"], "rgb(0, 0, 0)") < 1.5


def test_print_is_light_and_without_buttons(seen):
    printed = seen.colours["print", "dark"]
    assert (printed["page"], printed["button"]) == ("rgb(255, 255, 255)", "none")
    assert 2 <= seen.pdf.count(b"/Type /Page\n") <= 6


def test_a_saved_chart_stands_alone(seen):
    source = seen.saved.file.read_text(encoding="utf-8")
    root = ElementTree.fromstring(source)
    words = [text.text for text in root.iter(SVG + "text")]
    assert words[0].startswith("Energy per token") and not list(root.iter(SVG + "title"))
    assert {"Parameters, log scale", "predicted", "hollow: a single run"} <= set(words)
    assert "class=" not in source
    assert "var(" not in source
    for text in root.iter(SVG + "text"):
        assert text.get("fill") in ("#191c20", "rgb(25, 28, 32)", "rgb(86, 94, 105)")
    assert seen.saved.layout["faults"] == []


def test_names_stay_text_in_a_saved_chart(seen):
    root = ElementTree.parse(seen.saved_hostile.file).getroot()
    shapes = {"svg", "g", "title", "text", "rect", "polyline", "path"}
    assert {each.tag.removeprefix(SVG) for each in root.iter()} <= shapes
    assert "NF4</title>" in "".join(root.itertext())


def test_a_saved_chart_has_only_its_own_key_and_tells_arms_apart(seen):
    root = ElementTree.parse(seen.saved_load.file).getroot()
    words = " ".join(root.itertext())
    assert "AWQ" in words and not re.search("(?i)you|against load|latency limit", words)
    arms = [line for line in root.iter(SVG + "polyline") if line.get("stroke-width") == "2"]
    assert {(line.get("stroke"), line.get("stroke-dasharray")) for line in arms} == {
        ("rgb(112, 72, 196)", "none"),
        ("rgb(8, 128, 90)", "7, 3"),
    }
    assert float(root.get("width")) <= 360 and seen.saved_load.layout["faults"] == []


def test_a_saturated_level_is_on_the_scale(seen):
    load = seen.pages["load"]
    assert "Time to first token in ms (p95), log scale" in load.text
    assert "off the scale" not in load.text


def test_the_evidence_opens_on_a_question_and_is_short_on_a_phone(seen):
    opening = seen.asked["opening"]
    assert opening.url.endswith("?gpu=RTX+4090&model=Llama-3.1-8B-Instruct")
    assert "measurements of Llama-3.1-8B-Instruct on the RTX 4090" in opening.coverage
    assert opening.nearness[0] == "Same card, same model" and "Q4_0 in llama.cpp" in opening.rows[0]
    for answer in seen.asked.values():
        assert (len(answer.rows), answer.sideways, answer.built) == (7, 0, 0)
        assert answer.height < 2800


def test_it_says_when_nothing_was_measured_on_a_card_or_at_a_size(seen):
    other_card, other_size = seen.asked["other card"], seen.asked["other size"]
    assert other_card.coverage.startswith("Nothing was measured on the RTX 3070,")
    assert not any("Same card" in row for row in other_card.rows)
    assert "no measurement of a model of about 123B on the RTX 4090" in other_size.coverage
    assert any(re.fullmatch(r"Same card, smaller model \(.*B\)", w) for w in other_size.nearness)


def test_words_that_the_page_does_not_know_make_no_exact_match(seen):
    laptop, further = seen.asked["laptop"], seen.asked["further words"]
    assert laptop.coverage.startswith("Nothing was measured on the RTX 4090 Laptop,")
    assert any("dense model" in words for words in laptop.nearness)
    assert "the nearest name that it knows is RTX 4090." in further.coverage
    assert "measurements of Qwen2.5-7B on" in further.coverage
    assert not any("Same card" in words for words in further.nearness)


def test_rows_in_doubt_say_why_and_are_not_counted(seen):
    doubted = seen.asked["doubted"]
    assert re.match("Every measurement of .* on the T4 is in doubt", doubted.coverage)
    assert "Same card, same model" in doubted.rows[0] and "In doubt: Its source" in doubted.rows[0]


def test_the_address_keeps_the_question(seen):
    for name, again in [("other card", "shared"), ("doubted", "back")]:
        assert seen.asked[again].rows == seen.asked[name].rows


def test_the_command_to_paste_has_what_was_typed(seen):
    for name, (gpu, model) in QUESTIONS.items():
        assert seen.asked[name].command == ["ecocompute", "advise", "--gpu", gpu, "--model", model]
    assert f"does not know the card \u201c{pages.HOSTILE}" in seen.asked["hostile"].coverage
    assert "cannot tell the size" in seen.asked["hostile"].coverage


def test_the_form_shows_the_servers_advice(seen):
    form = seen.form
    assert form.expected["basis"] == "measured"
    assert form.expected["verdict"] in form.measured.text
    assert (form.measured.border, form.ranked.border) == ("solid", "dashed")
    assert "on the RTX 5090" in form.measured.coverage
    assert (form.errors, form.layout["sideways"]) == ([], 0)
    assert all(url.startswith(form.url) for url in form.requests)


def test_the_form_explains_failures_as_text(seen):
    assert "'<img src=x>'" in seen.form.refused.text
    assert "did not answer" in seen.form.unanswered.text


def test_the_served_page_has_the_words_and_figures_of_its_command(seen):
    ranked, printed = seen.form.ranked, " ".join(seen.form.printed.replace("<- ", "").split())
    assert "memory_gb" not in ranked.text
    (verdict,) = [line for line in ranked.text.splitlines() if line.startswith("Use ")]
    assert verdict in printed and "This is predicted" in ranked.text
    assert len(ranked.cells) > 12 and " ".join(" ".join(ranked.cells).split()) in printed


def test_the_evidence_can_be_filtered_sorted_and_saved(seen):
    explored = seen.explored
    assert int(explored.everything.split()[0]) > 4200
    assert seen.pages["evidence"].file.stat().st_size < 2_000_000
    assert explored.marks == [3, 0, 8]
    assert explored.speeds == sorted(explored.speeds, key=float, reverse=True)
    assert [row["credit"] for row in explored.saved] == ["github.com/Lexieli666/wattbench"] * 11
