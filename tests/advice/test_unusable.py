"""What does not fit, or is not made for an engine, gets no figures that it could not reach."""

import pytest

from support.evidence import AUGUST_4090_STACK, advise
from support.measuring import as_flags
from support.serving import Server

MEASURED = {"gpu": "4090", "model": "Llama-3.1-8B", "precision": "Q4_0"}


def run(ecocompute, command, *more, **asked):
    return ecocompute(command, *as_flags(asked), *more)


@pytest.mark.parametrize("less_room", [{"memory_gb": 4}, {"context_length": "256k"}])
def test_a_measurement_does_not_answer_for_an_offloaded_model(ecocompute, less_room):
    whole = advise(ecocompute, **MEASURED)
    offloaded = advise(ecocompute, **MEASURED, **less_room)
    assert whole["basis"] == "measured" and offloaded["basis"] == "predicted"
    assert offloaded["offloaded_gb"] > 1
    assert offloaded["decode_tokens_per_s"] < 0.7 * whole["decode_tokens_per_s"]
    assert "do not fit" in offloaded["lock_reason"]


def test_a_measurement_does_not_show_that_less_memory_would_do(ecocompute):
    asked = MEASURED | {"memory_gb": 4, "offload": "none"}
    answer = advise(ecocompute, **asked)
    assert not answer["runs"] and not answer["baseline_runs"]
    assert "tok/s" not in run(ecocompute, "advise", **asked).stdout
    assert advise(ecocompute, **MEASURED, memory_gb=8)["basis"] == "measured"


def test_the_nearest_miss_of_optimize_has_no_speed_if_it_cannot_run(ecocompute):
    asked = {"gpu": "3060", "model": "Qwen3-32B", "precision": "FP16"}
    text = run(ecocompute, "optimize", **asked).expect(1).stdout
    assert "does not fit" in text and "tok/s" not in text and " J" not in text
    assert not run(ecocompute, "optimize", "--json", **asked).json["closest_infeasible"]["runs"]
    assert " J " in run(ecocompute, "optimize", max_vram_gb=80, **asked).expect(0).stdout


def test_what_lacks_only_the_usual_context_is_not_called_offloaded(ecocompute):
    text = run(ecocompute, "optimize", gpu="3090", model="Qwen3-32B", precision="Q5_K_M").stdout
    assert "on the card alone" in text and "offloaded" not in text


@pytest.mark.parametrize(
    "asked",
    [
        {"gpu": "4090", "model": "Qwen3-30B-A3B"},
        {"gpu": "4090", "model": "gpt-oss:20b"},
        {"gpu": "7900 XTX", "model": "8B"},
    ],
)
def test_without_a_format_each_interface_finds_an_engine_that_has_an_answer(ecocompute, asked):
    (pick, *_) = advise(ecocompute, precision=None, **asked)
    found = run(ecocompute, "optimize", "--json", batch_size=1, **asked).expect(0).json
    assert found["input"]["engine"] == pick["engine"]
    assert found["recommended"]["precision"] == pick["precision"]
    estimate = Server(ecocompute).get("/v1/estimate", **asked).json()
    assert estimate["input"]["engine"] in ("llama.cpp", "ollama") and estimate["fits"]


@pytest.mark.parametrize("model", ["unsloth/Qwen3-14B-GGUF", "Qwen3-14B-Q8_0.gguf"])
def test_gguf_files_are_ranked_only_in_an_engine_that_reads_them(ecocompute, model):
    ranking = advise(ecocompute, gpu="H100", model=model, precision=None)
    assert {entry["engine"] for entry in ranking} == {"llama.cpp"}
    for precision in ("FP16", "NVFP4"):
        answer = advise(ecocompute, gpu="4090", model=model, precision=precision)
        assert answer["engine"] == "llama.cpp" and answer["joules_per_token"] > 0


@pytest.mark.parametrize("command", ["gate", "optimize"])
def test_a_list_of_models_is_not_taken_for_one_name(ecocompute, command):
    refused = run(ecocompute, command, gpu="3060", model="Qwen3-14B,Qwen3-8B", precision="Q8_0")
    assert "is a list" in refused.expect(64).stderr


def test_a_limit_that_nobody_measured_in_transformers_opens_no_gate(ecocompute):
    asked = {"gpu": "4090", "model": "Qwen2-7B", "precision": "NF4", "stack": AUGUST_4090_STACK}
    run(ecocompute, "gate", **asked).expect(0)
    run(ecocompute, "gate", power_limit=100, **asked).expect(1)


def test_a_smaller_model_to_measure_takes_the_asked_prompt(ecocompute):
    asked = {"gpu": "3090", "model": "Qwen3-30B-A3B", "precision": "Q4_K_M", "prompt_tokens": 32000}
    assert "OLMoE" not in advise(ecocompute, **asked)["measure_command"]


def test_a_filled_context_slows_the_baseline_of_a_ranking_too(ecocompute):
    server = Server(ecocompute)

    def joules(**more):
        asked = {"gpu": "H100", "model": "Qwen3-8B", "precision": "Q8_0,FP16"} | more
        lines = server.get("/v1/estimate", **asked).json()["ranking"]
        return {line["precision"]: line["joules_per_token"] for line in lines}

    short, long = joules(), joules(ctx=32768)
    assert long["FP16"] - short["FP16"] == pytest.approx(long["Q8_0"] - short["Q8_0"], rel=0.2)
    assert long["FP16"] > 1.1 * short["FP16"]


def test_a_lower_power_limit_is_compared_only_with_a_format_that_exists(ecocompute):
    lone = run(ecocompute, "advise", gpu="3090", model="gpt-oss:20b", verbose=True).stdout
    assert "A power limit of" in lone and "next smaller format" not in lone
    several = run(ecocompute, "advise", gpu="3090", model="qwen3:32b", verbose=True).stdout
    assert "saves more than the next smaller format, " in several
    assert "A power limit of" in run(ecocompute, "advise", gpu="3090", model="qwen3:32b").stdout


@pytest.mark.parametrize(
    ("model", "engine", "stated"),
    [
        ("llama3.3:70b", "ollama", None),
        ("qwen3:14b-q4_0", "ollama", "Q4_0"),
        ("phi-4-Q5_K_S.gguf", "llama.cpp", "Q5_K_S"),
        ("Qwen/Qwen3-32B-AWQ", "vllm", "AWQ_INT4"),
    ],
)
def test_a_name_chooses_the_engine_and_adds_its_format(ecocompute, model, engine, stated):
    asked = {"gpu": "3090", "cards": 2, "model": model}
    ranking = advise(ecocompute, precision=None, **asked)
    assert {entry["engine"] for entry in ranking} == {engine}
    assert advise(ecocompute, precision=ranking[0]["precision"], **asked)["engine"] == engine
    if stated:
        assert stated in [entry["precision"] for entry in ranking]
        assert ranking[0]["precision"] == stated or stated in " ".join(ranking[0]["notes"])
        reply = Server(ecocompute).get("/v1/estimate", **asked).json()
        assert reply["input"]["precision"] == stated


@pytest.mark.parametrize(
    ("asked", "reason"),
    [
        ({"precision": "AWQ", "kv_cache": "q4_0"}, "no KV cache"),
        ({"precision": "Q4_0", "kv_cache": "fp8"}, "no KV cache"),
        ({"model": "phi-4", "precision": "Q4_K_M", "context_length": "32k"}, "model's limit"),
    ],
)
def test_the_gate_stays_locked_for_the_impossible(ecocompute, asked, reason):
    assert reason in run(ecocompute, "gate", **MEASURED | asked).expect(1).stdout


def test_the_type_of_the_cache_chooses_the_engine(ecocompute):
    for cache, engine in (("q8_0", "llama.cpp"), ("fp8", "vllm")):
        asked = {"gpu": "4090", "model": "Qwen3-14B", "kv_cache": cache}
        assert advise(ecocompute, precision=None, **asked)[0]["engine"] == engine
        assert Server(ecocompute).get("/v1/estimate", **asked).json()["input"]["engine"] == engine


def test_a_path_that_is_missing_is_an_error(ecocompute):
    refused = run(ecocompute, "gate", **MEASURED | {"model": "./nope/Qwen3-8B-Q4_K_M.gguf"})
    assert "no file or folder" in refused.expect(64).stderr


def test_the_ram_of_a_mac_is_its_memory(ecocompute):
    asked = {"model": "Qwen3-32B", "precision": "Q8_0", "ram_gb": 64}
    assert advise(ecocompute, gpu="M4 Pro", **asked)["memory_gb"] == 64
    assert advise(ecocompute, gpu="M4 Pro 24GB", **asked)["memory_gb"] == 24


def test_a_model_that_comes_in_mxfp4_is_checked_alone(ecocompute):
    asked = {"gpu": "H100", "model": "gpt-oss-120b", "demand": 50}
    command = run(ecocompute, "optimize", "--json", **asked).json["measure_command"]
    assert command.count("vllm serve") == 1


def test_what_has_no_room_is_told_what_would_give_it(ecocompute):
    text = run(ecocompute, "advise", gpu="3090", model="gpt-oss-120b", ram_gb=32).stdout
    assert "GB of RAM to offload to" in text and "recommended: MXFP4_MOE" in text
    server = Server(ecocompute)
    assert "The pick is" in server.get("/v1/estimate", gpu="3090", model="70B").text
    verdict = server.get("/v1/estimate", q="14B at Q4 or 8B at Q8 on a 3060").json()["verdict"]
    assert "Q8_0" in verdict


def test_a_context_may_be_given_in_millions(ecocompute):
    assert advise(ecocompute, **MEASURED, context_length="1M")["context_length"] == 1024 * 1024


def test_fp4_is_ranked_where_a_card_computes_in_it_or_a_model_comes_in_it(ecocompute):
    def ranked(gpu, model):
        entries = advise(ecocompute, gpu=gpu, model=model, engine="vllm", precision=None)
        return {entry["precision"] for entry in entries}

    assert not {"MXFP4", "NVFP4"} & ranked("3090", "Qwen3-30B-A3B")
    assert {"MXFP4", "NVFP4"} <= ranked("B200", "Qwen3-30B-A3B")
    assert "MXFP4" in ranked("3090", "gpt-oss-20b")
