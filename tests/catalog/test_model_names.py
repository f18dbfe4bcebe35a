"""A model's size comes from its tensors, else its configuration, else a name that settles it."""

import json
import struct

import pytest

from support.evidence import advise
from support.gguf import F16, talker, write_gguf
from support.paths import ROOT

QWEN2_7B = json.loads((ROOT / "data/shapes.json").read_text())["shapes"]["qwen2-7b"]["config"]


def facts(ecocompute, model):
    answer = advise(ecocompute, gpu="4090", model=model, engine="tgi")
    return answer["params_b"], answer["mixture_of_experts"]


@pytest.mark.parametrize(
    ("model", "params_b", "mixture"),
    [
        ("llama4:16x17b", 109, True),
    ],
)
def test_names(ecocompute, model, params_b, mixture):
    assert facts(ecocompute, model) == (params_b, mixture)


@pytest.mark.parametrize(
    "model",
    [
        "deepseek-r1:latest",
    ],
)
def test_a_size_that_the_name_leaves_open_is_asked_for(ecocompute, model):
    assert "--params-b" in ecocompute("advise", "--gpu", "4090", "--model", model).expect(64).stderr


@pytest.mark.parametrize(
    "config", [{"llm_config": QWEN2_7B}, {"thinker_config": {"text_config": QWEN2_7B}}]
)
def test_a_nested_configuration(ecocompute, tmp_path, config):
    (tmp_path / "m").mkdir()
    (tmp_path / "m/config.json").write_text(json.dumps(config | {"hidden_size": 8}))
    assert facts(ecocompute, tmp_path / "m") == (7.62, False)


def test_a_whole_set_of_safetensors_outweighs_the_configuration(ecocompute, tmp_path):
    folder = tmp_path / "small-1b"
    folder.mkdir()
    (folder / "config.json").write_text(json.dumps(QWEN2_7B))
    header = json.dumps({"__metadata__": {}, "w": {"dtype": "BF16", "shape": [100_000, 60_000]}})
    for part, size in [(1, 7.62), (2, 12)]:
        file = folder / f"model-0000{part}-of-00002.safetensors"
        file.write_bytes(struct.pack("<Q", len(header)) + header.encode())
        assert facts(ecocompute, folder) == (size, False)


def test_a_gguf_files_tensors_outweigh_its_name(ecocompute, tmp_path):
    keys = talker()[0] | {"llama.expert_count": 16, "llama.expert_used_count": 1}
    tensors = {"blk.0.ffn_up_exps.weight": ((50_000, 100_000, 16), F16, b"")}
    file = write_gguf(tmp_path / "dense-5b.gguf", keys, tensors)
    assert facts(ecocompute, file) == (80, True)
    whole = file.read_bytes()
    for length in (0, 30, len(whole) // 2, len(whole) - 40):
        file.write_bytes(whole[:length])
        assert facts(ecocompute, file) == (5, False)
