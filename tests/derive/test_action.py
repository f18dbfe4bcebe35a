"""The GitHub Action: actionlint reads it, and its steps run as a runner would run them."""

import re
import shlex
import shutil
import subprocess

import pytest
import yaml

from support.measuring import SHORT_PLAN, as_flags
from support.paths import BINARY, ROOT
from support.waiting import wait_until

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())


def start_step(ecocompute, step, given):
    inputs = {name: entry.get("default") for name, entry in ACTION["inputs"].items()}
    inputs |= {"command": str(BINARY)} | given
    if "if" in step and not inputs[re.fullmatch(r"inputs\.(\S+) != ''", step["if"])[1]]:
        return None
    folder = ecocompute.folder
    runner = {
        "RUNNER_TEMP": str(folder),
        "GITHUB_ACTION_PATH": str(ROOT),
        "GITHUB_OUTPUT": str(folder / "outputs"),
        "GITHUB_STEP_SUMMARY": str(folder / "summary"),
    }
    env = {name: inputs[value.split()[1][7:]] for name, value in step["env"].items()}
    shell = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]]
    return subprocess.Popen(shell, env=ecocompute.env | runner | env, cwd=folder)


def run_action(ecocompute, **given):
    """The exit code of the step that failed, or 0, and the outputs."""
    outputs = ecocompute.folder / "outputs"
    outputs.write_text("")
    code = 0
    for step in ACTION["runs"]["steps"]:
        if (running := start_step(ecocompute, step, given)) and (code := running.wait()):
            break
    return code, dict(line.split("=", 1) for line in outputs.read_text().splitlines())


def worker_flags(worker):
    plan = {"engine": "worker", "worker_cmd": worker.command, "model": "acme/tiny-1b"}
    return shlex.join(as_flags(SHORT_PLAN | plan))


def test_it_measures_compares_and_fails_on_a_regression(ecocompute, gpu, worker, tmp_path):
    plan = {"engine": "worker", "worker_cmd": worker.command, "model": "$(touch expanded) 1b"}
    flags = shlex.join(as_flags(SHORT_PLAN | plan | {"repeats": 3, "precision": None}))
    flags += " --arm NF4=x --baseline NF4"
    assert run_action(ecocompute, measure=flags, out="my baseline") == (0, {})
    worker.arm("NF4", watts=400)
    code, outputs = run_action(ecocompute, measure=flags, baseline="my baseline")
    comment = (tmp_path / outputs["comment"]).read_text()
    assert code == 1 and "NF4 got worse" in comment
    assert (tmp_path / "summary").read_text().endswith(comment)
    assert not (tmp_path / "expanded").exists()
    # The scripted worker shows no predictions, so this limit has nothing to judge.
    limits = {"max-regression": "1000", "max-kl-regression": "0.01", "out": "third"}
    assert run_action(ecocompute, measure=flags, baseline="my baseline", **limits)[0] == 4
    assert run_action(ecocompute, measure="--no-such-flag", baseline="my baseline") == (64, {})


def test_a_failed_measurement_has_a_summary_with_its_cause(ecocompute, gpu, worker, tmp_path):
    worker.fault("crash", precision="NF4")
    assert run_action(ecocompute, measure=worker_flags(worker))[0] == 4
    summary = (tmp_path / "summary").read_text()
    assert "exit code 4" in summary and "the worker exited with status" in summary
    assert "| FP16 |" in summary
    # The session that is in the way is not shown as if it were this one's.
    (tmp_path / "summary").unlink()
    assert run_action(ecocompute, measure=worker_flags(worker))[0] == 64
    summary = (tmp_path / "summary").read_text()
    assert "already holds a session" in summary and "| FP16 |" not in summary


@pytest.mark.parametrize(
    ("given", "code", "cause"),
    [
        ({"measure": "--rate 1000000"}, 64, "Lower --rate"),
        ({"measure": "--model 'open"}, 64, "quote that is never closed"),
        ({"measure": "--prompts absent.txt"}, 3, "cannot read absent.txt"),
        ({"measure": "--sensor nvml"}, 4, "--sensor nvml cannot be used"),
        ({"measure": "", "command": "./absent"}, 127, "./absent: No such file"),
    ],
)
def test_every_early_ending_has_a_summary(ecocompute, tmp_path, given, code, cause):
    assert run_action(ecocompute, **given) == (code, {})
    assert cause in (tmp_path / "summary").read_text()
    assert not list(tmp_path.glob("ecocompute-log-*"))


def test_a_comparison_that_cannot_be_made_has_a_summary(ecocompute, tmp_path):
    given = {"baseline": "absent", "out": str(ROOT / "tests/released/written/whole")}
    assert start_step(ecocompute, ACTION["runs"]["steps"][1], given).wait() == 3
    summary = (tmp_path / "summary").read_text()
    assert "could not be compared" in summary and "absent" in summary


def test_a_cancelled_job_stops_the_measurement_and_says_so(ecocompute, worker, tmp_path):
    worker.fault("hang", op="load")
    running = start_step(ecocompute, ACTION["runs"]["steps"][0], {"measure": worker_flags(worker)})
    wait_until(lambda: worker.log("hanging"), "the first model loads")
    running.terminate()
    assert running.wait() == 130
    assert "It was interrupted" in (tmp_path / "summary").read_text()


@pytest.mark.skipif(not shutil.which("actionlint"), reason="needs actionlint")
def test_actionlint_accepts_the_example_and_the_actions_steps(tmp_path):
    workflows = tmp_path / ".github/workflows"
    workflows.mkdir(parents=True)
    (tmp_path / ".git").mkdir()
    (tmp_path / "ecocompute").mkdir()
    shutil.copy(ROOT / "action.yml", tmp_path / "ecocompute")
    shutil.copy(ROOT / "examples/gate/github-actions.yml", workflows)
    # It reads the steps of workflows only.
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    job = {"runs-on": "ubuntu-latest", "steps": ACTION["runs"]["steps"]}
    wrapped = {"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"action": job}}
    (workflows / "steps.yml").write_text(yaml.safe_dump(wrapped))
    done = subprocess.run(["actionlint", "-verbose"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0 and "0 errors in 2 files" in done.stderr, done.stdout + done.stderr
