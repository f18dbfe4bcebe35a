"""slurm.py STATE_FILE COMMAND ARGUMENT...: a site with accounting, limits and several clusters.

The real Slurm of the tests has none of these, since they take a database.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

file, command, *arguments = sys.argv[1:]
state = json.loads(Path(file).read_text())
options = dict(argument.partition("=")[::2] for argument in arguments)
cluster = options.get("--clusters", os.environ.get("SLURM_CLUSTERS"))
live = [job for job in state["jobs"] if job["state"] == "PENDING"]


def sbatch():
    size = int(options["--array"].split("%")[0].split("-")[1]) + 1
    text = Path(arguments[-1]).read_text()
    if size + sum(job["size"] for job in live) > state.get("most_jobs", 1000):
        sys.exit(
            "sbatch: error: AssocMaxSubmitJobLimit\nsbatch: error: Batch job submission failed: "
            "Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)"
        )
    if "forbids" in state and state["forbids"] in text:
        sys.exit("sbatch: error: Memory specification can not be satisfied")
    job = {"size": size, "script": arguments[-1], "text": text, "cluster": cluster}
    state["jobs"].append(job | {"state": "PENDING", "gres_variable": os.environ.get("SBATCH_GRES")})
    print(f"{len(state['jobs'])};{cluster}" if cluster else len(state["jobs"]))


def squeue():
    """With `runs_jobs`, one array has ended each time."""
    for job in live[:1] if state.get("runs_jobs") else []:
        for index in range(job["size"]):
            env = os.environ | {"SLURM_ARRAY_TASK_ID": str(index), "SLURM_JOB_ID": "1"}
            subprocess.run(["sh", job["script"]], env=env, capture_output=True, check=True)
        job["state"] = "COMPLETED"
    if cluster:
        print(f"CLUSTER: {cluster}")
    for number, job in enumerate(state["jobs"], 1):
        if job["cluster"] == cluster and not state.get("forgotten"):
            for index in range(job["size"]):
                print(number, index, job["state"], "None", job["script"], sep="\t")


def sacct():
    print(state.get("accounts") or sys.exit("Slurm accounting storage is disabled"))


def scontrol():
    print("MaxArraySize = 1001")


{each.__name__: each for each in (sbatch, squeue, sacct, scontrol)}[command]()
Path(file).write_text(json.dumps(state))
