"""Whole-process time of `advise` and `gate`, beside that of starting the binary at all."""

import csv
import random
from pathlib import Path

from harness.figure import Figure
from harness.process import our_cost

RUNS = 31
STORE_ROWS = 10_000
TARGET_MS = {0: 30, STORE_ROWS: 200}
QUESTION = ["--gpu", "4090", "--params-b", "2", "--json"]
COMMANDS = {
    "advise": ["advise", *QUESTION, "--precision", "NF4"],
    "advise, all precisions": ["advise", *QUESTION],
    "advise, a server's formats": ["advise", "--gpu=H100", "--model=8B", "--engine=vllm", "--json"],
    "gate": ["gate", *QUESTION, "--precision", "INT8"],
}


def write_runs(path: Path, rows: int = STORE_ROWS) -> None:
    """Invented runs, nearly each with a size, batch, card and stack of its own."""
    chance = random.Random(1)
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        setup = ["session", "gpu", "bitsandbytes", "model", "params_b", "precision", "batch_size"]
        writer.writerow([*setup, "energy_j_per_1k_tok", "fp16_energy_j_per_1k_tok"])
        for run in range(rows):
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


def figures(program):
    for rows, most_ms in TARGET_MS.items():
        if rows:
            write_runs(program.folder / "runs.csv")
            program("import", "runs.csv").expect(0)
        starting = our_cost(program, "--version", runs=RUNS)
        for name, flags in COMMANDS.items():
            # A locked gate exits 1.
            cost = our_cost(program, *flags, runs=RUNS, expect=(0, 1))
            beside = {"--version": 1000 * starting.seconds, "CPU": 1000 * cost.cpu_seconds}
            what = f"{name}, {rows:,} stored rows"
            yield Figure(what, 1000 * cost.seconds, "ms", beside, ("under", most_ms))
