"""Whole-process time of `advise` and `gate`, beside that of starting the binary at all.

python bench/advise/advise_speed.py [--binary build/bin/ecocompute] [--runs 30] [--json]
"""

import argparse
import csv
import json
import os
import random
import resource
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

ROOT = Path(__file__).resolve().parents[2]
STORE_ROWS = 10_000
TARGET_MS = {0: 30, STORE_ROWS: 200}
QUESTION = ["--gpu", "4090", "--params-b", "2", "--json"]
COMMANDS = {
    "--version (baseline)": ["--version"],
    "advise": ["advise", *QUESTION, "--precision", "NF4"],
    "advise, all precisions": ["advise", *QUESTION],
    "gate": ["gate", *QUESTION, "--precision", "INT8"],
}


def write_runs(path: Path) -> None:
    """Invented runs, nearly each with a size, batch, card and stack of its own."""
    chance = random.Random(1)
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        setup = ["session", "gpu", "bitsandbytes", "model", "params_b", "precision", "batch_size"]
        writer.writerow([*setup, "energy_j_per_1k_tok", "fp16_energy_j_per_1k_tok"])
        for run in range(STORE_ROWS):
            size = round(chance.uniform(0.3, 14), 2)
            baseline = 1000 + 600 * size
            writer.writerow(
                [
                    f"session-{run // 4}",
                    chance.choice(["RTX 4090", "RTX 5090", "L40S", "H100", "T4"]),
                    f"0.{chance.randrange(41, 51)}.0",
                    f"acme/model-{size}b",
                    size,
                    chance.choice(["NF4", "INT8"]),
                    chance.choice([1, 1, 4, 16]),
                    baseline * 1.3 * size**-0.2 * chance.lognormvariate(0, 0.02),
                    baseline,
                ]
            )


def milliseconds(command: list[str], home: str) -> float:
    environment = os.environ | {"ECOCOMPUTE_HOME": home}
    start = time.perf_counter()
    code = subprocess.run(command, env=environment, stdout=subprocess.DEVNULL).returncode
    elapsed = time.perf_counter() - start
    # A locked gate exits 1.
    if code not in (0, 1):
        raise SystemExit(f"{command} exited {code}")
    return 1000 * elapsed


def cpu_ms_of_children() -> float:
    """Unlike elapsed time, it is little changed by a busy machine."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return 1000 * (usage.ru_utime + usage.ru_stime)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", default=str(ROOT / "build" / "bin" / "ecocompute"))
    parser.add_argument("--runs", type=int, default=30)
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    results = []
    with tempfile.TemporaryDirectory() as home:
        for rows, target in TARGET_MS.items():
            if rows:
                write_runs(Path(home, "runs.csv"))
                milliseconds([arguments.binary, "import", f"{home}/runs.csv"], home)
            for name, flags in COMMANDS.items():
                command = [arguments.binary, *flags]
                before = cpu_ms_of_children()
                times = [milliseconds(command, home) for _ in range(arguments.runs)]
                cpu = (cpu_ms_of_children() - before) / arguments.runs
                results.append((name, rows, round(median(times), 1), round(cpu, 1), target))
    if arguments.json:
        keys = ("command", "store_rows", "median_ms", "cpu_ms", "target_ms")
        print(json.dumps([dict(zip(keys, each, strict=True)) for each in results], indent=2))
        return
    print(f"{'command':<24}{'stored rows':>12}{'median ms':>11}{'CPU ms':>9}{'target':>8}")
    for result in results:
        print("{:<24}{:>12}{:>11}{:>9}{:>8}".format(*result))


if __name__ == "__main__":
    main()
