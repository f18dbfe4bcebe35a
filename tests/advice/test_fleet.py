"""`optimize --demand` without a session, and the answers that point at it."""

import math
import shlex
from statistics import fmean

import pytest

from support.evidence import advise
from support.measuring import as_flags
from support.serving import Server

ASKED = {"demand": 20, "gpu": "H100", "model": "Qwen3-32B", "prompt_tokens": 1000}
LIMITS = {"max_ttft_ms": 1000, "max_tpot_ms": 50}


@pytest.fixture
def optimize(ecocompute):
    def run(expect=0, **flags):
        return ecocompute("optimize", *as_flags(ASKED | {"json": True} | flags)).expect(expect)

    return run


def test_a_fleet_keeps_the_limits_and_has_a_years_figures(optimize):
    prices = {"price": 0.12, "carbon": 300, "pue": 1.4, "host_watts": 200, "card_hour_price": 2.5}
    best = optimize(**LIMITS, **prices).json["recommended"]
    cards = best["cards"] * best["replicas"]
    assert best["gpu_model"] == "H100 SXM" and 2 <= cards <= 16
    assert best["ttft_ms"] <= 1000 and best["tpot_ms"] <= 50
    assert best["replicas_if_slow"] > best["replicas"]
    kwh = best["replicas"] * best["watts_per_replica"] * 1.4 * 8.76
    assert best["per_year"] == pytest.approx(
        {"kwh": kwh, "money": 0.12 * kwh, "kg_co2": 0.3 * kwh, "card_cost": cards * 2.5 * 8760}
    )
    assert best["kwh_interval"][0] < kwh < best["kwh_interval"][1]


def test_the_text_begins_with_the_fleet_and_has_a_command_that_measure_takes(optimize, ecocompute):
    answer = optimize(percentile=99, **LIMITS).json
    text = optimize(json=False, percentile=99, **LIMITS).stdout
    assert answer["verdict"].startswith(text.splitlines()[0])
    assert "  " + answer["measure_command"] in text.splitlines()
    words = shlex.split(answer["measure_command"])[1:]
    given = dict(zip(words[1::2], words[2::2], strict=True))
    share = answer["recommended"]["rate_per_replica"]
    assert float(given["--rate"]) == pytest.approx(share, rel=0.01)
    limits = [given[flag] for flag in ("--max-ttft-ms", "--max-tpot-ms", "--percentile")]
    assert limits == ["1000", "50", "99"]
    (measure,) = (c for c in ecocompute("commands", "--json").json if c["name"] == "measure")
    assert set(given) <= {"--" + flag["name"] for flag in measure["flags"]}


def test_a_price_for_the_cards_decides_unless_energy_is_asked_for(optimize):
    asked = {"gpu": "H100,A100", "card_hour_price": "20,1"}
    cheapest = optimize(**asked).json
    assert (cheapest["objective"], cheapest["recommended"]["gpu_model"][:4]) == ("min_cost", "A100")
    leanest = optimize(objective="min_energy", **asked).json["recommended"]
    assert leanest["arm"] == optimize(gpu="H100,A100").json["recommended"]["arm"]
    assert leanest["per_year"]["kwh"] < cheapest["recommended"]["per_year"]["kwh"]


def test_limits_that_nothing_meets_give_the_nearest_and_the_reason(optimize):
    answer = optimize(1, max_tpot_ms=1).json
    nearest = answer["closest_infeasible"]
    assert (answer["recommended"], answer["measure_command"]) == (None, None)
    assert nearest["tpot_ms"] == min(arm["tpot_ms"] for arm in answer["arms"])
    assert "even a single request" in nearest["ruled_out"]
    assert "does not fit" in optimize(1, gpu="T4", cards=1, model="70B", json=False).stdout
    assert "do not divide by 3" in optimize(1, cards=3).json["verdict"]


def test_quality_rules_formats_out(optimize):
    assert optimize(max_perplexity_increase=0).json["recommended"]["precision"] == "FP16"
    assert optimize(max_kl_divergence=0).json["recommended"]["precision"] == "FP16"
    assert "ruins" in optimize(1, precision="IQ1_M").json["verdict"]


def test_what_is_guessed_or_offloaded_is_said(optimize):
    guessed = optimize(model="Unheard-Of-20B").json
    assert guessed["shape"] == "guessed" and "is a guess" in " ".join(guessed["notes"])
    large = {"gpu": "3090", "model": "Llama-3.3-70B", "precision": "Q4_K_M", "demand": 0.01}
    assert optimize(**large).json["recommended"]["fits"]
    offloaded = optimize(cards=1, **large).json
    assert offloaded["recommended"]["offloaded_gb"] > 10 and "offloaded" in offloaded["verdict"]
    optimize(1, cards=1, offload="none", **large)


def test_without_a_known_power_the_fewest_cards_and_then_quality_decide(optimize):
    device = {"gpu": None, "memory_gb": 48, "bandwidth_gb_s": 900}
    best = optimize(model="8B", demand=0.01, **device).json["recommended"]
    assert (best["precision"], best["replicas"], best["per_year"]["kwh"]) == ("FP16", 1, None)


def test_each_running_request_has_room_for_the_context(optimize, ecocompute):
    asked = {"precision": "FP8", "cards": 1, "context_length": "32k"}
    best = optimize(**asked).json["recommended"]
    asked |= {"gpu": "H100", "model": "Qwen3-32B", "params_b": None, "engine": "vllm"}
    most = best["max_concurrency"]
    assert [advise(ecocompute, batch_size=n, **asked)["fits"] for n in (most, most + 1)] == [
        True,
        False,
    ]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ({"rate": 3}, "--rate does not go with --demand"),
        ({"max_latency_ms": 30}, "--max-tpot-ms"),
        ({"objective": "min_vram"}, "min_energy or min_cost"),
        ({"objective": "min_cost"}, "needs a price"),
        ({"card_hour_price": "1,2"}, "has 2 prices"),
        ({"batch_size": 5000}, "at most 1024"),
        ({"gpu": "H100,Nope"}, "unknown card"),
        ({"demand": None, "max_ttft_ms": 500}, "--max-ttft-ms needs --demand"),
        ({"demand": None, "gpu": "H100,A100"}, "several cards"),
    ],
)
def test_what_does_not_go_together_is_refused(optimize, flags, cause):
    assert cause in optimize(64, **flags).stderr


def test_the_route_gives_the_commands_answer(optimize, ecocompute):
    asked = ASKED | LIMITS | {"gpu": "H100,A100", "card_hour_price": 2}
    printed = optimize(**asked).json
    server = Server(ecocompute)
    for answer in (
        server.get("/v1/optimize", **asked).json(),
        server.post("/v1/optimize", asked | {"gpu": ["H100", "A100"]}).json(),
    ):
        assert (answer["arms"], answer["verdict"]) == (printed["arms"], printed["verdict"])
    assert server.get("/v1/optimize", **asked | {"max_tpot_ms": 1}).json()["recommended"] is None


@pytest.mark.parametrize("cards", [1, 16])
def test_a_rate_beyond_one_replica_points_at_the_fleet_that_serves_it(ecocompute, cards):
    asked = {"gpu": "H100", "model": "Qwen3-32B", "engine": "vllm", "rate": 20, "cards": cards}
    asked |= {"prompt_tokens": 4000, "tokens": 500}
    ranking = ecocompute("advise", *as_flags(asked)).expect(0).stdout
    assert "would keep up" in ranking and "\n  ecocompute optimize --demand 20" in ranking
    assert "would keep up" in ecocompute("optimize", *as_flags(asked)).expect(1).stderr

    fleet = advise(ecocompute, precision="FP8", params_b=None, **asked)["fleet"]
    command = [*shlex.split(fleet["command"])[1:], "--precision=FP8", "--json"]
    best = ecocompute(*command).expect(0).json["recommended"]
    assert (best["replicas"], best["cards"]) == (fleet["replicas"], fleet["cards"])


def test_a_rate_gives_the_day_and_a_day_that_contradicts_it_is_refused(ecocompute):
    asked = {"gpu": "H100", "model": "Qwen3-32B", "precision": "FP8", "cards": 8, "rate": 20}
    answer = advise(ecocompute, params_b=None, price=0.12, **asked)
    day = answer["per_day"]
    assert day["tokens"] == 20 * 256 * 86400
    assert day["kwh"]["quantized"] == pytest.approx(0.024 * answer["watts"], rel=1e-3)
    assert (
        day
        == advise(ecocompute, params_b=None, price=0.12, tokens_per_day=4.4e8, **asked)["per_day"]
    )
    refused = ecocompute("advise", *as_flags(asked), "--tokens-per-day=1e6").expect(64)
    assert "contradicts --rate" in refused.stderr


# vLLM on an RTX 4090 under Poisson arrivals, from the tables e1_sweep and e3_frontier of
# github.com/Lexieli666/wattbench. The columns are the size of Qwen2.5, the precision, the prompt,
# the output, the rate, and the 95th percentiles of the first token's and the whole request's ms.
PUBLISHED = [
    ("7B", "BF16", 512, 128, 1, 124.2, 2389),
    ("7B", "BF16", 512, 128, 2, 127.1, 2580),
    ("7B", "BF16", 512, 128, 4, 158.3, 3103),
    ("7B", "BF16", 512, 128, 8, 247.2, 4636),
    ("7B", "BF16", 512, 128, 0.5, 291, 2337),
    ("7B", "BF16", 2048, 256, 0.5, 419.5, 5880),
    ("7B", "BF16", 2048, 256, 1, 429.5, 7010),
    ("7B", "BF16", 2048, 256, 2, 725, 13040),
    ("1.5B", "AWQ", 512, 128, 4, 42.93, None),
    ("3B", "AWQ", 512, 128, 4, 58.88, None),
    ("7B", "AWQ", 512, 128, 4, 111.3, None),
    ("14B", "AWQ", 512, 128, 4, 368.4, None),
]


def test_the_latency_is_near_what_was_published_at_those_rates(optimize):
    first_token, whole = [], []
    for size, precision, prompt, tokens, rate, ttft_ms, whole_ms in PUBLISHED:
        asked = {"gpu": "4090", "cards": 1, "model": f"Qwen2.5-{size}", "precision": precision}
        asked |= {"prompt_tokens": prompt, "tokens": tokens, "max_perplexity_increase": 100}
        best = optimize(demand=rate, **asked).json["recommended"]
        assert best["replicas"] == 1
        first_token.append(abs(math.log(best["ttft_ms"] / ttft_ms)))
        if whole_ms:
            modelled_ms = best["ttft_ms"] + (tokens - 1) * best["tpot_ms"]
            whole.append(abs(math.log(modelled_ms / whole_ms)))
    print(f"Mean absolute log errors: {fmean(first_token):.2f}, {fmean(whole):.2f}")
    assert fmean(first_token) < 0.45 and fmean(whole) < 0.25
