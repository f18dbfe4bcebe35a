"""Planning and merging a sweep of 500 cells and of 5,000, beside Python parsing the same files.

One real session of three arms and four repeats, measured on the stand-in card, is copied into every
cell with another id, model and result.
"""

import json
import math
import shutil
import sys

from harness.figure import Figure, growth
from harness.process import BASELINES, cost_of, our_cost
from support.measuring import Measure
from support.scripted_worker import ScriptedWorker
from support.sweeping import Sweep

SIZES = (500, 5000)
TRIALS = 3
BATCH_SIZES = [1, 2, 4, 8, 16]
PROMPT_TOKENS = [32, 64, 128, 256, 512]
ARMS = ["NF4", "INT8"]


def fill_cells(sweep, session):
    for number, cell in enumerate(sweep.cells()):
        settings = cell["settings"]
        params_b = float(settings["params_b"])
        session["id"] = f"copy-{number}"
        session["plan"] |= {
            "model": settings["model"],
            "params_b": params_b,
            "batch_size": int(settings["batch_size"]),
            "prompt_tokens": int(settings["prompt_tokens"]),
        }
        baseline, *arms = session["results"]
        for result in arms:
            delta = 20 - 15 * math.log(params_b) + math.sin(number)
            result["delta_percent"] = delta
            result["confidence_interval"] = [delta - 2, delta + 2]
            result["joules_per_token"] = baseline["joules_per_token"] * (1 + delta / 100)
        folder = sweep.out / cell["cell"]
        folder.mkdir(parents=True)
        (folder / "session.json").write_text(json.dumps(session, indent=2))
        attempt = {"format": "ecocompute-cell/1", "node": "node", "boot": "boot-0"}
        (folder / "cell.json").write_text(json.dumps(attempt))


def time_sweep(sweep, session, cells):
    count = cells // (len(BATCH_SIZES) * len(PROMPT_TOKENS))
    sizes = [round(0.5 + 9 * index / count, 3) for index in range(count)]
    models = [{"model": f"acme/model-{size}b", "params_b": size} for size in sizes]
    matrix = {"size": models, "batch_size": BATCH_SIZES, "prompt_tokens": PROMPT_TOKENS}
    sweep.out = sweep.program.folder / f"sweep-{cells}"
    sweep.plan(precision=ARMS, repeats=4, matrix=matrix)

    def empty_store():
        shutil.rmtree(sweep.program.home, ignore_errors=True)

    command = [sweep.program, "sweep", sweep.path, "--out", sweep.out]
    planning = our_cost(*command, "--dry-run", runs=TRIALS)
    fill_cells(sweep, session)
    merging = our_cost(*command, runs=TRIALS, before=empty_store)
    assert len(sweep.rows(status="complete")) == cells * (len(ARMS) + 1)
    assert len(sweep.stored()) == cells * len(ARMS)
    baseline = cost_of([sys.executable, BASELINES / "parse_json.py", sweep.out], None, TRIALS)
    beside = {
        "Python's json.loads alone": baseline.seconds,
        "planning alone": planning.seconds,
        "CPU": merging.cpu_seconds,
        "MB": merging.megabytes,
    }
    return Figure(f"Plan and merge {cells:,} cells", merging.seconds, "s", beside, ("under", 5))


def figures(program):
    program.install_gpu()
    worker = ScriptedWorker(program.folder)
    session = Measure(program, worker)(precision=ARMS, repeats=4).session
    small, large = (time_sweep(Sweep(program, worker), session, cells) for cells in SIZES)
    yield from (small, large, growth("cells", small, large))
