"""The real transformers worker: the Python that it runs in, and speaking to it directly."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from support.paths import BUILD, ROOT, STAND_IN
from support.sharing import make_once

PYTHON = Path(os.environ.get("TRANSFORMERS_PYTHON", ROOT / ".env/transformers/bin/python"))
WORKER = BUILD / "libexec/ecocompute/transformers-worker/main.py"
# Without cached bytecode, importing torch takes three times as long.
ENVIRONMENT = {"PYTHONDONTWRITEBYTECODE": "", "OMP_NUM_THREADS": "1"}
# Only ends a test that would otherwise never end; torch is slow on a busy machine.
PATIENCE_S = 900

needs_torch = pytest.mark.skipif(not PYTHON.exists(), reason=f"./run test installs {PYTHON}")


def run_python(*arguments, python=PYTHON, input=""):
    environment = os.environ | ENVIRONMENT | {"CUDA_VISIBLE_DEVICES": ""}
    options = {"env": environment, "capture_output": True, "text": True, "timeout": PATIENCE_S}
    done = subprocess.run([python, *arguments], input=input, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def ask(*requests, flags=(), python=PYTHON):
    """The replies of one worker process; strings are sent as they are."""
    lines = "".join((r if isinstance(r, str) else json.dumps(r)) + "\n" for r in requests)
    replies = run_python(WORKER, *flags, python=python, input=lines)
    return [json.loads(line) for line in replies.splitlines()]


def small_checkpoints(tmp_path_factory):
    """The folder that workers/make_checkpoints.py fills."""

    def make(folder):
        run_python(ROOT / "tests/workers/make_checkpoints.py", folder)
        return folder

    return make_once(tmp_path_factory, "checkpoints", make)


def cuda_python(folder, python=PYTHON):
    """An interpreter for --python that makes the worker's work show on the stand-in card."""
    path = Path(folder, "cuda-python")
    command = shlex.join([sys.executable, "-B", str(STAND_IN / "cuda_python.py"), str(python)])
    path.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    path.chmod(0o755)
    return path


def measure(program, *flags, expect=0, env=None):
    """One repeat on one thread, into out/."""
    out = program.folder / "out"
    plan = ["--threads", 1, "--repeats", 1, "--out", out, "--json"]
    outcome = program("measure", *plan, *flags, env=ENVIRONMENT | (env or {}), timeout=PATIENCE_S)
    return outcome.expect(expect)
