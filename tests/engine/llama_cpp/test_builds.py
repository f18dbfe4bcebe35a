"""A build of llama.cpp that cannot use the card, or is older than the model."""

import pytest

from support.llama_cpp import ask_worker
from support.sysfs import add_amd_card


@pytest.fixture
def card(request, ecocompute):
    """Installs it, and gives its name and the build that it takes."""
    if ask_worker({"op": "describe"})[0]["backend"] != "cpu":
        pytest.skip("this llama.cpp has a card")
    if request.param == "nvidia":
        request.getfixturevalue("gpu")
        return "NVIDIA GeForce RTX 4090", "`cuda`"
    add_amd_card(ecocompute.sysfs, 0, power1_input=20 * 10**6)
    return "Radeon RX 580", "`vulkan`"


@pytest.mark.parametrize("card", ["nvidia", "amd"], indirect=True)
@pytest.mark.parametrize("sensor", ["auto", "none"])
def test_an_unused_card_is_named_with_the_remedy_before_any_model_is_made(llama, card, sensor):
    name, build = card
    measured = llama(model="synthetic:tiny", sensor=sensor)
    assert f"The engine runs on the CPU, so {name} is neither used" in measured.warnings
    assert build in measured.warnings
    assert "There is no energy sensor" not in measured.stderr
    assert measured.stderr.index(name) < measured.stderr.index("Making random weights")


@pytest.mark.parametrize(
    ("card", "sensor"), [("nvidia", "nvml"), ("amd", "amdgpu")], indirect=["card"]
)
def test_so_is_a_card_that_was_asked_for(llama, card, sensor):
    name, build = card
    refused = llama(model="missing.gguf", sensor=sensor, expect=3)
    assert f"{name} is measured but does no work" in refused.stderr
    assert build in refused.stderr


@pytest.mark.parametrize("card", ["amd"], indirect=True)
def test_doctor_says_the_same(ecocompute, llama, card):
    engines = {e["name"]: e for e in ecocompute("doctor", "--json").expect(0).json["engines"]}
    assert all(part in engines["llama.cpp"]["remedy"] for part in card)
    assert "ROCm" in engines["transformers"]["remedy"]


@pytest.mark.parametrize("ready_made", [False, True])
def test_a_model_newer_than_the_build_is_said_to_be_so(llama, tiny, tmp_path, ready_made):
    model = tmp_path / "newer.gguf"
    model.write_bytes(
        tiny["Q4_0" if ready_made else "FP16"].read_bytes().replace(b"llama", b"yak77", 1)
    )
    files = {"model": tiny["FP16"], "arm": f"Q4_0={model}"} if ready_made else {"model": model}
    refused = llama(expect=3, **files)
    assert "'yak77'" in refused.stderr
    assert "too old" in refused.stderr
    assert "cuda-source" in refused.stderr
    assert "disk space" not in refused.stderr
    assert not refused.out.exists()
