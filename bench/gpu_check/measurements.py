"""The checks that go through ecocompute itself."""

import json
import math
import os
import shlex
import signal
import subprocess
import sys
import tempfile
from collections import defaultdict, deque
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from witness import TOKENS_PER_S

Json = dict[str, Any]

# Short enough for a step on a 7B model, where INT8 makes about 10 tokens a second. Flags after "--"
# replace these.
SHORT_PLAN = {
    "--tokens": "64",
    "--iterations": "4",
    "--warmup": "1",
    "--repeats": "2",
    "--cooldown": "10",
}
RESULT_KEYS = ("n", "joules_per_token", "tokens_per_s", "watts", "delta_percent")
STOPPING_S = 15


def json_of(command: list[Any], request: str = "", env: dict[str, str] | None = None) -> Json:
    """A measurement that fails in part still prints its session, so the exit code is no test."""
    last_words: deque[str] = deque(maxlen=3)
    with tempfile.TemporaryFile("w+") as question, tempfile.TemporaryFile() as answer:
        question.write(request)
        question.seek(0)
        process = subprocess.Popen(
            command,
            env=env,
            stdin=question,
            stdout=answer,
            stderr=subprocess.PIPE,
            errors="replace",
        )
        try:
            for line in process.stderr or []:
                sys.stderr.write(line)
                last_words.append(line.strip())
            process.wait()
        finally:
            stop(process)
        answer.seek(0)
        try:
            return dict(json.load(answer))
        except ValueError:
            program = shlex.join(map(str, command[:2]))
            said = " ".join(last_words)
            raise OSError(f"{program} exited with {process.returncode}: {said}") from None


def stop(process: subprocess.Popen[str]) -> None:
    """As Ctrl-C does, so that a measurement keeps its finished repeats."""
    process.send_signal(signal.SIGINT)
    with suppress(subprocess.TimeoutExpired):
        process.wait(STOPPING_S)
    process.kill()


@dataclass
class Meter:
    binary: Path
    libexec: Path
    python: str
    uuid: str
    out: Path

    def measure(self, name: str, flags: list[str]) -> Json:
        """Into a folder of its own, going on from whatever an earlier check left there."""
        where = ["--device", self.uuid, "--sensor", "nvml", "--out", self.out / name, "--resume"]
        return json_of([self.binary, "measure", "--json", *where, *flags])

    @cached_property
    def worker(self) -> Json:
        """What the transformers worker says of itself."""
        worker = self.libexec / "transformers-worker/main.py"
        environment = os.environ | {"CUDA_VISIBLE_DEVICES": self.uuid}
        description = json_of([self.python, worker], '{"op":"describe"}', env=environment)
        if problem := description.get("error") or description["why_no_card"]:
            raise OSError(f"{self.python} cannot run a model on the card: {problem}")
        return description

    def compare_joules(self, seconds: float) -> list[Json]:
        record = self.out / "witness.json"
        witness = [self.python, "-B", Path(__file__).with_name("witness.py")]
        command = shlex.join(map(str, [*witness, self.python, self.uuid, record]))
        tokens = math.ceil(seconds * TOKENS_PER_S)
        plan = f"--precision FP16 --tokens {tokens} --iterations 1 --warmup 1"
        flags = [*plan.split(), "--repeats", "1", "--no-quality", "--worker-cmd", command]
        (run,) = self.measure("window", [*flags, "--timeout", str(seconds + 600)])["runs"]
        if run["status"] != "ok":
            raise OSError(run["error"])
        seen = json.loads(record.read_text())
        meters = {
            "ecocompute": (run["joules"], run["seconds"], None),
            "plain counter": (seen["counter_joules"], seen["seconds"], None),
            "Zeus": (seen["zeus_joules"], seen["seconds"], seen["why_no_zeus"]),
        }
        return [
            {
                "meter": meter,
                "joules": joules,
                "seconds": None if joules is None else window_s,
                "ours_above_percent": 100 * (run["joules"] / joules - 1) if joules else None,
                "note": note,
            }
            for meter, (joules, window_s, note) in meters.items()
        ]

    def compare_precisions(
        self, name: str, shape: str, precisions: list[str], extra: list[str]
    ) -> list[Json]:
        given = {flag.partition("=")[0] for flag in extra}
        plan = SHORT_PLAN | {"--precision": ",".join(precisions)}
        flags = [word for pair in plan.items() if pair[0] not in given for word in pair]
        source = ["--python", self.python, "--model", f"synthetic:{shape}"]
        self.measure(name, [*source, *flags, *extra])
        return self.saved_results(name)

    def saved_session(self, name: str) -> Json:
        path = self.out / name / "session.json"
        return dict(json.loads(path.read_text())) if path.exists() else defaultdict(list)

    def saved_results(self, name: str) -> list[Json]:
        session = self.saved_session(name)
        errors = {run["arm"]: run["error"] for run in session["runs"] if run["status"] != "ok"}
        return [
            {"arm": result["arm"]}
            | {key: result[key] for key in (*RESULT_KEYS, "confidence_interval", "withheld")}
            | {"error": errors.get(result["arm"])}
            for result in session["results"]
        ]

    def warnings_of(self, name: str) -> list[Json]:
        return [{"warning": warning} for warning in self.saved_session(name)["warnings"]]
