"""The real MLCube runner on our mlcube.yaml, with a stand-in for the container engine."""

import json
import os
import shlex
import shutil
import subprocess
import sys

import pytest

from support.paths import BINARY, ROOT, STAND_IN
from support.program import read_json

pytestmark = pytest.mark.skipif(not shutil.which("mlcube"), reason="needs the mlcube package")


@pytest.mark.parametrize(
    ("cube", "wants_gpus"), [("mlcube.yaml", True), ("mlcube.cpu.yaml", False)]
)
def test_the_runner_builds_and_runs_the_task(ecocompute, tmp_path, cube, wants_gpus):
    docker, log, workspace = tmp_path / "bin" / "docker", tmp_path / "log", tmp_path / "work"
    docker.parent.mkdir()
    stand_in = shlex.join([sys.executable, str(STAND_IN / "docker.py")])
    docker.write_text(f'#!/bin/sh\nexec {stand_in} "$@"\n')
    docker.chmod(0o755)
    shutil.copytree(ROOT / "workspace" / "parameters", workspace / "parameters")
    (workspace / "parameters" / "other.yaml").write_text("gpu_arch: ada\nparams_b: 7")
    env = ecocompute.env | {
        "HOME": str(tmp_path),
        "PATH": os.pathsep.join([str(docker.parent), str(BINARY.parent), os.environ["PATH"]]),
        "DOCKER_STAND_IN_LOG": str(log),
    }
    command = ["mlcube", "run", f"--mlcube={ROOT / cube}", "--task=energy_estimate"]
    command += ["--platform=docker", f"--workspace={workspace}"]
    if not wants_gpus:
        command.append("parameters_file=parameters/other.yaml")
    subprocess.run(command, env=env, cwd=tmp_path, check=True)

    calls = {call[0]: call for call in map(json.loads, log.read_text().splitlines())}
    assert str(ROOT / "Dockerfile") in calls["build"]
    assert ("--gpus=all" in calls["run"]) == wants_gpus
    report = read_json(workspace / "outputs" / "energy.json")
    assert report["workload"]["params_b"] == (1.1 if wants_gpus else 7)
