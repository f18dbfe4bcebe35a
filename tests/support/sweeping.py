"""Short sweeps of the scripted worker, and the files that they leave."""

import csv
import json

from support.measuring import SHORT_PLAN
from support.program import read_json


class Sweep:
    """`ecocompute sweep` on a plan whose keys are those of `plan()`, over SHORT_PLAN."""

    def __init__(self, program, worker):
        self.program = program
        self.worker = worker
        self.path = program.folder / "plan.yaml"
        self.out = program.folder / "sweep"

    def plan(self, **keys):
        keys = SHORT_PLAN | {"worker_cmd": self.worker.command, "no_quality": True} | keys
        self.path.write_text("".join(f"{k}: {json.dumps(v)}\n" for k, v in keys.items()))

    def start(self, *flags, **options):
        return self.program.start("sweep", self.path, "--out", self.out, *flags, **options)

    def __call__(self, *flags, expect=0, **options):
        return self.start(*flags, **options).wait().expect(expect)

    def cells(self, *flags):
        return self("--dry-run", "--json", *flags).json["cells"]

    def folders(self):
        """Of the cells, in the plan's order."""
        return [self.out / cell["cell"] for cell in self.cells("--gpu", "H100")]

    def rows(self, **match):
        with open(self.out / "results.csv", newline="", encoding="utf-8") as table:
            rows = list(csv.DictReader(table))
        return [row for row in rows if all(row[key] == value for key, value in match.items())]

    def stored(self):
        return self.program("list", "--mine", "--json").expect(0).json

    def models_loaded(self):
        return [entry["request"]["model"] for entry in self.worker.log("load")]


def session_in(folder):
    return read_json(folder / "session.json")


def statuses(outcome):
    return [cell["status"] for cell in outcome.json["cells"]]
