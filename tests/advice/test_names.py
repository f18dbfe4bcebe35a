import csv
import json

import pytest
from pytest import approx

from support.evidence import advise, write_evidence
from support.paths import ROOT


@pytest.mark.parametrize(
    ("typed", "card", "memory_gb"),
    [
        ("4090", "RTX 4090", 24),
        ("rtx4090d", "RTX 4090D", 24),
        ("NVIDIA GeForce RTX 4090 D", "RTX 4090D", 24),
        ("NVIDIA GeForce RTX 4090 Laptop GPU", "RTX 4090 Laptop", 16),
        ("NVIDIA A100-SXM4-80GB", "A100 SXM4 80GB", 80),
        ("NVIDIA A100-PCIE-40GB", "A100 40GB PCIe", 40),
        ("a100 40 GB", "A100 SXM4 40GB", 40),
        ("NVIDIA A800-SXM4-80GB", "A800", 80),
        ("NVIDIA A800 80GB PCIe", "A800 80GB PCIe", 80),
        ("NVIDIA H100 80GB HBM3", "H100 SXM", 80),
        ("NVIDIA H100 NVL", "H100 NVL", 94),
        ("NVIDIA GH200 480GB", "GH200", 96),
        ("Tesla V100S-PCIE-32GB", "V100S", 32),
        ("NVIDIA RTX 6000 Ada Generation", "RTX 6000 Ada", 48),
        ("Quadro RTX 6000", "Quadro RTX 6000", 24),
        ("NVIDIA RTX PRO 6000 Blackwell Workstation Edition", "RTX PRO 6000 Blackwell", 96),
        ("NVIDIA GeForce RTX 4070 Ti SUPER", "RTX 4070 Ti Super", 16),
        ("l4", "L4", 24),
    ],
)
def test_cards(ecocompute, typed, card, memory_gb):
    answer = advise(ecocompute, gpu=typed, params_b=1, engine="tgi")
    assert (answer["gpu_model"], answer["memory_gb"]) == (card, memory_gb)


def test_no_card_of_the_table_hides_another(ecocompute, tmp_path):
    with open(ROOT / "data" / "cards.csv", newline="") as file:
        names = [row["name"] for row in csv.DictReader(file)]
    write_evidence(tmp_path, *[{"gpu_model": n, "params_b": 1, "delta": 5} for n in names])
    found = ecocompute("crossover", "--evidence", tmp_path, "--json").expect(0).json
    assert [entry["gpu_model"] for entry in found] == sorted(names)


def test_the_local_card_is_the_default(ecocompute, gpu):
    assert advise(ecocompute, params_b=1)["gpu_model"] == "RTX 4090"
    gpu.set(name="NVIDIA Z9", architecture=9, memory_bytes=8 << 30)
    answer = advise(ecocompute, params_b=7)
    assert (answer["gpu_arch"], answer["fits"], answer["baseline_fits"]) == ("hopper", True, False)


def test_with_an_architecture_any_name_will_do(ecocompute):
    answer = advise(ecocompute, gpu="Prototype X", arch="ADA", params_b=1)
    assert (answer["basis"], answer["fits"]) == ("predicted", None)


@pytest.mark.parametrize(
    ("model", "params_b", "mixture"),
    [
        ("500M", 0.5, False),
        ("7", 7, False),
        ("1,5B", 1.5, False),
        ("facebook/opt-125m", 0.125, False),
        ("gpt2", 0.124, False),
        ("microsoft/Phi-3-mini-4k-instruct", 3.82, False),
        ("bigscience/bloom-1b7", 1.7, False),
        ("stabilityai/stablelm-2-1_6b", 1.6, False),
        ("Qwen/Qwen2.5-7B-Instruct-1M", 7, False),
        ("unsloth/Llama-3.2-1B-bnb-4bit", 1, False),
        ("models/Meta-Llama-3.1-8B-Instruct.Q4_0.gguf", 8, False),
        ("llama-2-7b.Q4_K_M.gguf", 7, False),
        ("deepseek-ai/DeepSeek-R1-Distill-Qwen-14B", 14, False),
        ("deepseek-ai/DeepSeek-R1", 671, True),
        ("8x7B", 46.7, True),
        ("mistralai/Mixtral-8x22B-v0.1", 141, True),
        ("Qwen/Qwen3-30B-A3B", 30, True),
        ("meta-llama/Llama-4-Scout-17B-16E-Instruct", 109, True),
        ("openai/gpt-oss-20b", 20, True),
    ],
)
def test_models(ecocompute, model, params_b, mixture):
    answer = advise(ecocompute, gpu="4090", model=model, engine="tgi")
    assert (answer["params_b"], answer["mixture_of_experts"]) == (params_b, mixture)


def test_params_b_overrides_the_name(ecocompute):
    assert advise(ecocompute, gpu="4090", model="Qwen/Qwen2-7B", params_b=3)["params_b"] == 3


def test_a_folder_is_sized_by_its_config(ecocompute, tmp_path):
    shapes = json.loads((ROOT / "data" / "shapes.json").read_text())["shapes"]
    for number, shape in enumerate(shapes.values()):
        folder = tmp_path / f"checkpoint-{number}"
        folder.mkdir()
        (folder / "config.json").write_text(json.dumps(shape["config"]))
        answer = advise(ecocompute, gpu="4090", model=folder, engine="tgi")
        assert answer["params_b"] == approx(shape["parameters"] / 1e9, rel=0.01)
