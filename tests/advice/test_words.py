"""Names as people type them, and a question in bare words, through the commands and REST."""

import json
import shlex

import pytest

from support.evidence import advise
from support.paths import ROOT
from support.serving import Server


def ask(ecocompute, line, code=0):
    return ecocompute(*shlex.split(line), "--json").expect(code)


def formats(ranking):
    return {entry["precision"] for entry in ranking} - {"FP16"}


def test_words_flags_and_rest_give_one_answer(ecocompute):
    words = "qwen3 32b q4 on dual 3090"
    ranking = ask(ecocompute, f"advise {words}").json
    assert formats(ranking) == {"Q4_K_M", "Q4_0", "IQ4_XS"}
    assert (ranking[0]["gpu_model"], ranking[0]["cards"]) == ("RTX 3090", 2)
    assert "'q4' may mean several formats" in " ".join(ranking[0]["notes"])
    assert ask(ecocompute, "advise qwen3-32b --precision q4 --gpu 'dual 3090'").json == ranking
    served = Server(ecocompute).get("/v1/estimate", q=words).json()["ranking"]
    keys = ("precision", "cards", "joules_per_token", "pick")
    assert [[line[key] for key in keys] for line in served] == [
        [entry[key] for key in keys] for entry in ranking
    ]


def test_the_text_says_how_words_were_read(ecocompute):
    text = (
        ecocompute("advise", "TinyLlama q8 on a 4080s in LM Studio, overclocked").expect(0).stdout
    )
    for said in ("as tinyllama-1.1b", "as Q8_0", "4080 Super", "as llama.cpp", "overclocked"):
        assert said in text


def test_a_misspelt_model_is_pointed_out(ecocompute):
    for name in ("qwne3:8b", "qwne3-8b"):
        assert "Did you mean qwen3?" in ecocompute("advise", name, "--gpu=3090").expect(0).stdout
    assert "Did you mean" not in ecocompute("advise", "widget-8b", "--gpu=3090").expect(0).stdout


def test_several_engines_are_refused_as_such(ecocompute):
    refused = ecocompute("advise", "8B", "--gpu=3090", "--engine=ollama,vllm").expect(64)
    assert "one engine at a time" in refused.stderr


def test_a_format_after_an_at_sign_is_the_one_asked_about(ecocompute):
    assert formats(ask(ecocompute, "advise qwen/qwen3-8b@q6_k --gpu 5070").json) == {"Q6_K"}


def test_a_format_in_the_name_is_the_one_asked_about(ecocompute):
    tag = "qwen3:8b-q8_0 --gpu 4090"
    assert formats(ask(ecocompute, f"advise {tag}").json) == {"Q8_0"}
    assert "Q4_K_M" in formats(ask(ecocompute, f"advise {tag} --precision all").json)
    gated = ecocompute("gate", *tag.split(), "--json").json
    assert (gated["precision"], gated["engine"]) == ("Q8_0", "ollama")
    assert ask(ecocompute, f"optimize {tag}").json["recommended"]["precision"] == "Q8_0"


@pytest.mark.parametrize(
    ("tag", "said"), [("qwen3:32b-q8_0", "does not fit"), ("qwen3:32b-q2_K", "loses too much")]
)
def test_an_unusable_format_in_the_name_hides_no_other(ecocompute, tag, said):
    first, plain = (
        ask(ecocompute, f"advise {name} --gpu 3090").json[0] for name in (tag, "qwen3:32b")
    )
    assert first["pick"] and first["precision"] == plain["precision"]
    assert said in " ".join(first["notes"])


def test_a_loose_word_means_the_models_own_format_where_it_can(ecocompute):
    gated = ecocompute("gate", "qwen3:8b-q4_0", "--gpu=4090", "--precision=q4", "--json").json
    assert gated["precision"] == "Q4_0"


def test_the_command_to_measure_has_the_right_weights_in_each_arm(ecocompute):
    text = ecocompute("advise", "Qwen/Qwen2.5-7B-Instruct-AWQ", "--gpu=H100").expect(0).stdout
    assert "FP16=vllm serve Qwen/Qwen2.5-7B-Instruct --host" in text
    assert "AWQ_INT4=vllm serve Qwen/Qwen2.5-7B-Instruct-AWQ --host" in text


@pytest.mark.parametrize(
    ("gpu", "gb", "said"),
    [("2x3090 48GB", 24, "as the total"), ("4090 48GB", 48, "is sold"), ("A100 40", 40, "read as")],
)
def test_a_cards_memory_is_read_as_meant_and_said(ecocompute, gpu, gb, said):
    answer = advise(ecocompute, gpu=gpu, model="8B", precision="Q8_0")
    assert answer["memory_gb"] == gb and said in " ".join(answer["notes"])
    assert ask(ecocompute, f"advise 8B Q8_0 on {gpu}").json == answer


def test_a_format_in_a_folders_configuration_is_used(ecocompute):
    config = json.loads((ROOT / "data/shapes.json").read_text())["shapes"]["qwen2-7b"]["config"]
    (ecocompute.folder / "my model").mkdir()
    (ecocompute.folder / "my model/config.json").write_text(
        json.dumps(config | {"quantization_config": {"quant_method": "awq", "bits": 4}})
    )
    ranking = ask(ecocompute, "advise 'my model' on a 4090").json
    assert (formats(ranking), ranking[0]["engine"]) == ({"AWQ_INT4"}, "vllm")
    searched = ask(ecocompute, "optimize 'my model' --gpu 4090").json
    assert searched["recommended"]["precision"] == "AWQ_INT4"


def test_a_family_is_ranked_size_by_size(ecocompute):
    ranking = advise(ecocompute, gpu="H100", model="gpt-oss", precision="4-bit", engine="ollama")
    assert {entry["params_b"] for entry in ranking} == {20, 120}
    assert formats(ranking) == {"MXFP4_MOE"}


def test_the_engine_settles_a_word_where_one_answer_is_needed(ecocompute):
    answer = ecocompute("gate", "qwen3:8b", "q4", "4090", "--json").json
    assert answer["precision"] == "Q4_K_M" and "'q4' is read as Q4_K_M." in answer["notes"]
    against = advise(ecocompute, gpu="4090", model="8B", precision="q4km", baseline="8-bit")
    assert (against["precision"], against["baseline"]) == ("Q4_K_M", "Q8_0")


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("gate 8b 4-bit 4090", "Q4_K_M, Q4_0, IQ4_XS, AWQ_INT4, GPTQ_INT4 or NF4"),
        ("advise 8b q4 4090 --format report", "Q4_K_M, Q4_0 or IQ4_XS"),
        ("measure --precision q4", "Q4_K_M, Q4_0 or IQ4_XS"),
        ("gate gemma3 q8 4090", "gemma-3-12b or gemma-3-27b"),
        ("gate 8b q8 4090 overclocked", "not understood: overclocked"),
        ("advise 8b on a 4090 --gpu 3090", "the words say '4090', but --gpu says '3090'"),
        ("advise 8b exl2 4090", "no data on the format 'exl2'"),
        ("advise 8b 4090 with tgi", "no data on the engine 'tgi'"),
        ("advise '' --gpu 4090", "empty"),
        ("measure one --model other", "both 'one' and --model"),
    ],
)
def test_what_is_open_or_unknown_is_refused(ecocompute, line, said):
    assert said in ask(ecocompute, line, 64).stderr


def test_a_mistyped_session_is_not_taken_for_a_model(ecocompute):
    assert "under-load" in ask(ecocompute, "optimize under-load --demand 4", 3).stderr
    fleet = ask(ecocompute, "optimize qwen3 8b fp8 on an H100 at 20 req/s").json
    assert fleet["recommended"]["precision"] == "FP8" and fleet["recommended"]["replicas"] >= 1


def test_a_filter_takes_every_meaning(ecocompute):
    rows = ask(ecocompute, "list --all --precision q4 --model 'llama 3.1 8b'").json
    found = {row["precision"] for row in rows}
    assert {"Q4_0", "Q4_K_M"} <= found and all("Q4_" in name for name in found)


def test_a_filter_counts_the_cards(ecocompute):
    rows = ask(ecocompute, "list --all --gpu '4x A100 SXM4 40GB'").json
    assert {row["num_gpus"] for row in rows} == {4}


def test_a_sweeps_plan_takes_the_same_names(gpu, ecocompute):
    plan = ecocompute.folder / "plan.yaml"
    plan.write_text(
        "model: synthetic:qwen2-0.5b\nengine: llamacpp\nprecision: [q4km, q8]\ncontext_length: 2k\n"
    )
    checked = ecocompute("sweep", plan, "--dry-run", "--json").expect(0)
    assert checked.json["cells"][0]["status"] == "pending"
    assert "'q8' is read as Q8_0." in checked.stderr
