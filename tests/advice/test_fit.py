"""The offline fit against the product, and the quick form of `./run bench sources`."""

import shutil
import sys
from math import exp

import pytest
from pytest import approx

from support.paths import ROOT
from support.serving import Server

pytest.importorskip("scipy")
sys.path.insert(0, str(ROOT / "bench"))

from suites import sources

fit, tables = sources.fit, sources.tables


def bundled_constants():
    return {row["name"]: float(row["value"]) for row in tables.read("physics.csv")}


def test_the_script_reproduces_the_constants():
    assert fit.fit(tables.all_rows()) == approx(bundled_constants(), rel=0.03)


def test_the_script_and_the_product_have_one_model(ecocompute):
    rows = [row for row in tables.read("evidence/measurements.csv") if row["engine"] == "gpt-fast"]
    sources.write_table(ecocompute.folder / "measurements.csv", rows)
    (ecocompute.folder / "observations.csv").write_text(
        "session_id,params_b,precision,energy_j_per_token,basis\nx,1,NF4,1,predicted\n"
    )
    shutil.copy(tables.DATA / "evidence" / "sessions.csv", ecocompute.folder)
    server = Server(ecocompute, "--evidence", ecocompute.folder)
    asked = [
        row
        for row in sources.sample(tables.all_rows(), 25)
        if sources.can_be_asked(row) and not row["decode_only"] and row["precision"] != "NF4"
        if row["engine"] != "transformers" or row["precision"] == "FP16"
    ]
    costs = fit.Model([tables.inputs_of(row) for row in asked]).log_costs(bundled_constants())
    assert len(asked) > 150
    for row, seconds, joules in zip(asked, *costs, strict=True):
        answer = server.get("/v1/estimate", **sources.question(row)).json()
        figures = answer["tokens_per_s"], answer["joules_per_token"]
        assert figures == approx((exp(-seconds), exp(joules)), rel=0.02), sources.question(row)


def test_sources_that_were_held_out_are_predicted(ecocompute):
    figures = {each.what: each for each in sources.figures(ecocompute, sources.QUICK)}
    # A dozen rows of each source scatter more than the goals allow, so these limits are wider.
    for what, most in sources.GOALS.items():
        error = figures[f"{what}, error"]
        assert error.value < min(1.5 * most, error.beside.get("the naive mean", 1)), error
    for what in ("joules per token", "tokens a second", "energy ratio, dense"):
        assert figures[f"{what}, covered"].value >= 85
    assert figures["confident wrong signs"].value < 2
