"""Tokens per second of the metered transformers worker, over those of a bare `generate` loop.

.env/test/bin/python bench/transformers_overhead/transformers_overhead.py [--json]

Without an NVIDIA card the tests' stand-in is metered, so that the sampler runs all the same.
ECOCOMPUTE_BUILD and TRANSFORMERS_PYTHON choose the build and the Python, as in the tests.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path
from statistics import geometric_mean

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parents[1] / "tests"))

from support.program import Program  # noqa: E402
from support.torch_worker import ENVIRONMENT, PYTHON, cuda_python, measure  # noqa: E402

GOAL = 0.98
PROMPT_TOKENS = 32
HAS_CARD = Path("/dev/nvidiactl").exists()


def metered_speed(options: argparse.Namespace) -> float:
    with tempfile.TemporaryDirectory() as folder, closing(Program(folder)) as program:
        python = PYTHON
        if HAS_CARD:
            program.env["CUDA_VISIBLE_DEVICES"] = "0"
        else:
            program.install_gpu()
            python = cuda_python(folder)
        flags = ["--python", python, "--model", options.model, "--precision", "FP16"]
        flags += ["--tokens", options.tokens, "--iterations", options.iterations, "--warmup", 1]
        flags += ["--prompt-tokens", PROMPT_TOKENS, "--no-quality", "--cooldown", 0]
        hub_cache = program.env.get("HF_HUB_CACHE", str(Path.home() / ".cache/huggingface/hub"))
        (run,) = measure(program, *flags, env={"HF_HUB_CACHE": hub_cache}).json["runs"]
    return float(run["tokens"] / run["seconds"])


def bare_speed(options: argparse.Namespace) -> float:
    sizes = map(str, [1, PROMPT_TOKENS, options.tokens, options.iterations])
    command = [PYTHON, HERE / "bare_loop.py", options.model, *sizes]
    done = subprocess.run(command, env=os.environ | ENVIRONMENT, capture_output=True, text=True)
    if done.returncode != 0:
        sys.exit(done.stderr)
    return float(done.stdout.split()[-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--tokens", type=int, default=32)
    parser.add_argument("--iterations", type=int, default=3)
    parser.add_argument("--pairs", type=int, default=6)
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    if Path(options.model).exists():
        options.model = str(Path(options.model).resolve())

    speeds: dict[str, list[float]] = {"metered": [], "bare": []}
    sides = [("metered", metered_speed), ("bare", bare_speed)]
    for _ in range(options.pairs):
        for side, speed in sides:
            speeds[side].append(speed(options))
        sides.reverse()
    ratios = [ours / bare for ours, bare in zip(*speeds.values(), strict=True)]
    ratio, sensor = geometric_mean(ratios), "NVML" if HAS_CARD else "stand-in NVML"
    if options.json:
        print(json.dumps({"tokens_per_s": speeds, "ratio": ratio, "goal": GOAL, "sensor": sensor}))
        return
    for side, values in speeds.items():
        print(f"{side:8} {geometric_mean(values):8.2f} tokens/s")
    print(f"ratio    {ratio:8.3f} (goal {GOAL}; pairs from {min(ratios):.3f} to {max(ratios):.3f})")
    print(f"n = {len(ratios)}, {sensor}")


if __name__ == "__main__":
    main()
