"""Quality decides beside energy. model/decision_test.cpp has the rule's variations."""

import re

import pytest

from support.measuring import own_arms
from support.sharing import measure_once

# The powers lie far apart, so that no delay on a busy host can change a verdict.
ARMS = {
    "FP16": {"watts": 300, "divergence": 0},
    "CLOSE": {"watts": 30, "perplexity": 10.3, "divergence": 0.03, "same_top_percent": 92},
    "DIVERGENT": {"watts": 3, "perplexity": 10.3, "divergence": 0.2, "same_top_percent": 79},
    "PERPLEXED": {"watts": 0.3, "perplexity": 12, "divergence": 0.1, "same_top_percent": 85},
}


def measure_arms(measure, worker, gpu, *names, **flags):
    gpu.set(idle_watts=0.01)
    for arm, settings in ARMS.items():
        worker.arm(arm, **settings)
    return measure(repeats=3, **own_arms(*names), **flags)


@pytest.fixture(scope="module")
def by_default(tmp_path_factory):
    def scenario(measure, worker, gpu):
        return measure_arms(measure, worker, gpu, *list(ARMS)[1:])

    return measure_once(tmp_path_factory, "ceiling", scenario).measured


@pytest.mark.parametrize(
    ("arm", "words"),
    [
        ("DIVERGENT", "over the default limit of 0.15"),
        ("PERPLEXED", "over the default limit of 15%"),
    ],
)
def test_an_arm_above_the_ceiling_is_told_that_it_loses_too_much(by_default, arm, words):
    for record in (by_default.result(arm), by_default.flat_report(arm)):
        assert (record["recommendation"], record["eco_gate"]) == ("quantize", "lock_fp16")
    (line,) = [each for each in by_default.stdout.splitlines() if each.startswith(f"{arm} saves")]
    assert "loses too much" in line and words in line


def test_the_verdict_gives_both_sides_of_the_pick(by_default):
    assert by_default.session["best"] == ["CLOSE"]
    both = r"CLOSE saves \d+% energy: .* picks the same token as FP16 92% of the time"
    assert re.search(r"^Use CLOSE\.\n" + both, by_default.stdout, re.MULTILINE)


def test_one_limit_of_the_users_replaces_the_whole_ceiling(measure, worker, gpu):
    measured = measure_arms(measure, worker, gpu, "PERPLEXED", max_kl_divergence=0.12)
    assert measured.result("PERPLEXED")["eco_gate"] == "allow_quant"
    assert measured.session["best"] == ["PERPLEXED"]


def test_longer_answers_undo_a_saving_on_each_token(measure, worker, gpu, tmp_path):
    prompts = tmp_path / "prompts.txt"
    prompts.write_text("Why?\nHow?\nWhen?\n")
    gpu.set(idle_watts=0.01)
    worker.arm("FP16", watts=300, answers={}, answer_tokens=6)
    worker.arm("NF4", watts=100, answers={}, answer_tokens=90)
    measured = measure(prompts=prompts, tokens=200, iterations=1, repeats=4)
    result = measured.result("NF4")
    assert result["delta_percent"] < 0 < result["answers"]["delta_percent"]
    assert (result["verdict"], result["eco_gate"]) == ("costs", "lock_fp16")
    assert measured.session["best"] == ["FP16"]
    assert re.search(r"NF4 costs \d+% more energy per answer: .*more tokens", measured.stdout)


def test_a_wider_arm_is_not_told_that_its_loss_is_understated(measure, worker):
    worker.arm(divergence=0)
    worker.arm("INT8", divergence=0.2, same_top_percent=80)
    said = " ".join(measure(baseline="NF4", precision="INT8", tokens=1).stdout.split())
    assert "their difference is mostly NF4's loss" in said and "understates" not in said
