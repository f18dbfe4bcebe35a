"""`compare`, and `report` on two sessions of one plan."""

import math

import pytest

from support.markdown import texts_in
from support.pages import HOSTILE, edited_copy, make_hostile, read_page
from support.paths import ROOT
from support.program import read_json
from support.traffic import crossing_session

RELEASED = ROOT / "tests/released/written"
BEFORE = RELEASED / "whole"


def costing(factor, arm="NF4"):
    def edit(session):
        for entry in session["runs"] + session["results"]:
            for key in {"joules", "joules_per_token", "watts"} & entry.keys():
                entry[key] *= factor if entry["arm"] == arm else 1

    return edit


@pytest.fixture
def after(tmp_path):
    def make(*edits, source=BEFORE, name="after"):
        def edit(session):
            session["id"] = session["id"][:-1] + "0"
            for each in edits:
                each(session)

        return edited_copy(source, tmp_path / name, edit)

    return make


def verdicts(outcome):
    return {arm["arm"]: arm["verdict"] for arm in outcome.json["arms"]}


def test_an_upgrade_that_costs_41_percent_fails(ecocompute, gpu, worker, measure, tmp_path):
    before = measure(repeats=3, out=tmp_path / "before")
    worker.script["load"]["software"]["packages"]["bitsandbytes"] = "0.50.2"
    worker.arm("NF4", watts=141)
    after = measure(repeats=3, out=tmp_path / "after")
    # A busy host slows the scripted worker, so the figures are the sessions' own.
    old, new = (each.result("NF4")["joules_per_token"] for each in (before, after))

    compared = ecocompute("compare", "before", "after", "--max-regression=5", "--json")
    arm = compared.json["arms"][1]
    assert (compared.json["metric"], compared.json["differs_in"]) == ("joules_per_token", ["stack"])
    assert compared.json["differences"] == {"stack": "bitsandbytes 0.43.3 -> 0.50.2"}
    assert (arm["arm"], arm["before"], arm["after"]) == ("NF4", old, new)
    assert arm["change_percent"] == pytest.approx(100 * (new / old - 1))
    assert (compared.code, arm["verdict"]) == (1, "worse") or arm["confidence_interval"][0] < 0


@pytest.mark.parametrize(
    ("factor", "limit", "code", "verdict"),
    [
        (1.41, None, 0, "worse"),
        (1.41, 5, 1, "worse"),
        (1.41, 0, 1, "worse"),
        (1.41, 45, 0, "worse"),
        (1.06, 5, 0, "uncertain"),
        (0.7, 0, 0, "better"),
    ],
)
def test_only_a_clear_rise_above_the_limit_fails(ecocompute, after, factor, limit, code, verdict):
    flags = [] if limit is None else ["--max-regression", limit]
    outcome = ecocompute("compare", BEFORE, after(costing(factor)), *flags, "--json").expect(code)
    assert verdicts(outcome) == {"FP16": "uncertain", "NF4": verdict}
    assert outcome.json["differs_in"] == []


def test_a_rise_in_divergence_fails(ecocompute, after, answered_session):
    def diverging(session):
        blocks = session["arms"][1]["divergence"]["kl"]
        blocks["sums"] = [10 * each for each in blocks["sums"]]
        session["results"][1]["quality"]["kl_divergence"] *= 10

    before = answered_session.measured.out
    worse = after(diverging, source=before)
    outcome = ecocompute("compare", before, worse, "--max-kl-regression=0.01", "--json").expect(1)
    (failed,) = [each for each in outcome.json["quality"] if each["regression"]]
    assert (failed["arm"], failed["metric"]) == ("Q8_0", "kl_divergence")
    assert failed["change"] == pytest.approx(9 * failed["before"])
    limits = ["--max-accuracy-regression=0", "--max-perplexity-regression=0"]
    text = ecocompute("compare", before, worse, *limits, "--format=markdown").expect(0).stdout
    assert "Q8_0 got worse: its KL divergence rose" in text and "J/answer before" in text

    other = after(lambda its: its["corpus"].update(sha256="0"), source=before, name="other")
    refused = ecocompute("compare", before, other, "--max-kl-regression=1").expect(2)
    assert "scored on another text" in refused.stderr


def test_the_interval_allows_for_the_drift_that_is_given(ecocompute, after):
    def steady(session):
        for run in session["runs"]:
            run["joules"] = 100

    before, later = after(steady, name="before"), after(steady, costing(1.06))
    usual = ecocompute("compare", before, later, "--json").json["arms"][1]
    reach = math.log((100 + usual["confidence_interval"][1]) / 106)
    assert reach == pytest.approx(2.054 * 0.03 * math.sqrt(2), rel=0.001)
    assert "may be chance" in ecocompute("compare", before, later, "--max-regression=5").stdout
    ecocompute("compare", before, later, "--max-regression=5", "--drift=0.5").expect(1)


@pytest.mark.parametrize("change", [{"batch_size": 4}, {"prompt_tokens": 2000}, {"tokens": 9}])
def test_other_workloads_are_refused(ecocompute, after, change):
    later = after(lambda session: session["plan"].update(change))
    assert next(iter(change)) in ecocompute("compare", BEFORE, later).expect(2).stderr


def withhold(session):
    session["results"][0]["withheld"] = "the card was busy"


def keep_one_repeat(session):
    session["runs"] = [run for run in session["runs"] if run["repeat"] == 1]


def lose_the_sensor(session):
    session["sensor"] = read_json(RELEASED / "sensorless/session.json")["sensor"]
    for entry in session["runs"] + session["results"]:
        entry |= dict.fromkeys({"joules", "joules_per_token", "watts"} & entry.keys())


@pytest.mark.parametrize(
    ("edit", "reason"),
    [(withhold, "the card was busy"), (keep_one_repeat, "one run"), (lose_the_sensor, "no figure")],
)
def test_figures_that_decide_nothing_pass_no_limit(ecocompute, after, edit, reason):
    later = after(costing(0.5, "FP16"), edit)
    assert verdicts(ecocompute("compare", BEFORE, later, "--json").expect(0))["FP16"] == "uncertain"
    for pair in ((BEFORE, later), (later, BEFORE)):
        assert reason in ecocompute("compare", *pair, "--max-regression=5").expect(4).stdout


def test_without_a_sensor_time_is_compared(ecocompute, after):
    def slow_down(session):
        session["results"][1]["tokens_per_s"] /= 2

    before = RELEASED / "sensorless"
    later = after(slow_down, source=before)
    compared = ecocompute("compare", before, later, "--max-regression=5", "--json").expect(1).json
    assert compared["metric"] == "seconds_per_token"
    assert compared["arms"][1]["change_percent"] == pytest.approx(100)


def test_all_that_differs_is_named(ecocompute, after):
    def change(session):
        session["plan"] |= {"model": "acme/new-1b", "threads": 2}
        session["sensor"]["driver"] = "590.1"
        session["sensor"]["devices"][0] |= {"uuid": "GPU-other", "power_limit_w": 300}
        session["stack"]["packages"]["torchao"] = "0.9"

    assert ecocompute("compare", BEFORE, after(change), "--json").json["differences"] == {
        "stack": "torchao none -> 0.9",
        "model": "acme/tiny-1b -> acme/new-1b",
        "power_limit": "450 W -> 300 W",
        "threads": "none -> 2",
        "driver": "580.65.06 -> 590.1",
        "card": "another of the same kind",
    }


def test_markdown_keeps_names_as_text_and_says_what_is_left_out(ecocompute, after):
    def name_awkwardly(session):
        make_hostile(session)
        session["plan"]["model"] = "a|b *c* [d](e) _f_ `g` @h\n# i"

    before = after(name_awkwardly, name="before")
    later = after(costing(1.41), make_hostile)
    shown = texts_in(ecocompute("compare", before, later, "--format=markdown").expect(0).stdout)
    label = "NF4" + HOSTILE.replace("\u202e", "\ufffd")
    assert shown[0].startswith(f"ecocompute: {label} got worse: 41.0% more energy per token")
    assert label in shown and "worse" in shown
    assert any("a|b *c* [d](e) _f_ `g` @\u200bh" in text for text in shown)
    assert (
        "only measured in the earlier session: NF4." in ecocompute("compare", BEFORE, later).stdout
    )


def test_the_page_of_two_sessions_of_one_plan_shows_the_same(ecocompute, after, tmp_path):
    later = after(costing(1.41))
    sentence = ecocompute("compare", BEFORE, later).stdout.splitlines()[-1]
    ecocompute("report", BEFORE, later, "--out=both.html").expect(0)
    page = read_page(tmp_path / "both.html")
    assert "NF4 got worse" in sentence and sentence in page.text["answer"]
    assert "Saves" not in page.text["answer"]
    assert "mark own costs arm1" in page.shapes["before-and-after"]
    assert sentence in ecocompute("report", BEFORE, later, "--format=latex").stdout.replace(
        "\\", ""
    )


def test_a_page_goes_from_the_earlier_session_and_keeps_cards_apart(ecocompute, after, tmp_path):
    after(name="both/before")
    after(costing(1.41), lambda each: each.update(started_utc="2030-01-01"), name="both/after")
    assert (
        "From before to after. NF4 got worse"
        in ecocompute("report", "both", "--format=latex").stdout
    )
    other = after(costing(1.41), lambda each: each["sensor"]["devices"][0].update(name="A100"))
    assert "got worse" not in ecocompute("report", BEFORE, other, "--out=-").stdout


def test_neither_a_dropped_arm_nor_a_slow_run_hides_a_regression(ecocompute, after):
    def slow_run(session):
        next(run for run in session["runs"] if run["arm"] == "NF4")["joules"] *= 3
        session["results"][1]["disturbed"] = True

    for edit, name in ((make_hostile, "renamed"), (slow_run, "disturbed")):
        later = after(costing(1.41), edit, name=name)
        outcome = ecocompute("compare", BEFORE, later, "--max-regression=5").expect(4)
        assert "no clear change" not in outcome.stdout


def test_a_prompt_that_was_really_longer_is_another_workload(ecocompute, after):
    later = after(lambda session: [run.update(prompt_tokens=2000) for run in session["runs"]])
    assert "32 -> 2000 tokens" in ecocompute("compare", BEFORE, later).expect(2).stderr


def test_loads_are_compared_level_by_level(ecocompute, after, tmp_path_factory):
    def at_3_costs_more_and_at_24_saturates(session):
        session["loads"][0]["results"][1]["joules_per_token"] *= 3
        session["loads"][1]["results"][0]["saturated"] = True

    before = crossing_session(tmp_path_factory).measured.out
    later = after(at_3_costs_more_and_at_24_saturates, source=before)
    arms = (
        ecocompute("compare", before, later, "--max-regression=5", "--json").expect(4).json["arms"]
    )
    assert [arm["rate"] for arm in arms] == [3, 3, 24, 24, 150, 150]
    assert [arm["change_percent"] for arm in arms] == [0, pytest.approx(200), None, 0, 0, 0]
    assert "saturated only in the later session" in arms[2]["withheld"]
    said = ecocompute("compare", before, later).stdout
    assert said.splitlines()[0].endswith(", before and after") and "  not judged\n" in said
    assert "window" in ecocompute("compare", BEFORE, before).expect(2).stderr
    table = " ".join(texts_in(ecocompute("report", before, "--format=markdown").stdout))
    assert "of a repeat were sent the same sequence of requests" in table and "saturated" in table


@pytest.mark.parametrize("later_limit", [700, 60_000, None])
def test_latency_limits_that_are_no_longer_met_are_a_regression(
    ecocompute, after, tmp_path_factory, later_limit
):
    def steady(session):
        for load in session["loads"]:
            for result in load["results"]:
                result["doubt"] = None

    def slow_start(session):
        session["plan"]["max_ttft_ms"] = later_limit
        session["loads"][0]["results"][1]["meets_limits"] = later_limit and later_limit > 5000
        for run in session["runs"]:
            if run["arm"] == "AWQ" and run["level"]["rate"] == 3:
                run["traffic"]["ttft"]["ms"] = [5000] * len(run["traffic"]["ttft"]["ms"])

    def met(session):
        session["loads"][0]["results"][1]["meets_limits"] = True

    source = crossing_session(tmp_path_factory).measured.out
    before = after(steady, met, source=source, name="before")
    later = after(steady, slow_start, source=source)
    said = ecocompute("compare", before, later, "--max-regression=50").expect(1).stdout
    assert "AWQ with 3 requests a second got worse: it met the latency limits before" in said
    arm = ecocompute("compare", before, later, "--max-regression=50", "--json").json["arms"][1]
    assert (arm["met_limits_before"], arm["met_limits_after"]) == (True, False)
    assert (arm["change_percent"], arm["verdict"], arm["regression"]) == (0, "worse", True)
    ecocompute("compare", before, before, "--max-regression=50").expect(0)


def test_wrong_arguments_are_named(ecocompute):
    ecocompute("compare", BEFORE).expect(64)
    ecocompute("compare", BEFORE, BEFORE, "--json", "--format=markdown").expect(64)
    assert "absent" in ecocompute("compare", BEFORE, "absent").expect(3).stderr
