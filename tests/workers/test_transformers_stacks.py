"""Real installations from PyPI, about 5 GB each: `./run test -m opt_in -n 0`."""

import os
import subprocess
import sys

import pytest

from support.llama_cpp import LIBEXEC
from support.paths import ROOT
from support.program import read_json
from support.torch_worker import measure

pytestmark = pytest.mark.opt_in

BRIEFLY = ["--tokens", 4, "--iterations", 1, "--warmup", 1]
TINY = ["--model", "synthetic:tiny", *BRIEFLY]


def test_every_cpu_precision_of_the_default_model_in_the_default_stack(ecocompute, tmp_path):
    text = tmp_path / "text.txt"
    text.write_text((ROOT / "data/quality.txt").read_text()[:500])
    arms = "BF16,NF4,NF4_DQ,INT8,INT8_PURE,FP8"
    session = measure(ecocompute, "--precision", arms, "--quality-text", text, *BRIEFLY).json
    lost = {r["arm"]: r["perplexity_delta_percent"] for r in session["results"][1:]}
    assert all(abs(lost[arm]) < 10 for arm in ("BF16", "INT8", "INT8_PURE", "FP8_WO")), lost
    assert all(3 < lost[arm] < 60 for arm in ("NF4", "NF4_DQ")), lost


def test_transformers_5_passes_the_workers_tests(tmp_path):
    python = tmp_path / "env/bin/python"
    packages = ["torch==2.14.0", "transformers>=5", "accelerate", "bitsandbytes", "torchao==0.18.0"]
    subprocess.run([LIBEXEC / "uv", "venv", "-p", sys.executable, tmp_path / "env"], check=True)
    subprocess.run([LIBEXEC / "uv", "pip", "install", "-p", python, *packages], check=True)
    tests = ["tests/workers/test_transformers_worker.py", "tests/bench/test_gpu_check.py"]
    command = [sys.executable, "-m", "pytest", "--basetemp", tmp_path / "inner", *tests]
    subprocess.run(command, env=os.environ | {"TRANSFORMERS_PYTHON": python}, cwd=ROOT, check=True)


def test_the_preset_has_the_references_pins_and_a_long_prompt(ecocompute):
    done = measure(ecocompute, "--preset", "submission", "--precision", "FP16", *TINY)
    assert "asks for what" not in done.stderr
    assert done.json["stack"]["packages"]["bitsandbytes"] == "0.43.3"
    assert done.json["runs"][0]["prompt_tokens"] == 2048


@pytest.mark.parametrize(
    ("stack", "arms", "lacking"),
    [
        ("torch2.10.0-cu12.8-tf5.2.0-bnb0.49.2", "NF4,INT8", None),
        ("torch2.4.1-cu12.1-tf4.46.3-bnb0.45.5", "FP16", None),
        ("torch2.1.0-cu12.2-tf4.47.0-bnb0.45.0", "FP32", "CUDA 12.2 (have 12.1)"),
    ],
)
def test_a_published_stack_is_installed_as_published(ecocompute, tmp_path, stack, arms, lacking):
    baseline = "FP32" if arms == "FP32" else "FP16"  # Before 2.2, torch has no FP16 on a CPU.
    done = measure(ecocompute, "--stack", stack, "--precision", arms, "--baseline", baseline, *TINY)
    versions = read_json(tmp_path / "out/session.json")["stack"]["packages"]
    assert stack.startswith(f"torch{versions['torch']}-")
    assert stack.endswith(f"-tf{versions['transformers']}-bnb{versions['bitsandbytes']}")
    assert (lacking in done.stderr) if lacking else ("asks for what" not in done.stderr)
