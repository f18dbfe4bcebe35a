"""/v1/estimate and /v1/architectures."""

import pytest

from support.serving import Server

SEVEN_ON_ADA = {"params_b": 7, "arch": "ada"}


def estimate(server, status=200, **query):
    return server.get("/v1/estimate", **query).json(status)


@pytest.mark.parametrize(
    ("gpu", "size", "precision", "basis"),
    [
        ("T4", 7, "NF4", "measured"),
        ("T4", 5, "NF4", "interpolated"),
        ("L4", 3, "INT8", "estimated"),
    ],
)
def test_the_route_gives_the_answer_of_advise(server, ecocompute, gpu, size, precision, basis):
    answer = estimate(server, gpu=gpu, params_b=size, precision=precision)
    flags = ["--gpu", gpu, "--params-b", size, "--precision", precision, "--json"]
    advice = ecocompute("advise", *flags).expect(0).json
    assert answer["basis"] == basis == advice["basis"].replace("predicted", "estimated")
    assert answer["delta_pct"] == pytest.approx(advice["delta_percent"], abs=0.06)
    assert answer["ci"] == pytest.approx(advice["confidence_interval"], abs=0.11)
    assert answer["recommendation"] == advice["recommendation"].replace("uncertain", "depends")
    assert answer["crossover_b"] == advice["crossover_threshold_b"]
    assert answer["eco_gate"] == advice["eco_gate"]
    assert [a["dE"] for a in answer["anchors"]] == [r["delta_percent"] for r in advice["evidence"]]


def test_defaults_and_nominal_weights(server):
    answer = estimate(server, N=7, arch="ADA", batch=0, ctx="", gpu="")
    wanted = SEVEN_ON_ADA | {"precision": "NF4", "batch": 1, "ctx": 2048}
    assert wanted.items() <= answer["input"].items()
    assert (answer["weight_gb"], answer["weight_gb_fp16"]) == (3.5, 14)
    assert (answer["arch_used"], answer["modelled"]) == ("ada", False)
    assert answer == server.post("/v1/estimate/", SEVEN_ON_ADA).json()


@pytest.mark.parametrize("arch", ["turing", "ampere", "ada", "hopper", "blackwell"])
def test_the_recommendation_follows_from_the_interval_as_shown(server, arch):
    for size in (0.5, 1.1, 3, 6.99, 7, 14, 70):
        for precision in ("nf4", "int8"):
            answer = estimate(server, params_b=size, arch=arch, precision=precision)
            low, high = answer["ci"]
            assert low <= answer["delta_pct"] <= high
            wanted = "quantize" if high < 0 else "do_not_quantize" if low > 0 else "depends"
            assert answer["recommendation"] == wanted


def test_a_stack_narrows_the_interval(server):
    asked = {"gpu": "RTX 5090", "params_b": 3}
    anyone = estimate(server, **asked)
    stack = anyone["anchors"][0]["stack_id"]
    named = estimate(server, stack=stack, **asked)
    assert named["stack_id"] == stack
    assert named["ci"][1] - named["ci"][0] < anyone["ci"][1] - anyone["ci"][0]
    assert not any("--" in note for note in anyone["notes"])


def test_an_engine_brings_its_own_precision(server):
    answer = estimate(server, gpu="4090", params_b=8, engine="llama.cpp")
    assert (answer["input"]["precision"], answer["basis"]) == ("Q4_0", "measured")


def test_a_long_context_shrinks_the_change_and_is_called_modelled(server):
    short = estimate(server, gpu="T4", params_b=7)
    long = estimate(server, gpu="T4", params_b=7, ctx=131072)
    assert short["delta_pct"] < long["delta_pct"] < 0
    assert (long["basis"], long["modelled"], long["n"]) == ("estimated", True, None)
    assert long["joules_per_token"] > short["joules_per_token"]


def test_a_unit_is_read_and_never_cut_off(server):
    assert estimate(server, params_b="500M", arch="ada")["input"]["params_b"] == 0.5


@pytest.mark.parametrize(
    ("query", "named"),
    [
        ({"params_b": ""}, "params_b"),
        ({"params_b": "1,5"}, "params_b"),
        ({"params_b": "7x"}, "params_b"),
        ({"params_b": "nan"}, "params_b"),
        ({"params_b": 0}, "params_b"),
        ({"params_b": [3, 7]}, "params_b"),
        ({"N": "junk"}, "`N`"),
        ({"arch": ""}, "arch"),
        ({"arch": "amper"}, "ampere"),
        ({"gpu": "T4"}, "turing"),
        ({"precision": "FP32"}, "FP32"),
        ({"precision": "NF5"}, "NF4"),
        ({"precision": "FP8_WO", "batch": 8}, "batch 1"),
        ({"precision": "NVFP4", "engine": "tensorrt-llm"}, "cannot run"),
        ({"batch": "many"}, "batch"),
        ({"ctx": -1}, "ctx"),
        ({"stack": "x" * 1001}, "stack"),
    ],
)
def test_a_bad_question_is_refused_with_its_cause(server, query, named):
    refusal = estimate(server, 400, **SEVEN_ON_ADA | query)
    assert named in refusal["error"]
    assert "--" not in refusal["error"]
    assert "hopper" in refusal["supported"]


def test_a_refusal_spells_settings_as_parameters_but_leaves_the_askers_text(server):
    refusal = estimate(server, 400, params_b=7, gpu="--params-b")["error"]
    assert "'--params-b'" in refusal and "or `arch`" in refusal
    assert "`power_limit_w` takes" in estimate(server, 400, N=7, gpu="T4", power_limit_w=9)["error"]


def test_a_days_totals_are_those_of_advise(server, ecocompute):
    asked = {"gpu": "T4", "params_b": 7, "precision": "NF4", "tokens_per_day": 5e7, "price": 0.25}
    flags = [f"--{key.replace('_', '-')}={value}" for key, value in asked.items()]
    per_day = estimate(server, **asked)["per_day"]
    assert per_day["money"] and per_day == ecocompute("advise", *flags, "--json").json["per_day"]


def test_a_refusal_repeats_the_size_as_n(server):
    assert estimate(server, 400, params_b=7, arch="nope")["input"]["N"] == 7


def test_a_misspelt_parameter_is_pointed_out(server):
    assert "Did you mean batch?" in estimate(server, bacth=8, **SEVEN_ON_ADA)["notes"][-1]


def test_a_model_is_never_read_from_the_servers_disk(ecocompute):
    (ecocompute.folder / "secret").mkdir()
    (ecocompute.folder / "secret" / "config.json").write_text("{")
    server = Server(ecocompute)
    present, absent = (estimate(server, 400, arch="ada", model=m) for m in ("secret", "absent"))
    assert present["error"].replace("secret", "absent") == absent["error"]


@pytest.mark.parametrize(
    ("words", "wanted"),
    [
        ("Should I quantize a 7B model on an RTX 4090?", {"params_b": 7, "gpu": "RTX 4090"}),
        ("1.5 billion, Turing, 8-bit", {"params_b": 1.5, "arch": "turing", "precision": "INT8"}),
        ("13 params h100 q4 bs 4", {"params_b": 13, "arch": "hopper", "batch": 4}),
        ("7 b on a800 int8 batch size 8 ctx 4k", {"params_b": 7, "batch": 8, "ctx": 4096}),
        ("3b b200 b=16 seqlen:512", {"gpu": "B200", "batch": 16, "ctx": 512}),
        ("fp8 vs fp16 for 3B on 5090.", {"precision": "FP8", "arch": "blackwell"}),
        ("500M on a 4070 Ti with 8k context", {"params_b": 0.5, "gpu": "RTX 4070 Ti", "ctx": 8192}),
        ("a 7B-parameter model, 4 bit, RTX4050", {"params_b": 7, "arch": "ada", "model": None}),
        ("meta-llama/Llama-3.1-8B q4_k_m 4090", {"params_b": 8, "precision": "Q4_K_M"}),
        ("4-bit 8b with llama.cpp on a 4090D", {"precision": "Q4_0", "gpu": "RTX 4090D"}),
        ("7B 8-bit gguf on 4090", {"precision": "Q8_0"}),
        ("7B q8 on 4090", {"precision": "Q8_0"}),
        ("is mistral 7b nf4 good on a 5090", {"model": "mistral-7b"}),
        ("8B on 3090 with ollama", {"precision": "Q4_K_M", "engine": "ollama"}),
        ("70B 4-bit awq on 2x3090", {"precision": "AWQ_INT4", "cards": 2, "gpu": "RTX 3090"}),
        ("8x7B in vllm on two H100s at 4 req/s", {"precision": "FP8", "cards": 2, "rate": 4}),
        ("q4_k_m vs q8_0, 14b on a 4090", {"precision": "Q4_K_M", "baseline": "Q8_0"}),
        ("8b fp8 trt-llm h100, 32 users, prompt 1024", {"batch": 32, "prompt_tokens": 1024}),
        ("llama 3.1 8b on a 4090", {"model": "llama-3.1-8b", "params_b": 8}),
    ],
)
def test_free_text(server, words, wanted):
    asked = estimate(server, q=words, params_b=99, batch=2)["input"]
    assert {key: asked[key] for key in wanted} == wanted
    assert asked["batch"] != 2


@pytest.mark.parametrize(
    "words", ["7b on a toaster", "a model on a T4", "9-bit 7b on a T4", "7b on a gtx 580", "."]
)
def test_free_text_is_not_guessed_at(server, words):
    estimate(server, 400, q=words, **SEVEN_ON_ADA)


def test_a_width_in_words_keeps_the_estimators_meaning_and_ranks_the_others(server):
    answer = estimate(server, q="Llama-3.1-8B in 4-bit on a 4090, batch 4")
    assert answer["input"]["precision"] == "NF4"
    (pick,) = (line for line in answer["ranking"] if line["pick"])
    assert pick["precision"] != "NF4" and pick["precision"] in answer["notes"][-1]


def test_architectures_say_what_was_measured(server, ecocompute):
    listed = server.get("/v1/architectures").json()
    (curve,) = ecocompute("crossover", "--gpu", "T4", "--precision", "NF4", "--json").json
    turing = listed["turing"]["precisions"]["NF4"]
    assert turing["measured_range_b"] == [1.1, 7]
    assert turing["crossover_b"] == curve["crossover_threshold_b"]
    assert listed["ada"]["precisions"]["INT8"]["crossover_b"] is None
    assert listed["hopper"]["precisions"] == {}
    assert listed["hopper"]["borrows_from"] == estimate(server, N=7, arch="hopper")["arch_used"]
    for arch in listed:
        estimate(server, params_b=7, arch=arch)


def test_the_users_own_results_are_served(ecocompute, gpu, measure):
    gpu.set(name="NVIDIA L4")
    delta = measure().result("NF4")["delta_percent"]
    answer = estimate(Server(ecocompute), gpu="L4", params_b=1.1)
    assert answer["basis"] == "measured"
    assert answer["delta_pct"] == pytest.approx(delta, abs=0.06)


@pytest.mark.parametrize("words", ["Qwen3 30B A3B on 4090", "a 30b moe on 4090"])
def test_free_text_does_not_take_a_mixture_for_a_dense_model(server, words):
    reply = server.get("/v1/estimate", q=words)
    assert "dense models" in reply.text


def test_a_long_prompt_is_predicted_and_shrinks_the_saving(server):
    question = {"gpu": "4090", "params_b": 8, "precision": "Q4_0"}
    short, long = estimate(server, **question), estimate(server, prompt_tokens=16000, **question)
    assert (short["basis"], long["basis"]) == ("measured", "estimated")
    assert long["delta_pct"] > short["delta_pct"] + 15


def test_all_precisions_are_ranked_as_advise_ranks_them(server, ecocompute):
    answer = estimate(server, gpu="H100", params_b=8, engine="vllm", precision="all", rate=2)
    flags = ["--gpu=H100", "--params-b=8", "--engine=vllm", "--rate=2", "--json"]
    keys = ("precision", "joules_per_token", "tokens_per_s_interval", "typical_quality_loss")
    assert [[line[key] for key in keys] for line in answer["ranking"]] == [
        [line[key] for key in keys] for line in ecocompute("advise", *flags).json
    ]
    assert answer["modelled"] and answer["measurements"][0]["credit"]
