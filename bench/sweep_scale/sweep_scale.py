#!/usr/bin/env python3
"""Times planning and merging a sweep of 500 cells and of 5,000.

One real session of three arms and four repeats, measured on the stand-in card, is copied into every
cell with another id, model and result. The baseline is Python's json module reading the same files.
Needs the targets `ecocompute` and `test_programs`; ECOCOMPUTE_BUILD names another build folder.
"""

import json
import math
import resource
import shutil
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tests"))

from support.measuring import Measure
from support.program import Program
from support.scripted_worker import ScriptedWorker
from support.sweeping import Sweep

SIZES = (500, 5000)
TRIALS = 3
BATCH_SIZES = [1, 2, 4, 8, 16]
PROMPT_TOKENS = [32, 64, 128, 256, 512]
ARMS = ["NF4", "INT8"]


def cpu_seconds():
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def best_time(work, before=lambda: None):
    """The least wall and CPU seconds of several trials."""
    walls, cpus = [], []
    for _ in range(TRIALS):
        before()
        wall, cpu = time.perf_counter(), cpu_seconds()
        work()
        walls.append(time.perf_counter() - wall)
        cpus.append(cpu_seconds() - cpu)
    return min(walls), min(cpus)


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

    def read_files():
        for path in sweep.out.glob("*/*.json"):
            json.loads(path.read_bytes())

    times = {"plan (--dry-run)": best_time(lambda: sweep("--dry-run"))}
    fill_cells(sweep, session)
    times["plan and merge"] = best_time(sweep, before=empty_store)
    assert len(sweep.rows(status="complete")) == cells * (len(ARMS) + 1)
    assert len(sweep.stored()) == cells * len(ARMS)
    times["baseline: json.loads"] = best_time(read_files)
    return times


def main():
    with tempfile.TemporaryDirectory() as folder, closing(Program(folder)) as program:
        program.install_gpu()
        worker = ScriptedWorker(folder)
        session = Measure(program, worker)(precision=ARMS, repeats=4).session
        small, large = (time_sweep(Sweep(program, worker), session, cells) for cells in SIZES)
    print(f"{'seconds (CPU)':22}{SIZES[0]:>10} cells{SIZES[1]:>10} cells   growth")
    for name in small:
        columns = "".join(f"{f'{t[name][0]:.2f} ({t[name][1]:.2f})':>16}" for t in (small, large))
        print(f"{name:22}{columns}{large[name][0] / small[name][0]:8.1f}x")


if __name__ == "__main__":
    main()
