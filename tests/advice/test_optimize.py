"""`ecocompute optimize` on the bundled evidence."""

from itertools import pairwise

import pytest

from support.measuring import as_flags

FIGURES = {
    "min_energy": lambda c: c["energy_j_per_1k_tokens"],
    "min_latency": lambda c: c["latency_ms_per_token"],
    "max_throughput": lambda c: -c["throughput_tok_s"],
    "min_vram": lambda c: c["vram_gb"],
}


@pytest.fixture
def optimize(ecocompute):
    def run(expect=0, **flags):
        flags = {"gpu": "4090", "params_b": 7, "json": True} | flags
        return ecocompute("optimize", *as_flags(flags)).expect(expect)

    return run


def test_each_objective_picks_the_best_of_the_candidates_asked_one_by_one(optimize):
    alone = [
        optimize(precision=precision, batch_size=batch).json["recommended"]
        for precision in ("FP16", "INT8")
        for batch in (1, 8)
    ]
    for objective, cost in FIGURES.items():
        answer = optimize(precision="FP16,INT8", batch_size="1,8", objective=objective).json
        ranked = [answer["recommended"], *answer["alternatives"]]
        assert [cost(c) for c in ranked] == sorted(cost(c) for c in ranked)
        assert cost(ranked[0]) == min(map(cost, alone))


def test_a_batch_never_makes_a_step_quicker(optimize):
    single, batched = (optimize(precision="FP16", batch_size=n).json["recommended"] for n in (1, 8))
    assert batched["latency_ms_per_token"] >= single["latency_ms_per_token"]


def test_everything_offered_keeps_the_limits(optimize):
    answer = optimize(max_latency_ms=70, min_throughput=50, max_vram_gb=17).json
    front = answer["pareto_energy_latency"]
    assert 0 < answer["feasible_count"] < answer["input"]["grid"]["candidates"]
    for candidate in [answer["recommended"], *answer["alternatives"], *front]:
        assert candidate["latency_ms_per_token"] <= 70
        assert candidate["throughput_tok_s"] >= 50
        assert candidate["vram_gb"] <= 17
    for cheaper, faster in pairwise(front):
        assert cheaper["energy_j_per_1k_tokens"] < faster["energy_j_per_1k_tokens"]
        assert cheaper["latency_ms_per_token"] > faster["latency_ms_per_token"]


def test_a_shown_figure_can_be_given_back_as_a_limit(optimize):
    best = optimize().json["recommended"]
    limits = {
        "max_latency_ms": best["latency_ms_per_token"],
        "min_throughput": best["throughput_tok_s"],
        "max_vram_gb": best["vram_gb"],
    }
    assert optimize(**limits).json["recommended"] == best


def test_the_cards_memory_is_the_default_limit(optimize):
    answer = optimize(1, gpu="T4", params_b=70, engine="transformers").json
    assert (answer["recommended"], answer["feasible_count"]) == (None, 0)
    nearest = answer["closest_infeasible"]
    # Up to this batch the default context sizes the cache, and the largest takes the least energy.
    assert (nearest["precision"], nearest["batch"]) == ("NF4", 8)
    assert "above the 16 GB" in " ".join(
        optimize(gpu="T4", params_b=70, max_vram_gb=80).json["notes"]
    )


def test_a_mac_offers_less_memory_than_it_is_sold_with(optimize):
    asked = {"gpu": "M4 Max 48GB", "params_b": 21, "precision": "FP16", "batch_size": 1}
    assert optimize(1, **asked).json["closest_infeasible"]["vram_gb"] < 48


def test_the_card_of_this_machine_is_the_default(optimize, gpu):
    gpu.set(name="NVIDIA L4", memory_bytes=20 << 30)
    asked = optimize(gpu=None).json["input"]
    assert (asked["gpu"], asked["constraints"]["max_vram_gb"]) == ("L4", 20)


def test_memory_of_a_known_model(optimize):
    # 8.03 billion weights of 2 bytes, and 131,072 bytes of cache for each token.
    flags = {"model": "Llama-3.1-8B", "params_b": None, "precision": "FP16", "batch_size": 4}
    best = optimize(context_length=8192, **flags).json["recommended"]
    assert best["vram_gb"] == pytest.approx(16.06 + 4 * 8192 * 131072 / 1e9 + 1, abs=0.01)


def test_a_measured_candidate_has_the_published_figure_in_both_units(optimize):
    best = optimize(gpu="T4", precision="NF4", batch_size=1).json["recommended"]
    assert best["basis"]["energy"] == "measured"
    assert best["delta_pct_vs_fp16"] == pytest.approx(-13.75, abs=0.06)
    assert best["energy_mj_per_token"] == pytest.approx(21722.65 * (1 - 0.1375), rel=1e-3)
    assert best["energy_j_per_1k_tokens"] == best["energy_mj_per_token"]


@pytest.mark.parametrize("beyond", [{"batch_size": 32}, {"batch_size": 1, "context_length": 8192}])
def test_what_was_not_measured_says_so(optimize, beyond):
    best = optimize(gpu="T4", precision="NF4", **beyond).json["recommended"]
    assert best["basis"]["energy"] == best["basis"]["delta"] == "estimated"
    assert best["basis"]["latency"] == "modelled (roofline)"


def test_the_figures_of_one_answer_agree(optimize):
    answer = optimize(batch_size=4).json
    ranked = {c["precision"]: c for c in [answer["recommended"], *answer["alternatives"]]}
    assert ranked["FP16"]["recommendation"] == "baseline"
    for candidate in ranked.values():
        ratio = candidate["energy_mj_per_token"] / ranked["FP16"]["energy_mj_per_token"]
        assert ratio == pytest.approx(candidate["energy_rel_fp16"], rel=3e-3)
        step_s = candidate["latency_ms_per_token"] / 1000
        assert candidate["throughput_tok_s"] * step_s == pytest.approx(4, rel=2e-3)


def test_another_engine_brings_its_precisions_but_none_that_ruins_a_model(optimize):
    tried = set(optimize(engine="llama.cpp").json["input"]["grid"]["precisions"])
    assert {"FP16", "Q4_0", "Q8_0"} < tried and not {"Q2_K", "IQ1_M"} & tried


def test_each_precision_that_is_left_out_has_its_own_reason(optimize):
    served = optimize(gpu="A100", engine="tensorrt-llm", precision="FP16,FP8,NVFP4").json["notes"]
    torchao = {"engine": "transformers", "precision": "FP8"}
    notes = {note.split()[0]: note for note in (served + optimize(**torchao).json["notes"])[::-1]}
    assert "Blackwell" in notes["NVFP4"] and "Ada" in notes["FP8"]
    assert "at some batches" in notes["FP8_WO"] and "only at batch 1" in notes["FP8_WO"]


def test_the_text_gives_the_verdict_and_says_that_it_is_predicted(optimize):
    lines = optimize(json=False).stdout.splitlines()
    best = optimize().json["recommended"]
    choice = f"Use {best['precision']} at batch {best['batch']}, which typically raises perplexity"
    (at,) = (at for at, line in enumerate(lines) if line.startswith(choice))
    assert lines[at + 2].startswith("This is predicted: ")


def test_the_engine_is_the_likeliest_unless_only_an_architecture_is_named(optimize):
    assert optimize().json["input"]["engine"] == "vllm"
    assert optimize(batch_size=1).json["input"]["engine"] == "llama.cpp"
    assert optimize(gpu=None, arch="ada").json["input"]["engine"] == "transformers"


@pytest.mark.parametrize(
    ("flags", "code", "cause"),
    [
        ({"precision": "NF4,Q4_0"}, 64, "different engines"),
        ({"precision": "FP16,NF5"}, 64, "NF4"),
        ({"objective": "min_enrgy"}, 64, "min_energy"),
        ({"max_latency_ms": 0}, 64, "--max-latency-ms"),
        ({"batch_size": ",".join(map(str, range(1, 18)))}, 64, "at most 16"),
        ({"gpu": "MI300X", "precision": "NF4"}, 1, "no evidence"),
    ],
)
def test_refusals(optimize, flags, code, cause):
    assert cause in optimize(code, **flags).stderr


def test_a_server_is_not_given_a_batch_that_its_cache_cannot_hold(optimize, ecocompute):
    asked = {"gpu": "4090", "model": "Qwen3-32B", "engine": "vllm", "prompt_tokens": 2000}
    asked |= {"precision": "AWQ", "json": True}
    answer = optimize(params_b=None, **asked).json
    best = answer["recommended"]
    assert any("cannot hold all of the batch" in note for note in answer["notes"])
    advice = ecocompute("advise", *as_flags(asked), "--batch-size", best["batch"]).expect(0).json
    assert not any("the rest wait" in note for note in advice["notes"])
    assert best["throughput_tok_s"] == pytest.approx(advice["tokens_per_s"], rel=0.05)
