"""What takes an accounting database or a second cluster, against stand-ins for Slurm's commands."""

import json
import os
import sys

import pytest

from support.paths import STAND_IN
from support.sweeping import statuses


class Site:
    def __init__(self, folder):
        self.file = folder / "site.json"
        self.file.write_text('{"jobs": []}')

    def state(self):
        return json.loads(self.file.read_text())

    def set(self, **keys):
        self.file.write_text(json.dumps(self.state() | keys))

    def asked(self):
        """The last job's #SBATCH options."""
        lines = self.state()["jobs"][-1]["text"].splitlines()
        return [line.removeprefix("#SBATCH ") for line in lines[2:] if line.startswith("#SBATCH")]


@pytest.fixture
def site(ecocompute, tmp_path):
    (tmp_path / "bin").mkdir()
    for name in ("sbatch", "squeue", "sacct", "scontrol"):
        program = tmp_path / "bin" / name
        command = f"{sys.executable} -S {STAND_IN / 'slurm.py'} {tmp_path / 'site.json'} {name}"
        program.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        program.chmod(0o755)
    ecocompute.env["PATH"] = f"{tmp_path / 'bin'}:{os.environ['PATH']}"
    return Site(tmp_path)


def test_more_cells_than_may_be_submitted_follow_as_tasks_end(site, sweep):
    site.set(most_jobs=2, runs_jobs=True)
    sweep.plan(sensor="none", tokens=1, matrix={"seed": [1, 2, 3, 4, 5]})
    outcome = sweep("--slurm", "--json")
    assert statuses(outcome) == ["complete"] * 5
    assert sum(job["size"] for job in site.state()["jobs"]) == 5
    assert len(list(sweep.out.glob("slurm/*"))) == len(site.state()["jobs"])


def test_a_detached_sweep_submits_what_the_limit_allows(site, sweep):
    sweep.plan(matrix={"seed": [1, 2, 3, 4, 5]})
    site.set(most_jobs=0)
    assert "AssocMaxSubmitJobLimit" in sweep("--slurm", expect=4).stderr
    site.set(most_jobs=3)
    outcome = sweep("--slurm", "--detach", "--json")
    assert statuses(outcome) == ["queued"] * 3 + ["pending"] * 2
    assert "when you run this again" in outcome.stderr
    site.set(most_jobs=9)
    assert statuses(sweep("--slurm", "--detach", "--json")) == ["queued"] * 5
    assert sum(job["size"] for job in site.state()["jobs"]) == 5


@pytest.mark.parametrize(
    ("flags", "env"),
    [
        (["--sbatch=--cluster=far"], {}),
        (["--sbatch=-p gpu -M far"], {}),
        ([], {"SBATCH_CLUSTERS": "far"}),
        ([], {"SLURM_CLUSTERS": "far"}),
    ],
)
def test_jobs_on_another_cluster_are_followed(site, sweep, flags, env):
    sweep.plan()
    assert "scancel --clusters=far 1" in sweep("--slurm", "--detach", *flags, env=env).stdout
    assert statuses(sweep("--slurm", "--detach", "--json")) == ["queued"]
    assert [job["cluster"] for job in site.state()["jobs"]] == ["far"]


@pytest.mark.parametrize(
    ("option", "env", "gres"),
    [
        ("--gres=lscratch:50", {}, "lscratch:50,gpu:1"),
        ("-p gpu --gres 'lscratch:50'", {}, "lscratch:50,gpu:1"),
        ("-p gpu", {"SBATCH_GRES": "lscratch:50"}, "lscratch:50,gpu:1"),
        ("--gres=lscratch:50,gpu:a100:1", {}, "lscratch:50,gpu:a100:1"),
        ("--comment='--gpus=1' --gpu-bind=closest", {}, "gpu:1"),
        ("--tres-per-task=cpu=4,gres/gpu:a100=1", {}, None),
        ("-p gpu", {"SBATCH_TRES_PER_TASK": "gres/gpu:1"}, None),
        ("-G1", {}, None),
    ],
)
def test_a_job_asks_for_one_gpu(site, sweep, option, env, gres):
    sweep.plan()
    sweep("--slurm", "--detach", f"--sbatch={option}", env=env)
    asked = [line.removeprefix("--gres=") for line in site.asked() if line.startswith("--gres=")]
    assert asked[-1:] == ([gres] if gres else [])
    assert site.state()["jobs"][0]["gres_variable"] is None


def test_a_job_asks_for_the_cpus_and_memory_that_it_needs(site, sweep):
    def resources(*flags, **plan):
        sweep.plan(**plan)
        said = sweep("--slurm", "--detach", *flags).stderr
        return [line for line in site.asked() if "gres" not in line], said

    assert resources(model="acme/a-1b")[0] == ["--cpus-per-task=2", "--mem=10G"]
    assert resources(model="acme/a-30b", threads=8)[0] == ["--cpus-per-task=8", "--mem=68G"]
    assert resources("--sbatch=-c 1 --mem-per-gpu=9G", seed=2)[0] == ["-c 1 --mem-per-gpu=9G"]
    assert resources(model="acme/unsized")[0] == ["--cpus-per-task=2"]
    site.set(forbids="--mem")
    asked, said = resources(seed=3)
    assert asked == []
    assert "the cluster's defaults" in said


def test_accounting_tells_how_a_forgotten_job_ended(site, sweep):
    sweep.plan(matrix={"seed": [1, 2, 3]})
    sweep("--slurm", "--detach")
    site.set(forgotten=True, accounts="1_0|TIMEOUT\n1_[1-2%1]|CANCELLED by 1000\n")
    reasons = [cell["reason"] for cell in sweep("--merge", "--json", expect=4).json["cells"]]
    assert reasons == ["job 1_0 ended as TIMEOUT"] + [
        f"job 1_{n} ended as CANCELLED" for n in (1, 2)
    ]
    site.set(accounts=None)
    assert statuses(sweep("--merge", "--json")) == ["pending"] * 3
