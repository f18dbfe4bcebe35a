"""Short measurements of the scripted worker, and the files that they leave."""

from dataclasses import dataclass
from pathlib import Path

from support.program import Outcome, read_json

# At the worker's 100 tokens/s one generation outlasts the instant field's settling time. So the
# first generation is the warm-up, and the second and third are the window.
SHORT_PLAN = {
    "model": "acme/tiny-1b",
    "precision": "NF4",
    "tokens": 35,
    "iterations": 2,
    "warmup": 1,
    "repeats": 1,
    "cooldown": 0,
    "seed": 1,
}
FIRST_CALL_IN_WINDOW = 2


def as_flags(options):
    """True is a bare flag, None and False leave a flag out, and a list repeats it."""
    flags = []
    for name, values in options.items():
        for value in values if isinstance(values, list) else [values]:
            if value is not None and value is not False:
                flags += ["--" + name.replace("_", "-")] + ([] if value is True else [str(value)])
    return flags


@dataclass
class Measurement(Outcome):
    out: Path

    @property
    def session(self):
        return read_json(self.out / "session.json")

    @property
    def runs(self):
        return self.session["runs"]

    @property
    def warnings(self):
        return "\n".join(self.session["warnings"])

    def run(self, arm, repeat=1):
        (run,) = [r for r in self.runs if (r["arm"], r["repeat"]) == (arm, repeat)]
        return run

    def result(self, arm):
        (result,) = [r for r in self.session["results"] if r["arm"] == arm]
        return result

    def energy_path(self, arm, repeat=1):
        return self.out / self.run(arm, repeat)["energy_json"]

    def energy(self, arm, repeat=1):
        return read_json(self.energy_path(arm, repeat))

    def flat_report(self, arm):
        return read_json(self.out / self.result(arm)["report"])


class Measure:
    """`ecocompute measure` on the scripted worker. Keywords are flags, over SHORT_PLAN."""

    def __init__(self, program, worker):
        self.program = program
        self.worker = worker
        self.out = program.folder / "out"

    def start(self, env=None, **options):
        engine = {"engine": "worker", "worker_cmd": self.worker.command, "out": self.out}
        return self.program.start("measure", *as_flags(SHORT_PLAN | engine | options), env=env)

    def finish(self, running, out=None):
        outcome = running.wait()
        return Measurement(outcome.code, outcome.stdout, outcome.stderr, Path(out or self.out))

    def __call__(self, expect=0, **options):
        return self.finish(self.start(**options), options.get("out")).expect(expect)


def own_arms(*names):
    """Flags for arms that only the worker knows, so that one session can hold many cases."""
    return {"precision": None, "arm": [f"{name}=acme/tiny-1b" for name in names]}


def mean_watts(run):
    return run["joules"] / run["seconds"]


def snapshot(folder):
    """Every file under a folder but the empty lock, with its bytes."""
    files = (path for path in Path(folder).rglob("*") if path.is_file() and path.name != ".lock")
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}
