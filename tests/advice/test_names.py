import csv
import json

import pytest
from pytest import approx

from support.evidence import advise, write_evidence
from support.paths import ROOT


@pytest.mark.parametrize(
    ("typed", "card", "memory_gb"),
    [
        ("NVIDIA A100-SXM4-80GB", "A100 SXM4 80GB", 80),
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
        ("7", 7, False),
        ("Qwen/Qwen3-30B-A3B", 30, True),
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
