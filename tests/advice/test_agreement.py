"""The commands and servers give one decision. agreement_test.cpp asks many more questions."""

import asyncio
import random

import pytest

from support.evidence import advise, gate, mine, write_csv
from support.measuring import as_flags
from support.paths import BINARY
from support.serving import Server


def questions():
    chance = random.Random(21)
    for engine in (None, "ollama", "vllm", None):
        asked = {
            "gpu": chance.choice(["3090", "4090", "H100"]),
            "model": chance.choice(["Qwen/Qwen2-7B", "Qwen3-32B"]),
            "engine": engine,
            "host_watts": chance.choice([None, 150]),
        }
        yield {key: value for key, value in asked.items() if value is not None}


def through_mcp(ecocompute, calls):
    mcp = pytest.importorskip("mcp")
    program = mcp.StdioServerParameters(command=str(BINARY), args=["mcp"], env=ecocompute.env)

    async def converse():
        async with mcp.Client(program, read_timeout_seconds=120) as client:
            return [await client.call_tool("should_i_quantize", call) for call in calls]

    return [result.structured_content for result in asyncio.run(converse())]


def test_the_pick_is_the_same_in_text_json_gate_rest_and_mcp(ecocompute):
    server = Server(ecocompute)
    calls = [asked | {"precision": "all"} for asked in questions()]
    for asked, by_mcp in zip(questions(), through_mcp(ecocompute, calls), strict=True):
        first = advise(ecocompute, precision=None, **asked)[0]
        named = {key: first[key] for key in ("precision", "engine")}
        assert not first["ruins_quality"]
        assert gate(ecocompute, **asked | named)["eco_gate"] == first["eco_gate"]

        by_rest = server.get("/v1/estimate", precision="all", **asked).json()
        assert by_rest == by_mcp
        assert named.items() <= by_rest["input"].items()
        assert by_rest["eco_gate"] == first["eco_gate"]

        lines = ecocompute("advise", *as_flags(asked)).expect(0).stdout.splitlines()
        assert lines[4].split()[0] == first["precision"]
        assert by_rest["verdict"] in lines


@pytest.mark.parametrize(("limit", "best"), [(None, "FP16"), (50, "Q2_K")])
def test_measure_gate_and_list_agree_on_a_ruinous_format(
    ecocompute, gpu, worker, measure, limit, best
):
    worker.arm("FP16", watts=300)
    worker.arm("Q2_K", watts=90, perplexity=12)
    measured = measure(precision="Q2_K", repeats=4, params_b=3, max_perplexity_increase=limit)
    result = measured.result("Q2_K")
    assert (result["recommendation"], measured.session["best"]) == ("quantize", [best])
    assert ("Use Q2_K" in measured.stdout) == (best == "Q2_K")

    (row,) = mine(ecocompute)
    assert row["recommendation"] == "quantize"
    asked = {key: row[key] for key in ("engine", "params_b", "prompt_tokens", "tokens")}
    answer = gate(
        ecocompute, gpu=row["gpu_model"], precision="Q2_K", max_perplexity_increase=limit, **asked
    )
    assert (answer["basis"], answer["eco_gate"]) == ("measured", result["eco_gate"])


def optimized(ecocompute, precision, **asked):
    """The candidate of `optimize` for one precision at batch 1."""
    flags = as_flags(asked | {"precision": precision, "batch_size": 1, "json": True})
    answer = ecocompute("optimize", *flags).expect(0).json
    found = [answer["recommended"], *answer["alternatives"]]
    return next(each for each in found if each["precision"] == precision)


def test_optimize_and_advise_name_the_same_limit(ecocompute):
    asked = {"gpu": "4090", "model": "Llama-3.2-3B", "engine": "transformers"}
    candidate = optimized(ecocompute, "NF4", **asked)
    assert candidate["limited_by"] == advise(ecocompute, **asked)["limited_by"] == "host"
    assert candidate["bound"] == "compute"


def test_a_card_outside_the_catalogue_may_draw_what_it_was_seen_to(ecocompute, tmp_path):
    row = {"gpu": "Foo 9000", "gpu_arch": "turing", "model": "Qwen2.5-3B", "params_b": 3}
    row |= {"engine": "llama.cpp", "n": 3}
    rows = [
        row | {"precision": "FP16", "joules_per_token": 3, "tokens_per_s": 80},
        row | {"precision": "Q4_0", "joules_per_token": 1.5, "tokens_per_s": 150},
    ]
    ecocompute("import", write_csv(tmp_path / "rows.csv", rows)).expect(0)
    asked = {"gpu": "Foo 9000", "arch": "turing", "model": "7B", "engine": "llama.cpp"}
    advised = advise(ecocompute, precision="Q4_0", **asked)["tokens_per_s"]
    speed = optimized(ecocompute, "Q4_0", **asked)["throughput_tok_s"]
    assert speed == pytest.approx(advised, rel=0.05)
