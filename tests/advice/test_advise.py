import json
import shlex

import pytest
from pytest import approx

from support.evidence import (
    NEW_STACK,
    OLD_5090_STACK,
    advise,
    width,
    write_evidence,
    write_runs,
)


def test_a_measured_answer_is_the_mean_of_its_stack(ecocompute):
    answer = advise(ecocompute, gpu="5090", params_b=3, stack=NEW_STACK)
    assert (answer["basis"], answer["n"]) == ("measured", 2)
    assert answer["delta_percent"] == approx(-7.7, abs=0.05)
    assert answer["joules_per_token"] == approx(2.945, abs=0.001)
    assert answer["perplexity_delta_percent"] == approx(27.6, abs=0.1)
    assert (answer["recommendation"], answer["measure_command"]) == ("quantize", None)
    assert {(row["stack_id"], row["doi"]) for row in answer["evidence"]} == {
        (NEW_STACK, "10.5281/zenodo.22855133")
    }


def test_stacks_that_disagree_are_listed_apart_and_not_averaged(ecocompute):
    answer = advise(ecocompute, gpu="5090", params_b=3)
    low, high = answer["confidence_interval"]
    assert (answer["basis"], answer["recommendation"]) == ("predicted", "uncertain")
    assert low < -8.03 and high > 11.74
    assert {row["stack_id"] for row in answer["evidence"]} == {NEW_STACK, OLD_5090_STACK}


def test_without_a_stack_the_interval_allows_for_another(ecocompute):
    question = {"gpu": "5090", "params_b": 0.5}
    open_, named = advise(ecocompute, **question), advise(ecocompute, stack=NEW_STACK, **question)
    assert open_["delta_percent"] == named["delta_percent"]
    assert width(open_) > 3 * width(named)


@pytest.mark.parametrize("stack", ["bitsandbytes=0.50.2", "torch==2.14.0+cu130, BNB=0.50"])
def test_a_stack_may_be_named_by_its_versions(ecocompute, stack):
    assert advise(ecocompute, gpu="5090", params_b=3, stack=stack)["stack_id"] == NEW_STACK


@pytest.mark.parametrize(
    ("flags", "basis"),
    [
        ({"params_b": 5, "stack": NEW_STACK}, "interpolated"),
        ({"params_b": 14, "stack": NEW_STACK}, "predicted"),
        ({"params_b": 3, "stack": "bitsandbytes=0.50.2,torch=2.6.0"}, "predicted"),
        ({"params_b": 3, "stack": NEW_STACK, "batch_size": 8}, "predicted"),
        ({"params_b": 3, "engine": "my-own-engine"}, "none"),
        ({"model": "8x7B"}, "none"),
        ({"params_b": 8, "precision": "Q4_0", "batch_size": 32}, "predicted"),
        ({"params_b": 8, "precision": "FP8", "engine": "vllm", "batch_size": 8}, "predicted"),
    ],
)
def test_the_basis(ecocompute, flags, basis):
    answer = advise(ecocompute, gpu="5090", **flags)
    assert answer["basis"] == basis
    if basis == "none":
        figures = [answer[k] for k in ("delta_percent", "confidence_interval", "joules_per_token")]
        assert (figures, answer["recommendation"]) == ([None] * 3, "uncertain")


@pytest.mark.parametrize(
    "flags",
    [
        {"gpu": "L4", "params_b": 7},
        {"gpu": "H100", "params_b": 14},
        {"gpu": "H100", "params_b": 3, "precision": "AWQ", "engine": "vllm", "batch_size": 256},
        {"gpu": "L40S", "params_b": 7, "precision": "FP8_WO"},
        {"gpu": "H100", "model": "Qwen/Qwen3-30B-A3B", "precision": "FP8", "batch_size": 8},
        {"gpu": "MI300X", "params_b": 1, "precision": "INT8"},
    ],
)
def test_thin_evidence_gives_no_confident_sign(ecocompute, flags):
    answer = advise(ecocompute, **flags)
    assert answer["recommendation"] == "uncertain"
    assert answer["measure_command"].startswith("ecocompute measure --model ")


def test_strong_evidence_carries_to_an_unmeasured_card(ecocompute):
    ask = {"gpu": "RTX 3090", "params_b": 3}
    assert advise(ecocompute, precision="INT8", **ask)["recommendation"] == "do_not_quantize"
    ask["params_b"] = 8
    assert advise(ecocompute, precision="Q4_K_M", **ask)["recommendation"] == "quantize"


def test_an_unresolved_stack_is_as_certain_as_its_rows(ecocompute):
    answer = advise(ecocompute, gpu="5090", params_b=7, stack=OLD_5090_STACK)
    assert (answer["recommendation"], answer["delta_percent"]) == ("quantize", -11.45)
    assert width(answer) < 14


def test_a_saving_at_batch_one_is_not_carried_to_a_larger_batch(ecocompute):
    answer = advise(ecocompute, gpu="5090", params_b=7, stack=NEW_STACK, batch_size=4)
    assert answer["delta_percent"] > 0


def test_the_model_follows_the_tables_it_is_given(ecocompute, tmp_path):
    rising = [{"params_b": size, "delta": -40 + 10 * size} for size in (1, 2, 4, 8)]
    tables = write_evidence(tmp_path / "tables", *rising)
    answer = advise(ecocompute, gpu="3090", params_b=3, stack="mine", evidence=tables)
    assert answer["delta_percent"] == approx(-10, abs=4)
    assert (
        advise(ecocompute, gpu="3090", params_b=3, precision="INT8", evidence=tables)["basis"]
        == "none"
    )


def test_superseded_rows_are_out_and_doubtful_ones_weigh_less(ecocompute, tmp_path):
    tables = write_evidence(
        tmp_path / "tables",
        {"params_b": 3, "delta": -20},
        {"params_b": 3, "delta": -10, "flags": "conflicting_metadata"},
        {"params_b": 3, "delta": 90, "flags": "superseded"},
    )
    answer = advise(ecocompute, gpu="3090", params_b=3, stack="mine", evidence=tables)
    assert answer["delta_percent"] == approx(100 * (0.8 ** (2 / 3) * 0.9 ** (1 / 3) - 1), abs=0.01)
    assert [row["doubtful"] for row in answer["evidence"]] == [False, True]


def test_one_own_measurement_calibrates_the_curve_and_comes_first(ecocompute, tmp_path):
    before = advise(ecocompute, gpu="4090", params_b=3)
    ecocompute("import", write_runs(tmp_path / "runs.csv", {"gpu": "RTX 4090"})).expect(0)
    at_size = advise(ecocompute, gpu="4090", params_b=2)
    nearby = advise(ecocompute, gpu="4090", params_b=3)
    assert (at_size["basis"], at_size["delta_percent"]) == ("measured", -50)
    assert nearby["delta_percent"] == approx(-52, abs=6)
    assert width(nearby) < width(before) / 2
    assert nearby["evidence"][0]["origin"] == "imported"


def test_a_store_too_large_to_fit_whole_still_answers_for_the_asked_card(ecocompute, tmp_path):
    sizes = [round(0.5 * 1.05**step, 3) for step in range(0, 60, 3)]
    cards = {"L40S": 0.7, "L4": 1.0, "A40": 1.1, "A10": 1.2, "A30": 1.3, "H100": 1.4}
    runs = [
        {"gpu": gpu, "params_b": size, "model": "m", "energy_j_per_1k_tok": 3001 * k * size**-0.1}
        for gpu, k in cards.items()
        for size in sizes
    ]
    ecocompute("import", write_runs(tmp_path / "runs.csv", *runs)).expect(0)
    answer = advise(ecocompute, gpu="L40S", params_b=2.01)
    assert answer["basis"] == "interpolated"
    assert answer["delta_percent"] == approx(100 * (0.7 * 2.01**-0.1 - 1), abs=1.5)


def test_without_a_precision_it_ranks_by_engine(ecocompute):
    ranking = advise(ecocompute, gpu="4090", params_b=7, precision=None)
    engines = [each["engine"] for each in ranking]
    assert engines == sorted(engines, key=engines.index)
    allowed = [each for each in ranking if each["eco_gate"] == "allow_quant"]
    assert allowed[0] is ranking[0] and not any(each["ruins_quality"] for each in allowed)
    assert {"Q4_0", "NF4", "INT8", "FP8_WO"} <= {each["precision"] for each in ranking}
    text = ecocompute("advise", "--gpu", "4090", "--model", "7B", "--verbose").expect(0).stdout
    assert text.index(", with llama.cpp\n") < text.index("\nWith transformers:")


def test_the_text_shows_its_sources_and_a_safe_command(ecocompute):
    model = "my models/it's; rm-1.1b"
    flags = ["--gpu", "T4", "--model", model, "--precision", "nf4", "--verbose"]
    text = ecocompute("advise", *flags).expect(0).stdout
    for part in ("n = 1", "doi:10.5281/zenodo.19647290", "doubtful: conflicting_metadata", "fits"):
        assert part in text
    command = shlex.split(text.splitlines()[-1])
    assert command == ["ecocompute", "measure", "--model", model, "--precision", "NF4"]


def test_usage_scales_the_answer(ecocompute):
    usage = {"tokens_per_day": 3.6e6, "price": 0.5, "carbon": 400}
    answer = advise(ecocompute, gpu="5090", params_b=7, stack=NEW_STACK, **usage)
    day = answer["per_day"]
    saved = answer["joules_per_token"] - answer["baseline_joules_per_token"]
    assert day["kwh"]["change"] == approx(saved, abs=1e-5)
    assert day["money"]["change"] == approx(0.5 * saved, abs=1e-5)
    assert day["kg_co2"]["change"] == approx(0.4 * saved, abs=1e-5)


def test_predicted_energy_is_near_what_the_neighbouring_sizes_measured(ecocompute):
    answer = advise(ecocompute, gpu="5090", params_b=5, stack=NEW_STACK)
    assert 3.18 < answer["baseline_joules_per_token"] < 4.98
    assert 2.7 < answer["joules_per_token"] < 3.6
    assert 45 < answer["tokens_per_s"] < 70


@pytest.mark.parametrize(("size", "basis"), [(3, "measured"), (5, "interpolated")])
def test_a_report_names_its_basis_and_is_never_stored(ecocompute, tmp_path, size, basis):
    report = advise(ecocompute, gpu="5090", params_b=size, stack=NEW_STACK, format="report")
    assert report["schema"] == "QuantizationEnergyReport/1.0.0"
    assert report["measurement_method"].startswith(basis)
    assert report["crossover_threshold_b"] == approx(1.8, abs=0.1)
    assert 2 < report["energy_per_1m_tokens_mj"] < 4
    (tmp_path / "report.json").write_text(json.dumps(report))
    assert "advice" in ecocompute("import", "report.json").expect(2).stderr


@pytest.mark.parametrize(
    ("flags", "hint"),
    [
        ("--gpu 4009 --model 7B", "Did you mean RTX"),
        ("--gpu 4090 --arch hopper --model 7B", "is ada"),
        ("--arch ampre --model 7B", "Did you mean ampere?"),
        ("--model 7B", "--gpu"),
        ("--gpu 4090 --model 1,5B", "one size or two"),
        ("--gpu 4090 --model acme/mystery", "--params-b"),
        ("--gpu 4090 --params-b nan", "--params-b"),
        ("--gpu 4090 --model 7B --precision NF5", "Did you mean NF4?"),
        ("--gpu 4090 --model 7B --precision fp32", "not quantized"),
        ("--gpu 4090 --model 7B --engine vlm", "Did you mean vllm?"),
        ("--gpu 4090 --model 7B --precision NF4 --baseline Q8_0", "different engines"),
        ("--gpu 2x4090 --model 7B --cards 4", "names 2 cards"),
        ("--gpu 4090 --model 7B --price 1", "--tokens-per-day"),
        ("--gpu 4090 --model 7B --stack torch=", "PACKAGE=VERSION"),
        ("--gpu 4090 --model 7B --stack ''", "empty"),
    ],
)
def test_wrong_usage(ecocompute, flags, hint):
    assert hint in ecocompute("advise", *shlex.split(flags)).expect(64).stderr


@pytest.mark.parametrize(
    ("model", "loadable"),
    [("Llama 3.1 8B", "meta-llama/Llama-3.1-8B-Instruct"), ("widget:8b", "MODEL")],
)
def test_the_settling_command_names_a_model_that_loads(ecocompute, model, loadable):
    ask = ("advise", "--gpu", "3060", "--model", model, "--precision", "NF4")
    text = ecocompute(*ask).expect(0).stdout
    assert f"FP16 does not fit:\n  ecocompute measure --model {loadable} " in text


@pytest.mark.parametrize(
    ("flag", "typed", "meant"),
    [
        ("--precision", "NVPF4", "NVFP4"),
        ("--model", "qwne3", "qwen3"),
        ("--stack", "bitsandbyte=0.50.2", "bitsandbytes"),
    ],
)
def test_a_near_miss_gets_the_name_that_was_meant(ecocompute, flag, typed, meant):
    flags = {"--gpu": "4090", "--model": "7B"} | {flag: typed}
    refused = ecocompute("advise", *[f"{name}={value}" for name, value in flags.items()]).expect(64)
    assert f"Did you mean {meant}?" in refused.stderr
