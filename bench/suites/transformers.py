"""The metered transformers worker beside a bare `generate` loop, in the same Python."""

from pathlib import Path

from harness.metering import metered_speed
from harness.pairs import speed_ratio
from harness.process import BASELINES, output_of
from support.torch_worker import ENVIRONMENT, PYTHON, cuda_python

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
WORK = {"threads": 1, "prompt_tokens": 32, "tokens": 32, "iterations": 2}
PAIRS = 8


def figures(program):
    program.env |= ENVIRONMENT
    program.env.setdefault("HF_HUB_CACHE", str(Path.home() / ".cache/huggingface/hub"))
    if Path("/dev/nvidiactl").exists():
        program.env["CUDA_VISIBLE_DEVICES"] = "0"
        python = PYTHON
    else:
        program.install_gpu()
        python = cuda_python(program.folder)

    def metered():
        return metered_speed(program, engine="transformers", python=python, model=MODEL, **WORK)

    def bare():
        command = [PYTHON, BASELINES / "bare_generate.py", MODEL, *WORK.values()]
        return float(output_of(command, program.env).split()[-1])

    yield speed_ratio("Metered speed, FP16, 1 thread", metered, "a bare loop", bare, PAIRS)
