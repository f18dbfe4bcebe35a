"""Servers, GGUF types, several cards and arrivals: what physics answers."""

import json
import shlex
from itertools import product

import pytest
from pytest import approx

from support.evidence import LENIENT, SAVING, advise, gate, import_rows, write_csv
from support.measuring import as_flags

LLAMA = "meta-llama/Llama-3.1-8B-Instruct"
AWQ_ON_4090 = {"gpu": "4090", "model": "Qwen2.5-7B", "precision": "AWQ", "engine": "vllm"}
GGUF_ON_3090 = {"gpu": "RTX 3090", "model": LLAMA, "precision": "Q4_K_M", "engine": "llama.cpp"}


def span(answer, key):
    low, high = answer[f"{key}_interval"]
    assert low <= answer[key] <= high
    return high / low


@pytest.mark.parametrize(
    "flags",
    [
        AWQ_ON_4090,
        {"gpu": "H100", "model": "Llama-3.1-70B", "cards": 2, "precision": "FP8", "engine": "vllm"},
        {"gpu": "L40S", "model": LLAMA, "precision": "GPTQ", "engine": "sglang", "batch_size": 8},
        {"gpu": "B200", "model": "Qwen3-32B", "precision": "NVFP4", "engine": "trtllm"},
        {"gpu": "3090", "model": "8B", "precision": "UD-Q4_K_XL", "engine": "ollama"},
    ],
    ids=lambda flags: flags["precision"],
)
def test_narrow_weights_save_where_memory_sets_the_pace(ecocompute, flags):
    answer = gate(ecocompute, **flags)
    assert (answer["basis"], answer["eco_gate"]) == ("predicted", "allow_quant")
    assert answer["limited_by"] == "memory" and "memory bandwidth limits" in answer["reason"]
    assert span(answer, "joules_per_token") < 3 and span(answer, "tokens_per_s") < 3
    assert all(row["credit"] for row in answer["evidence"])


@pytest.mark.parametrize(
    ("rate", "words"),
    [(0.01, "mostly waits"), (0.2, "bandwidth limits"), (4, "busy in either format")],
)
def test_the_reason_follows_the_arrivals(ecocompute, rate, words):
    assert words in advise(ecocompute, rate=rate, **AWQ_ON_4090)["reason"]


def test_awq_on_a_4090_saves_what_was_measured_until_arithmetic_sets_the_pace(ecocompute):
    low, high = advise(ecocompute, **AWQ_ON_4090)["confidence_interval"]
    assert low < -59 < high < -30
    busy = advise(ecocompute, batch_size=64, prompt_tokens=1024, tokens=64, **AWQ_ON_4090)
    assert (busy["limited_by"], busy["recommendation"]) == ("compute", "uncertain")


@pytest.mark.parametrize(
    ("gpu", "watts", "gb_s"), [("L4", 72, 300), ("4090", 450, 1008), ("H100", 700, 3350)]
)
def test_no_prediction_breaks_the_power_limit_or_the_bandwidth(ecocompute, gpu, watts, gb_s):
    for size, (batch, cards) in product((1, 70), ((1, 1), (256, 2))):
        asked = {"params_b": size, "batch_size": batch, "cards": cards, "precision": None}
        for answer in advise(ecocompute, gpu=gpu, **asked):
            if answer["basis"] in ("predicted", "interpolated"):
                assert answer["watts"] <= cards * watts + 0.1
                steps = answer["tokens_per_s"] / batch
                assert steps * 0.7 * answer["weights_gb"] <= cards * gb_s


def test_a_lower_power_limit_slows_and_saves(ecocompute):
    free, capped = (advise(ecocompute, power_limit=w, **GGUF_ON_3090) for w in (None, 180))
    assert capped["watts"] <= 180 < free["watts"]
    assert capped["tokens_per_s"] < free["tokens_per_s"]
    mild = advise(ecocompute, power_limit=270, **GGUF_ON_3090)
    assert 0.85 < mild["tokens_per_s"] / free["tokens_per_s"] < 1
    assert mild["joules_per_token"] < 0.92 * free["joules_per_token"]


@pytest.mark.parametrize(
    ("gpu", "engine", "precision", "cause"),
    [
        ("H100", "tensorrt-llm", "NVFP4", "Blackwell"),
        ("A100", "tensorrt-llm", "FP8", "Ada"),
        ("V100", "vllm", "AWQ", "Turing"),
        ("MI300X", "tensorrt-llm", "FP8", "NVIDIA card"),
        ("4090", "ollama", "AWQ", "only GGUF"),
        ("3090", "transformers", "FP8_DYN", "Ada"),
    ],
)
def test_what_cannot_run_is_answered_so(ecocompute, gpu, engine, precision, cause):
    answer = gate(ecocompute, gpu=gpu, model="8B", engine=engine, precision=precision)
    assert cause in answer["cannot_run"] == answer["lock_reason"]
    assert (answer["joules_per_token"], answer["measure_command"]) == (None, None)


def test_a_format_without_its_arithmetic_runs_as_weights_alone(ecocompute):
    answer = advise(ecocompute, gpu="A100", model="8B", engine="vllm", precision="FP8")
    assert answer["cannot_run"] is None and "no FP8 arithmetic" in answer["notes"][0]


def test_amd_has_wider_intervals(ecocompute):
    amd, nvidia = (advise(ecocompute, **GGUF_ON_3090 | {"gpu": g}) for g in ("RX 7900 XTX", "3090"))
    assert span(amd, "joules_per_token") > 1.3 * span(nvidia, "joules_per_token")


def test_the_models_shape_counts(ecocompute, tmp_path):
    served = {"gpu": "H100", "engine": "vllm", "precision": "FP16", "prompt_tokens": 3744}
    full, grouped = (advise(ecocompute, model=m, **served) for m in ("Llama-2-7B", LLAMA))
    assert (full["cache_gb"], grouped["cache_gb"]) == approx((2.15, 0.54), abs=0.01)
    config = {"hidden_size": 4096, "num_hidden_layers": 32, "vocab_size": 32000}
    config |= {"num_attention_heads": 32, "num_key_value_heads": 2, "intermediate_size": 11008}
    (tmp_path / "config.json").write_text(json.dumps(config))
    assert advise(ecocompute, model=tmp_path, **served)["cache_gb"] == approx(0.13, abs=0.01)
    served["prompt_tokens"] = 32
    sparse, dense = (advise(ecocompute, model=m, **served) for m in ("Qwen3-30B-A3B", "Qwen3-32B"))
    assert sparse["joules_per_token"] < dense["joules_per_token"] / 3


def test_any_baseline_and_16_bits_alone(ecocompute):
    wide, middle = (advise(ecocompute, **GGUF_ON_3090 | {"precision": p}) for p in ("BF16", "Q8_0"))
    answer = advise(ecocompute, baseline="q8_0", **GGUF_ON_3090)
    assert (wide["delta_percent"], wide["eco_gate"]) == (None, "lock_fp16")
    assert wide["joules_per_token"] == middle["baseline_joules_per_token"]
    assert answer["baseline"] == "Q8_0"
    assert answer["baseline_joules_per_token"] == middle["joules_per_token"]
    refused = ecocompute("gate", *as_flags(GGUF_ON_3090 | {"precision": "FP16"})).expect(64)
    assert "not quantized" in refused.stderr


def test_a_rate_is_modelled_and_can_be_too_much(ecocompute):
    lengths = {"prompt_tokens": 512, "tokens": 128}
    idle, busy, flooded = (
        advise(ecocompute, rate=r, **lengths | AWQ_ON_4090) for r in (0.01, 8, 99)
    )
    assert (busy["rate"], busy["tokens_per_s"], busy["saturated"]) == (8, 1024, False)
    assert "modelled" in " ".join(busy["notes"])
    assert idle["joules_per_token"] > 20 * busy["joules_per_token"]
    assert flooded["saturated"] and flooded["tokens_per_s"] < 4000
    assert flooded["eco_gate"] == "lock_fp16"


def test_an_old_engine_is_slower(ecocompute):
    asked = {
        "gpu": "H100",
        "model": LLAMA,
        "engine": "vllm",
        "precision": "FP16",
        "batch_size": 128,
    }
    new, old = (advise(ecocompute, stack=s, **asked) for s in ("vllm=0.11", "vllm=0.5.4"))
    assert new["tokens_per_s"] > 2 * old["tokens_per_s"]


def test_the_ranking_puts_what_does_not_fit_or_ruins_the_model_last(ecocompute):
    asked = {"gpu": "3090", "model": "Qwen3-32B", "engine": "llama.cpp"}
    ranking = advise(ecocompute, precision=None, **asked)
    usable = [each for each in ranking if each["fits"] and not each["ruins_quality"]]
    assert ranking[: len(usable)] == usable and usable[-1]["precision"] == "Q3_K_M"
    assert sorted(usable[1:], key=lambda each: each["joules_per_token"]) == usable[1:]
    assert usable[0]["joules_per_token"] <= 1.1 * usable[1]["joules_per_token"]
    assert [each["precision"] for each in ranking[-5:-3]] == ["Q8_0", "FP16"]
    assert all(each["ruins_quality"] for each in ranking[-3:])
    by_name = {each["precision"]: each for each in ranking}
    assert "ruins" in " ".join(by_name["IQ1_M"]["notes"])
    loss = by_name["Q4_K_M"]["typical_quality_loss"]
    assert loss["metric"] == "perplexity_percent" and 0.2 < loss["low"] < loss["high"] < 5
    assert ranking[0]["pick"] and ranking[0]["precision"] in ("IQ4_XS", "Q4_0", "Q4_K_M")
    limited = gate(ecocompute, precision="Q4_K_M", max_perplexity_increase=50, **asked)
    assert limited["eco_gate"] == "lock_fp16"


@pytest.mark.parametrize(
    ("flags", "wanted"),
    [
        ({"gpu": "3060", "model": LLAMA}, [LLAMA, "--precision", "NF4", "--baseline", "INT8"]),
        ({"gpu": "4060", "model": "70B"}, ["Qwen/Qwen2.5-3B", "--precision", "NF4"]),
        ({"gpu": "MI300X", "model": LLAMA}, [LLAMA, "--precision", "Q4_0"]),
    ],
)
def test_the_next_step_runs_on_the_asked_card(ecocompute, flags, wanted):
    assert shlex.split(advise(ecocompute, **flags)["measure_command"])[3:] == wanted


def speeds(card, **by_precision):
    common = {"gpu": card, "model": LLAMA, "engine": "llama.cpp", "window": "decode", "tokens": 128}
    return [common | {"precision": p, "tokens_per_s": speed} for p, speed in by_precision.items()]


def test_own_speeds_pull_their_card_alone(ecocompute):
    def answers():
        others = [{}, {"precision": "Q6_K", "engine": "ollama"}, {"gpu": "3090 Ti"}]
        return [advise(ecocompute, **GGUF_ON_3090 | other) for other in others]

    before = answers()
    import_rows(ecocompute, *speeds("RTX 3090", Q4_K_M=40, FP16=17))
    same, other_format, other_card = answers()
    assert same["tokens_per_s"] == approx(40, rel=0.08) and span(same, "tokens_per_s") < 1.4
    assert same["basis"] == "predicted" and "Your own speeds" in " ".join(same["notes"])
    assert same["evidence"][0]["origin"] == "imported"
    assert same["joules_per_token"] > 1.5 * before[0]["joules_per_token"]
    assert other_format["tokens_per_s"] < before[1]["tokens_per_s"] / 2
    assert other_card == before[2]


def test_speeds_alone_open_no_gate(ecocompute):
    asked = GGUF_ON_3090 | {"precision": "Q4_0", "baseline": "Q4_K_M"}
    assert gate(ecocompute, **asked)["eco_gate"] == "lock_fp16"
    import_rows(ecocompute, *speeds("RTX 3090", Q4_0=150, Q4_K_M=60))
    answer = gate(ecocompute, **asked)
    assert answer["confidence_interval"][1] < 0 and "speeds alone" in answer["lock_reason"]


def test_an_unknown_device_gets_speeds_and_no_energy(ecocompute):
    import_rows(ecocompute, *speeds("Acme Z9 CPU", Q4_K_M=5))
    answer = advise(ecocompute, **GGUF_ON_3090 | {"gpu": "Acme Z9 CPU"})
    assert answer["tokens_per_s"] == approx(5, rel=0.25)
    assert (answer["joules_per_token"], answer["delta_percent"]) == (None, None)


@pytest.mark.parametrize(
    ("row", "asked"),
    [
        ({"num_gpus": 8}, {"cards": 8}),
        ({"rate": 4}, {"rate": 4}),
        ({"baseline": "INT8"}, {"baseline": "INT8"}),
    ],
    ids=str,
)
def test_a_comparison_answers_for_its_own_cards_rate_and_baseline(ecocompute, row, asked):
    import_rows(ecocompute, SAVING | row)
    answer = gate(ecocompute, gpu="L40S", model=SAVING["model"], **asked | LENIENT)
    assert (answer["basis"], answer["delta_percent"]) == ("measured", -30)
    assert answer["eco_gate"] == "allow_quant"


@pytest.mark.parametrize(
    ("small", "large"),
    [
        ({"power_limit_w": 350}, {"power_limit_w": 150}),
        ({}, {"options": "kv_cache=q4_0"}),
        ({"num_gpus": 2}, {"num_gpus": 8}),
    ],
    ids=str,
)
def test_no_line_is_drawn_between_unlike_rows(ecocompute, small, large):
    import_rows(
        ecocompute,
        SAVING | {"model": "acme/a-1b", "vs_fp16_pct": 20} | small,
        SAVING | {"model": "acme/a-7b"} | large,
    )
    curves = ecocompute("crossover", "--gpu", "L40S", "--json").json
    assert {curve["shape"] for curve in curves} == {"one_size"}
    assert advise(ecocompute, gpu="L40S", model="6B")["basis"] == "predicted"


def test_every_row_of_a_large_store_counts(ecocompute, tmp_path):
    def delta_with(change):
        rows = [
            SAVING | {"model": "m", "params_b": 1 + step / 100, "vs_fp16_pct": -10 - step / 100}
            for step in range(400)
        ]
        rows[201]["vs_fp16_pct"] += change
        ecocompute.env["ECOCOMPUTE_HOME"] += "-new"
        ecocompute("import", write_csv(tmp_path / "many.csv", rows)).expect(0)
        return advise(ecocompute, gpu="L40S", params_b=5.5)["confidence_interval"]

    assert delta_with(0) != delta_with(30)


def own_speed(gpu, model, precision, speed):
    return {"gpu": gpu, "model": model, "precision": precision, "tokens_per_s": speed} | {
        "engine": "llama.cpp"
    }


def test_a_model_that_was_offloaded_says_nothing_of_the_card(ecocompute):
    before = advise(ecocompute, **GGUF_ON_3090)
    import_rows(ecocompute, own_speed("RTX 3090", "Llama-3.3-70B", "Q4_K_M", 2.1))
    after = advise(ecocompute, **GGUF_ON_3090)
    assert after["tokens_per_s"] == before["tokens_per_s"]
    assert any("partly on the CPU" in note for note in after["notes"])


@pytest.mark.parametrize("speed", [1.1, 3.4])
def test_an_offloaded_speed_tells_of_the_host_for_other_offloaded_models(ecocompute, speed):
    def decoding(model, **more):
        return advise(ecocompute, **GGUF_ON_3090 | {"model": model} | more)["decode_tokens_per_s"]

    before = decoding("Llama-3.3-70B"), decoding("Qwen2.5-72B"), decoding("72B", ram_gb_s=200)
    import_rows(ecocompute, own_speed("RTX 3090", "Llama-3.3-70B", "Q4_K_M", speed))
    assert decoding("Llama-3.3-70B") == approx(speed, rel=0.15)
    assert decoding("Qwen2.5-72B") / before[1] == approx(speed / before[0], rel=0.3)
    # Another bandwidth is another host.
    assert decoding("72B", ram_gb_s=200) == before[2]


def test_a_row_that_states_its_layers_on_the_card_is_taken_as_offloaded(ecocompute):
    before = advise(ecocompute, **GGUF_ON_3090)["tokens_per_s"]
    row = own_speed("RTX 3090", LLAMA, "Q4_K_M", 9) | {"options": "gpu_layers=16"}
    import_rows(ecocompute, row)
    assert advise(ecocompute, **GGUF_ON_3090)["tokens_per_s"] == before


def test_a_long_prompt_has_its_wait_apart_from_the_decoding(ecocompute):
    short, long = (advise(ecocompute, prompt_tokens=n, **GGUF_ON_3090) for n in (32, 32000))
    assert 0.4 < long["decode_tokens_per_s"] / short["decode_tokens_per_s"] < 0.7
    assert long["ttft_ms"] == approx(1000 * 32000 / long["prompt_tokens_per_s"], rel=0.01)
    whole_s = long["ttft_ms"] / 1000 + 255 / long["decode_tokens_per_s"]
    assert long["tokens_per_s"] == approx(256 / whole_s, rel=0.01)


def test_ollama_is_a_little_slower_than_llama_cpp(ecocompute):
    plain, ollama = (
        advise(ecocompute, **GGUF_ON_3090 | {"engine": engine})["tokens_per_s"]
        for engine in ("llama.cpp", "ollama")
    )
    assert 1.03 < plain / ollama < 1.2


def test_more_cards_over_pcie_gain_little_at_a_large_batch(ecocompute):
    load = {"model": "Qwen3-32B", "engine": "vllm", "precision": "FP8", "batch_size": 128}

    def gain(gpu):
        one, four = (advise(ecocompute, gpu=gpu, cards=n, **load)["tokens_per_s"] for n in (1, 4))
        return four / one

    assert gain("L40S") < 1.4 < gain("H100")


def test_a_larger_card_of_that_name_is_not_taken_for_offloading(ecocompute):
    import_rows(ecocompute, own_speed("RTX 4060 Ti", LLAMA, "Q8_0", 31))
    answer = advise(ecocompute, **GGUF_ON_3090 | {"gpu": "RTX 4060 Ti"})
    assert any("own speeds on this card were used" in note for note in answer["notes"])


def test_a_speed_beyond_the_bandwidth_makes_no_card_frugal(ecocompute):
    import_rows(ecocompute, own_speed("RTX 3060", LLAMA, "Q4_K_M", 620))
    answer = advise(ecocompute, **GGUF_ON_3090 | {"gpu": "RTX 3060"})
    assert answer["tokens_per_s"] < 80 and answer["watts"] > 100
    assert any("bandwidth allows" in note for note in answer["notes"])


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        ({"gpu": "T4", "baseline": "BF16"}, "BF16 in vllm needs"),
        ({"gpu": "B200", "precision": "W8A8"}, "no INT8 kernels"),
        (GGUF_ON_3090 | {"precision": "IQ3_XXS"}, "ruins"),
        (GGUF_ON_3090 | {"gpu": "RX 6600", "model": "Llama-3.3-70B", "offload": "none"}, "not fit"),
        ({"gpu": "H100", "model": "Qwen3-30B-A3B", "precision": "FP8"}, "may cost"),
        (
            GGUF_ON_3090 | {"model": "gpt-oss-20b", "precision": "MXFP4", "baseline": "Q8_0"},
            "may cost",
        ),
    ],
)
def test_the_gate_stays_shut(ecocompute, flags, reason):
    assert reason in gate(ecocompute, **AWQ_ON_4090 | flags)["lock_reason"]


def test_a_rate_that_nothing_serves_is_said(ecocompute):
    flags = as_flags({"gpu": "H100", "model": LLAMA, "engine": "vllm", "rate": 500})
    assert "too much for one replica" in ecocompute("advise", *flags).expect(0).stdout
    assert "it serves about" in ecocompute("optimize", *flags).expect(1).stderr
    flags = as_flags({"gpu": "4090", "model": "3B", "engine": "transformers", "rate": 0.13})
    assert "No other format keeps up" in ecocompute("advise", *flags).expect(0).stdout


@pytest.mark.parametrize("rate", [5, 30])
def test_a_baseline_that_does_not_fit_serves_no_rate(ecocompute, rate):
    flags = as_flags({"gpu": "T4", "model": "Qwen/Qwen3-8B", "engine": "vllm", "rate": rate})
    printed = ecocompute("advise", *flags).expect(0).stdout
    assert "none  does not fit" in printed and "too much for one replica" in printed
    assert "FP16 serves" not in printed


def test_gpt_oss_against_its_own_type_has_nothing_to_rank(ecocompute):
    flags = {"gpu": "4090", "model": "gpt-oss:20b", "engine": "ollama", "baseline": "MXFP4_MOE"}
    assert "experts in MXFP4" in ecocompute("advise", *as_flags(flags)).expect(64).stderr


def test_gpt_oss_has_one_type_in_ollama(ecocompute):
    ranking = advise(ecocompute, gpu="4090", model="gpt-oss:20b", engine="ollama", precision=None)
    assert [each["precision"] for each in ranking] == ["MXFP4_MOE", "FP16"]


def test_the_next_step_uses_the_engine_that_was_asked_about(ecocompute):
    flags = GGUF_ON_3090 | {"model": "qwen3:32b", "engine": "ollama", "baseline": "Q5_K_M"}
    assert advise(ecocompute, **flags)["measure_command"] == (
        "ecocompute measure --model qwen3:32b --engine ollama"
        " --arm Q5_K_M=hf.co/OWNER/Qwen3-32B-GGUF:Q5_K_M --precision Q4_K_M --baseline Q5_K_M"
    )
    served = advise(ecocompute, gpu="H100", model=LLAMA, engine="vllm", precision="FP8", rate=8)
    assert f"FP8=vllm serve {LLAMA} --quantization fp8" in served["measure_command"]


def repeats(count, model, delta, low, high):
    stated = {"n": 5, "vs_fp16_pct": delta, "interval_low": low, "interval_high": high}
    return [
        SAVING | stated | {"model": model, "session": f"{model}{low}-{i}"} for i in range(count)
    ]


def test_the_order_of_a_large_store_decides_nothing(ecocompute):
    rows = repeats(1, "acme/a-3b", -30, -75, 96) + repeats(200, "acme/a-3b", -30, -31, -29)
    intervals = []
    for ordered in (rows, rows[::-1]):
        ecocompute.env["ECOCOMPUTE_HOME"] += "-new"
        import_rows(ecocompute, *ordered)
        intervals.append(advise(ecocompute, gpu="L40S", model="acme/a-4b")["confidence_interval"])
    assert intervals[0] == approx(intervals[1], abs=1)


def test_many_rows_of_one_model_do_not_drown_another(ecocompute):
    rows = repeats(10, "acme/b-3b", 30, 29, 31) + repeats(190, "acme/a-3b", -30, -31, -29)
    import_rows(ecocompute, *rows)
    assert advise(ecocompute, gpu="L40S", model="acme/b-3b")["recommendation"] == "do_not_quantize"


def test_optimize_names_what_it_cannot_tell_apart(ecocompute):
    def best(precisions):
        flags = AWQ_ON_4090 | {"precision": precisions, "batch_size": 1, "json": True}
        return ecocompute("optimize", *as_flags(flags)).expect(0).json

    tie, clear = best("AWQ,GPTQ,FP16"), best("AWQ,FP16")
    named = {each["precision"] for each in [tie["recommended"], *tie["tied_with"]]}
    assert named == {"AWQ_INT4", "GPTQ_INT4"} and "too close to call" in tie["verdict"]
    assert clear["tied_with"] == [] and clear["verdict"].startswith("Use AWQ_INT4")


def test_optimize_over_cards_under_a_rate_and_against_a_baseline(ecocompute):
    flags = ["--gpu=L40S", "--model=Llama-3.1-70B", "--engine=vllm", "--baseline=FP8", "--json"]
    ecocompute("optimize", *flags[:3], "--precision=FP8").expect(1)
    answer = ecocompute("optimize", *flags, "--cards=2", "--rate=0.5").expect(0).json
    assert answer["input"]["constraints"]["max_vram_gb"] == 96
    assert answer["recommended"]["throughput_tok_s"] == 128
    assert "FP16" not in answer["input"]["grid"]["precisions"]


def test_list_and_cite_know_the_other_authors(ecocompute, tmp_path):
    rows = ecocompute("list", "--all", "--json", "--gpu=4090", "--engine=vllm").expect(0).json
    assert len(rows) == 14
    assert {(row["credit"], row["licence"]) for row in rows} == {
        ("github.com/Lexieli666/wattbench", "MIT")
    }
    (tmp_path / "advice.json").write_text(json.dumps(advise(ecocompute, **AWQ_ON_4090)))
    for topic in ("advice.json", "vllm 4090", "wattbench"):
        (cited,) = ecocompute("cite", topic, "--json").expect(0).json
        assert cited["URL"] == "https://github.com/Lexieli666/wattbench"
    assert "@misc{ml_energy_leaderboard," in ecocompute("cite", "measurements").stdout


def test_a_baseline_that_cannot_load_runs_no_more_at_once_than_the_arm(ecocompute):
    load = {"prompt_tokens": 1000, "tokens": 2000, "batch_size": 128}
    answer = advise(ecocompute, **AWQ_ON_4090 | load | {"model": "Qwen2.5-14B", "precision": "FP8"})
    assert answer["baseline_fits"] is False and answer["delta_percent"] < -15


def test_a_very_low_power_limit_costs_energy_or_is_refused(ecocompute):
    mild, harsh = (advise(ecocompute, power_limit=w, **GGUF_ON_3090) for w in (250, 90))
    assert harsh["joules_per_token"] > mild["joules_per_token"]
    ecocompute("advise", *as_flags(GGUF_ON_3090), "--power-limit=5").expect(64)


@pytest.mark.parametrize(
    ("precision", "engine", "reason"),
    [("IQ1_M", "ollama", "ruins"), ("FP8_KV", "vllm", "no evidence")],
)
def test_a_ruinous_or_unknown_format_opens_no_gate(ecocompute, precision, engine, reason):
    answer = gate(ecocompute, gpu="4090", model=LLAMA, precision=precision, engine=engine)
    assert reason in answer["lock_reason"]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--precision Q4_K_BANANA", "unknown format"),
        ("--precision FP16 --baseline Q4_0", "Swap"),
        ("--engine tensorrt-llm --precision AWQ --baseline FP8", "the baseline cannot run"),
    ],
)
def test_a_question_that_cannot_be_meant_is_refused(ecocompute, flags, cause):
    refused = ecocompute("advise", "--gpu=A100", "--model=8B", *flags.split()).expect(64)
    assert cause in refused.stderr


def test_what_a_setup_needs_is_said(ecocompute):
    slots = {"prompt_tokens": 32000, "batch_size": 16, "rate": 0.2}
    assert advise(ecocompute, **GGUF_ON_3090 | slots)["fits"] is False
    assert "heads" in advise(ecocompute, cards=8, **AWQ_ON_4090)["cannot_run"]
    batched = advise(ecocompute, **GGUF_ON_3090 | {"engine": "ollama", "batch_size": 8})
    assert "OLLAMA_NUM_PARALLEL" in " ".join(batched["notes"])
    long = ecocompute("optimize", *as_flags(AWQ_ON_4090), "--prompt-tokens=8000", "--json").json
    assert long["recommended"]["context"] == 8256
    assert "OLMoE" in advise(ecocompute, gpu="7900XTX", model="Qwen3-235B-A22B")["measure_command"]
