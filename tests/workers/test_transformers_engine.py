"""`ecocompute measure` with the real transformers worker."""

import os
import urllib.request
import venv

import pytest

from support import llama_cpp
from support.paths import ROOT
from support.program import read_json
from support.torch_worker import PYTHON, cuda_python, measure, needs_torch, small_checkpoints

HUB_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
BRIEFLY = ["--tokens", 2, "--iterations", 1, "--warmup", 1]


@pytest.fixture
def checkpoints(tmp_path_factory):
    return small_checkpoints(tmp_path_factory)


@needs_torch
def test_nvml_reports_reach_level_c(ecocompute, gpu, checkpoints, tmp_path):
    flags = ["--python", cuda_python(tmp_path), "--model", checkpoints / "plain", "--cooldown", 5]
    session = measure(ecocompute, *flags, "--precision", "NF4").json

    assert [run["tokens"] for run in session["runs"]] == [2560, 2560]
    # On a card, torch's JIT would need a C compiler. The worker reads this from its environment.
    assert [arm["settings"]["TORCH_DISABLE_NATIVE_JIT"] for arm in session["arms"]] == ["1", "1"]
    for run in session["runs"]:
        path = tmp_path / "out" / run["energy_json"]
        software = read_json(path)["software"]
        assert software["python"].startswith("3.")
        assert {"torch", "transformers", "bitsandbytes", "accelerate"} <= set(software["packages"])
        verdict = ecocompute("validate", path, "--profile", "dataset-eligible", "--json")
        assert verdict.expect(0).json["verdict"] == "dataset-eligible"


@needs_torch
@pytest.mark.skipif(not llama_cpp.WORKER.exists(), reason="built without llama.cpp")
def test_fp16_perplexity_agrees_with_llama_cpps(ecocompute, tmp_path):
    endpoint = os.environ.get("HF_ENDPOINT", "https://huggingface.co")
    try:
        urllib.request.urlopen(f"{endpoint}/api/models/{HUB_MODEL}", timeout=10).close()
    except OSError as error:
        pytest.skip(f"the hub cannot be reached: {error}")
    text = tmp_path / "text.txt"
    text.write_text((ROOT / "data/quality.txt").read_text()[:500])
    flags = ["--model", HUB_MODEL, "--precision", "FP16", "--quality-text", text, *BRIEFLY]

    ours = measure(ecocompute, *flags, "--python", PYTHON).json
    (tmp_path / "out").rename(tmp_path / "transformers")
    theirs = measure(ecocompute, *flags, "--engine", "llama.cpp").json

    perplexity = ours["results"][0]["perplexity"]
    assert 5 < perplexity < 100
    assert perplexity == pytest.approx(theirs["results"][0]["perplexity"], rel=0.02)


@needs_torch
def test_a_named_card_that_torch_cannot_use_is_refused(ecocompute, gpu):
    flags = ["--python", PYTHON, "--model", "synthetic:tiny", "--sensor", "nvml"]
    refused = measure(ecocompute, *flags, expect=4)
    assert "torch cannot use the card that is measured, NVIDIA GeForce RTX 4090" in refused.stderr
    assert not (ecocompute.folder / "out").exists()


@needs_torch
def test_a_precision_that_cannot_run_is_refused_with_its_reason(ecocompute):
    flags = ["--python", PYTHON.parents[1], "--preset", "submission", "--precision", "FP8_DYN"]
    refused = measure(ecocompute, *flags, expect=64)
    assert "FP8_DYN cannot run here: it needs a card" in refused.stderr
    assert "bitsandbytes 0.43.3 (have 0." in refused.stderr


@needs_torch
def test_a_checkpoint_under_the_wrong_name_is_refused_before_any_run(ecocompute, gpu, checkpoints):
    arms = ["--model", checkpoints / "plain", "--arm", f"AWQ={checkpoints / 'gptq'}"]
    refused = measure(ecocompute, "--python", PYTHON, *arms, expect=3)
    assert "already quantized (gptq), so it is not AWQ" in refused.stderr
    assert "torch cannot use the card" in refused.stderr
    assert not (ecocompute.folder / "out").exists()


def test_a_python_that_is_missing_or_lacks_torch(ecocompute, tmp_path):
    assert "is not a program" in measure(ecocompute, "--python", "no/python", expect=3).stderr
    venv.create(tmp_path / "bare env", symlinks=True)
    refused = measure(ecocompute, "--python", "bare env", expect=4, env={"PYTHONPATH": ""})
    assert "pip install torch transformers" in refused.stderr


@pytest.mark.parametrize(
    ("stack", "cause"),
    [
        ("torch9", "is not a published stack"),
        ("llamacpp-b10643", "is not a published stack"),
        ("unresolved-a800-2026-02-13", "never published in full"),
    ],
)
def test_a_stack_that_cannot_be_installed_lists_those_that_can(ecocompute, stack, cause):
    refused = measure(ecocompute, "--stack", stack, expect=64)
    assert cause in refused.stderr
    assert "torch2.4.1-cu12.1-tf4.46.3-bnb0.45.5" in refused.stderr


@pytest.mark.parametrize(
    ("flags", "card", "wanted"),
    [
        ([], {}, "torch==2.14.0 torchao==0.18.0 transformers==4.57.6 bitsandbytes==0.50.2"),
        ([], {"driver": "550.120"}, "torch==2.10.0 torchao==0.16.0"),
        ([], {"architecture": 5}, "torch==2.10.0"),
        ([], {"architecture": 4}, "torch==2.6.0"),
        (["--preset", "submission"], {}, "torch==2.6.0 bitsandbytes==0.43.3 accelerate==1.14.0"),
        (["--stack", "TORCH2.14.0-cu13.0-torchao0.18.0"], {}, "transformers==4.57.6"),
        (
            ["--stack", "torch2.4.1-cu12.1-tf4.46.3-bnb0.45.5"],
            {},
            "torch==2.4.1 transformers==4.46.3 bitsandbytes==0.45.5",
        ),
    ],
)
def test_versions_follow_the_card_or_the_stack_and_are_named_when_missing(
    ecocompute, gpu, tmp_path, flags, card, wanted
):
    gpu.set(**card)
    (tmp_path / "index").mkdir()
    empty_index = {"UV_DEFAULT_INDEX": (tmp_path / "index").as_uri(), "UV_OFFLINE": "1"}
    refused = measure(ecocompute, "--precision", "NF4", *flags, expect=4, env=empty_index)
    if "uv, which installs" in refused.stderr:
        pytest.skip("built without uv")
    listed = (
        refused.stderr.partition("The packages needed are ")[2]
        .replace(",", " ")
        .replace(". ", " ")
        .split()
    )
    assert set(wanted.split()) <= set(listed)
    assert "unsatisfiable" in refused.stderr
