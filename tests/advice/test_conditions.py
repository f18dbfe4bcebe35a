"""Unlike figures are never pooled, and no answer is surer than its data."""

import pytest
from pytest import approx

from support.evidence import (
    LENIENT,
    LOCKED,
    NEW_STACK,
    SAVING,
    advise,
    columns,
    gate,
    import_rows,
    mine,
    opens,
)

SHORT = SAVING | {"prompt_tokens": 32, "tokens": 256, "power_limit_w": 300, "vs_fp16_pct": -50}
LONG = SHORT | {"prompt_tokens": 2000, "power_limit_w": 220, "vs_fp16_pct": 30}


def test_each_prompt_length_has_its_own_answer(ecocompute):
    import_rows(ecocompute, SHORT, LONG)
    asked = LOCKED | LENIENT
    short, long = gate(ecocompute, **asked), gate(ecocompute, prompt_tokens=2048, **asked)
    assert columns([short, long], "basis", "n", "delta_percent", "prompt_tokens", "eco_gate") == [
        ("measured", 5, -50, 32, "allow_quant"),
        ("measured", 5, 30, 2048, "lock_fp16"),
    ]
    assert columns(long["evidence"], "prompt_tokens", "power_limit_w") == [(2000, 220)]
    search = ("--gpu=L40S", "--model=3B", "--prompt-tokens=2000", "--engine=transformers")
    best = ecocompute("optimize", *search, "--json").json
    assert best["input"]["prompt_tokens"] == 2000 and best["recommended"]["precision"] == "FP16"


def test_the_lengths_show_wherever_the_figure_does(ecocompute):
    import_rows(ecocompute, LONG)
    question = ["--gpu=L40S", "--model=3B", "--precision=NF4", "--prompt-tokens=2000"]
    for command in (
        ["advise", *question],
        ["gate", *question],
        ["optimize", *question],
        ["list", "--mine"],
        ["crossover", "--gpu=L40S"],
        ["report", "--out=-"],
    ):
        assert "prompt 2000" in ecocompute(*command).stdout, command


@pytest.mark.parametrize("lengths", [{"prompt_tokens": 500}, {"tokens": 4000}], ids=str)
def test_a_saving_is_not_carried_to_lengths_that_nobody_measured(ecocompute, lengths):
    import_rows(ecocompute, SAVING)
    assert opens(ecocompute)
    answer = gate(ecocompute, **LOCKED | LENIENT | lengths)
    assert (answer["basis"], answer["eco_gate"]) == ("predicted", "lock_fp16")
    assert answer["confidence_interval"][1] > 0
    assert answer["measure_command"].endswith("tokens {}".format(*lengths.values()))


@pytest.mark.parametrize("other", [{"num_gpus": 8}, {"prompt_tokens": 2000}, {"rate": 4}], ids=str)
def test_another_workload_does_not_speak_for_the_usual_one(ecocompute, other):
    keys = ("basis", "delta_percent", "confidence_interval", "joules_per_token", "eco_gate")
    before = gate(ecocompute, **LOCKED)
    import_rows(ecocompute, SAVING | other)
    assert columns([gate(ecocompute, **LOCKED)], *keys) == columns([before], *keys)


def test_several_cards_alone_open_no_gate_for_one(ecocompute):
    served = {"precision": "NVFP4", "engine": "vllm", "batch_size": 64, "prompt_tokens": 2000}
    import_rows(ecocompute, SAVING | served | {"num_gpus": 2})
    answer = gate(ecocompute, **LOCKED | served)
    assert (answer["basis"], answer["eco_gate"]) == ("predicted", "lock_fp16")
    assert opens(ecocompute, cards=2, **served)


@pytest.mark.parametrize(
    "other",
    [{"power_limit_w": 220}, {"thermal": "steady"}, {"tokens": 64}, {"options": "kv_cache=q8_0"}],
    ids=str,
)
def test_rows_under_other_conditions_are_shown_and_not_averaged(ecocompute, other):
    older = SHORT | other | {"date": "2026-01-01", "vs_fp16_pct": -20}
    import_rows(ecocompute, older, SHORT | {"date": "2026-02-01"})
    answer = advise(ecocompute, **LOCKED)
    assert (answer["delta_percent"], answer["n"], len(answer["evidence"])) == (-50, 5, 2)
    assert "not averaged" in answer["notes"][0]


def test_a_comparison_of_more_than_precision_is_listed_and_gives_no_advice(ecocompute):
    before = advise(ecocompute, **LOCKED)
    import_rows(ecocompute, SAVING | {"differs_in": "precision;engine"})
    assert mine(ecocompute)[0]["differs_in"] == ["precision", "engine"]
    assert advise(ecocompute, **LOCKED) == before


def pair(day, delta):
    return SAVING | {"n": 1, "session": day, "vs_fp16_pct": delta}


@pytest.mark.parametrize(
    ("rows", "opened"),
    [
        ([SAVING], True),
        ([pair("mon", -30), pair("tue", -31), pair("wed", -29)], True),
        ([SAVING, pair("mon", -25)], True),
        ([pair("mon", -30)], False),
        ([pair("mon", -40), pair("tue", -20)], False),
        ([SAVING | {"flags": "called_outlier"}], False),
        ([SAVING | {"flags": "Idle subtracted"}], False),
        ([SAVING | {"withheld": "a neighbour"}], False),
        ([SAVING | {"n": 2, "interval_low": -60, "interval_high": 20}], False),
        (
            [SAVING | {"interval_low": -33, "interval_high": -27, "recommendation": "uncertain"}],
            False,
        ),
    ],
)
@pytest.mark.parametrize("flags", [[], ["--as-published"]], ids=str)
def test_only_firm_rows_open_a_locked_gate(ecocompute, rows, opened, flags):
    import_rows(ecocompute, *[row | {"stack_id": "s"} for row in rows], flags=flags)
    answer = gate(ecocompute, stack="s", **LOCKED | LENIENT)
    assert (answer["eco_gate"] == "allow_quant") == opened
    assert answer["recommendation"] == ("quantize" if opened else "uncertain")


def test_one_pair_neither_meets_a_quality_limit_nor_locks_what_was_open(ecocompute):
    question = {"gpu": "RTX 3090", "model": "Qwen/Qwen3-8B", "precision": "Q4_K_M"}
    import_rows(ecocompute, pair("mon", -55) | question | {"delta_ppl_pct": 1})
    assert opens(ecocompute, **question)
    assert not opens(ecocompute, max_perplexity_increase=5, **question)


@pytest.mark.parametrize(
    "wild", [{"vs_fp16_pct": -94}, {"vs_fp16_pct": 1800}, {"joules_per_token": 0.0028}], ids=str
)
def test_one_wild_row_moves_no_other_cards_answer(ecocompute, wild):
    def answers():
        return [advise(ecocompute, gpu=gpu, params_b=3) for gpu in ("4090", "L4")]

    before = answers()
    import_rows(ecocompute, SAVING | {"vs_fp16_pct": -90} | wild)
    for now, then in zip(answers(), before, strict=True):
        assert now["confidence_interval"] == then["confidence_interval"]
        assert now["joules_per_token"] == approx(then["joules_per_token"], rel=0.1)


@pytest.mark.parametrize(
    "stack", [{"bitsandbytes": "0.50.2"}, {"stack_id": "torch2.9.0-bnb0.50.2"}]
)
def test_versions_that_fit_ones_own_stack_mean_that_one(ecocompute, stack):
    question = {"gpu": "RTX 5090", "model": "Qwen/Qwen2.5-3B"}
    import_rows(ecocompute, SAVING | question | stack)
    answer = advise(ecocompute, stack="bitsandbytes=0.50.2", **question)
    assert (answer["basis"], answer["delta_percent"]) == ("measured", -30)
    assert answer["stack_id"] != NEW_STACK


def test_the_answer_names_its_baseline_and_the_results_that_it_leaves_out(ecocompute):
    import_rows(ecocompute, SAVING | {"num_gpus": 2, "baseline": "BF16"})
    assert (
        "2 cards is for another workload, so it only adjusts"
        in advise(ecocompute, **LOCKED)["notes"][-1]
    )
    both = advise(ecocompute, **LOCKED | {"gpu": "2x L40S"})
    assert (both["cards"], both["basis"], both["baseline"]) == (2, "measured", "BF16")
    import_rows(ecocompute, SAVING | {"withheld": "a neighbour"}, name="doubted.csv")
    assert "withheld" in advise(ecocompute, **LOCKED)["notes"][-1]
