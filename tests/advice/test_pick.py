"""Rankings and lists through the binary and REST. ranking_test.cpp has the variations."""

import pytest

from support.evidence import LOCKED, SAVING, advise, gate, import_rows
from support.measuring import as_flags
from support.paths import ROOT
from support.serving import Server

TIGHT = {"gpu": "3060", "model": "Qwen3-14B"}
SHARED_KEYS = (
    *("precision", "engine", "pick", "eco_gate", "fits", "shape", "joules_per_token"),
    *("decode_tokens_per_s", "prompt_tokens_per_s", "ttft_ms", "next_better"),
    *("context_length", "needs_gb", "max_context", "offloaded_gb", "lower_power_limit"),
)


def text(ecocompute, **asked):
    return ecocompute("advise", *as_flags(asked)).expect(0).stdout


def test_where_fp16_does_not_fit_the_text_compares_with_the_pick(ecocompute):
    ranking = advise(ecocompute, precision=None, engine="ollama", **TIGHT)
    pick, lines = ranking[0], text(ecocompute, engine="ollama", **TIGHT).splitlines()
    assert pick["pick"] and pick["baseline"] == "FP16" and pick["delta_percent"] < 0
    assert f"energy vs {pick['precision']}" in lines[3] and lines[4].endswith("use this")
    rows = {line.split()[0]: line.split() for line in lines[4 : lines.index("", 4)]}
    assert " ".join(rows["FP16"][3:]) == "none does not fit"
    better = pick["next_better"]
    assert f"+{better['delta_percent']:.0f}%" in rows[better["precision"]]
    price = f"{better['precision']}, takes {better['delta_percent']:.0f}% more energy."
    assert price in text(ecocompute, engine="ollama", verbose=True, **TIGHT)


def test_ones_own_saving_is_not_overruled_by_a_cost_on_another_stack(ecocompute):
    ecocompute("import", ROOT / "tests/released/b16587a/written/plain").expect(0)
    asked = {"gpu": "4090", "model": "acme/tiny-1b"}
    pick = advise(ecocompute, precision=None, **asked)[0]
    assert (pick["precision"], pick["basis"], pick["pick"]) == ("NF4", "measured", True)
    assert "--stack" in gate(ecocompute, **asked)["lock_reason"]
    assert gate(ecocompute, stack=pick["stack_id"], **asked)["eco_gate"] == "allow_quant"


def test_a_ranking_points_to_ones_own_result_in_an_engine_that_it_leaves_out(ecocompute):
    load = {"rate": 4, "precision": "AWQ_INT4", "engine": "openai-compatible"}
    import_rows(ecocompute, SAVING | load)
    asked = LOCKED | {"rate": 4}
    assert "--engine openai-compatible and --precision AWQ_INT4" in text(ecocompute, **asked)
    first = advise(ecocompute, precision=None, engine="openai-compatible", **asked)[0]
    assert (first["precision"], first["basis"]) == ("AWQ_INT4", "measured")


def test_ollama_ranks_what_its_library_offers(ecocompute):
    ranking = advise(ecocompute, gpu="3090", model="Qwen3-32B", precision=None, engine="ollama")
    assert ranking[0]["precision"] == "Q4_K_M"
    assert not any(each["precision"].startswith("IQ") for each in ranking)


def test_a_mac_that_is_too_small_is_told_which_size_would_do(ecocompute):
    shown = text(ecocompute, gpu="M4 Max", memory_gb=36, model="Llama-3.3-70B", precision="Q4_K_M")
    assert "would fit one with 64 GB" in shown and "such cards" not in shown


def test_two_models_and_two_formats_are_one_question(ecocompute):
    asked = {"gpu": "3060", "model": "Qwen3-14B,Qwen3-8B", "precision": "Q4_K_M,Q8_0"}
    entries = advise(ecocompute, **asked)
    assert [each["model"] for each in entries] == ["Qwen3-14B"] * 3 + ["Qwen3-8B"] * 3
    assert [each["pick"] for each in entries] == [True, False, False] * 2
    assert {each["precision"] for each in entries} == {"Q4_K_M", "Q8_0", "FP16"}
    assert "We do not rank the quality of different models." in text(ecocompute, **asked)
    assert "do not rank" not in text(ecocompute, gpu="3090,4090", model="8B", engine="ollama")
    assert ecocompute("gate", *as_flags(asked)).expect(64)


def test_with_no_model_common_sizes_are_ranked(ecocompute):
    entries = advise(ecocompute, gpu="3090", precision=None, engine="ollama")
    assert [each["params_b"] for each in entries if each["pick"]] == [3, 8, 14, 32, 70]


def test_a_folder_with_a_comma_in_its_name_is_one_model(ecocompute):
    config = {"model_type": "llama", "hidden_size": 2048, "intermediate_size": 5632}
    config |= {"num_hidden_layers": 22, "num_attention_heads": 32, "vocab_size": 32000}
    (ecocompute.folder / "7B,13B").mkdir()
    (ecocompute.folder / "7B,13B" / "config.json").write_text(str(config).replace("'", '"'))
    assert advise(ecocompute, gpu="3090", model="7B,13B")["shape"] == "read"


def test_memory_is_shown_in_its_parts_and_the_host_is_said(ecocompute):
    asked = TIGHT | {"precision": "Q4_K_M", "context_length": "32k"}
    answer, shown = advise(ecocompute, **asked), text(ecocompute, **asked)
    parts = [answer[key] for key in ("weights_gb", "cache_gb", "runtime_gb")]
    assert answer["needs_gb"] == pytest.approx(sum(parts), abs=0.02)
    assert answer["max_context"] < answer["context_length"] == 32768
    details = " ".join(text(ecocompute, verbose=True, **asked).split())
    assert "Q4_K_M {:.1f} GB {:.1f} GB {:.1f} GB".format(*parts) in details
    assert answer["offloaded_gb"] > 0 and answer["fits"] is False
    assert gate(ecocompute, **asked)["eco_gate"] == "lock_fp16"
    for words in ("the card's alone", "64 GB of RAM at 60 GB/s"):
        assert words in shown and words in " ".join(answer["notes"])


def test_a_long_prompt_shows_both_speeds_and_the_wait(ecocompute):
    asked = {"gpu": "4090", "model": "Qwen3-14B", "precision": "Q4_K_M", "prompt_tokens": 32000}
    answer = advise(ecocompute, **asked)
    assert answer["tokens_per_s"] < answer["decode_tokens_per_s"] / 2
    speeds = f"decode at {answer['decode_tokens_per_s']:.0f}, with a time to first token of"
    assert speeds in text(ecocompute, **asked)


def test_every_flag_of_advise_is_a_parameter_with_the_same_effect(ecocompute):
    server = Server(ecocompute)
    (command,) = [c for c in ecocompute("commands", "--json").json if c["name"] == "advise"]
    flags = {flag["name"].replace("-", "_") for flag in command["flags"]}
    operation = server.get("/openapi.json").json()["paths"]["/v1/estimate"]["get"]
    assert flags - {each["name"] for each in operation["parameters"]} == {
        "evidence",
        "format",
        "json",
        "verbose",
    }
    asked = {
        **{"gpu": "3060,3090", "model": "Qwen3-32B,8B", "precision": "Q4_K_M,Q8_0"},
        **{"context_length": "16k", "kv_cache": "q8_0", "offload": "auto", "memory_gb": 16},
        **{"ram_gb": 32, "ram_gb_s": 90, "bandwidth_gb_s": 500, "max_kl_divergence": 0.01},
    }
    wanted = [[each[key] for key in SHARED_KEYS] for each in advise(ecocompute, **asked)]
    as_lists = asked | {key: asked[key].split(",") for key in ("gpu", "model", "precision")}
    for reply in (server.get("/v1/estimate", **asked), server.post("/v1/estimate", as_lists)):
        assert [[each[key] for key in SHARED_KEYS] for each in reply.json()["ranking"]] == wanted
        assert "do not rank the quality" in reply.json()["verdict"]
