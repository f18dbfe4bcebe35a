"""`--engine command`: energy per token from the slope over output lengths."""

import hashlib
import shlex
import sys

import pytest

from stand_in.gpu import INSTANT_POWER
from support.paths import STAND_IN

# Loads at 120 W, then generates 200 tokens a second.
GENERATOR = """
import os, sys, time
sys.path.insert(0, sys.argv[1])
from gpu import Gpu
gpu, watts, seconds = Gpu(os.environ["NVML_STAND_IN"]), sys.argv[2], int(sys.argv[3]) / 200
start = gpu.draw(120, 0.3)
gpu.set(card=0, at=start + 0.3, watts=watts)
gpu.set(card=0, at=start + 0.3 + seconds, watts=0)
time.sleep(0.3 + seconds)
"""


@pytest.fixture
def run_commands(measure):
    plan = dict.fromkeys(["worker_cmd", "precision", "tokens", "iterations"])
    return lambda **options: measure(**plan | {"engine": "command", "warmup": 0} | options)


def generator(watts):
    return shlex.join([sys.executable, "-Sc", GENERATOR, str(STAND_IN), str(watts)]) + " {tokens}"


@pytest.mark.parametrize("reading", ["instant", "one-second mean", "counter"])
def test_the_slope_cancels_loading(gpu, run_commands, reading):
    if reading == "one-second mean":
        gpu.fail(INSTANT_POWER)
    measured = run_commands(
        arm=[f"FP16={generator(400)}", f"Q4_0={generator(300)}"],
        lengths="64,1064",
        sensor="nvml-counter" if reading == "counter" else "auto",
    )
    assert measured.result("FP16")["joules_per_token"] == pytest.approx(2.0, rel=0.03)
    assert measured.result("Q4_0")["joules_per_token"] == pytest.approx(1.5, rel=0.03)
    assert measured.session["window"] == "differenced"
    assert "not an MLPerf result" in measured.stdout


def test_runs_the_default_lengths_and_hashes_the_file(run_commands, tmp_path):
    weights, log = tmp_path / "given.gguf", tmp_path / "log"
    weights.write_bytes(b"weights")
    command = f"echo {weights} {{tokens}} >> {log}; sleep {{tokens}}e-3"
    measured = run_commands(engine=None, arm=[f"FP16={command}"])
    assert sorted(run["length"] for run in measured.runs) == [64, 320, 576]
    assert sorted(map(int, log.read_text().split()[1::2])) == [64, 320, 576]
    assert measured.session["arms"][0]["sha256"] == hashlib.sha256(b"weights").hexdigest()


def test_a_falling_slope_fails_the_pair(run_commands):
    arms = ["FP16=sleep {tokens}", "Q4_0=sleep $((2 - {tokens}))"]
    measured = run_commands(arm=arms, lengths="1,2", expect=4)
    assert measured.result("Q4_0")["n"] == 0
    assert "no more energy or time for more tokens" in measured.warnings


def test_a_failing_command_shows_its_last_words(run_commands):
    measured = run_commands(arm="FP16=echo no room for {tokens} >&2; exit 7", expect=4)
    assert "status 7" in measured.runs[0]["error"]
    assert "no room for" in measured.runs[0]["error"]


def test_refuses_a_command_that_ignores_the_length(run_commands):
    assert "{tokens}" in run_commands(arm="FP16=true", expect=64).stderr
    assert "{tokens}" in run_commands(engine=None, arm="FP16=sleep 1", expect=64).stderr
