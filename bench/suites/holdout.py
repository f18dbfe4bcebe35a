"""Prediction error on rows that `advise` has not seen, beside the reference's curve.

docs/predictions.md has the method and the current figures.
"""

import csv
import shutil
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import fmean

from harness.figure import Figure
from support.paths import ROOT

TABLES = ROOT / "data" / "evidence"

ONE_SIZE = "one size of a series"
ALL_BUT_MIDDLE = "all sizes but the middle one"
WHOLE_PAIR = "the whole card and stack"
MOST_ERROR = {
    (ONE_SIZE, "NF4"): 6,
    (ONE_SIZE, "INT8"): 25,
    (ALL_BUT_MIDDLE, "NF4"): 7,
    (ALL_BUT_MIDDLE, "INT8"): 35,
}
LEAST_COVERAGE = 90
WIDEST_NF4 = 40
REFERENCE_FLOOR = {"NF4": -75, "INT8": -50}

# A row of observations.csv, with its session's columns.
Row = dict[str, str]


def read_rows() -> list[Row]:
    with (TABLES / "sessions.csv").open(newline="") as file:
        sessions = {row["session_id"]: row for row in csv.DictReader(file)}
    with (TABLES / "observations.csv").open(newline="") as file:
        return [sessions[row["session_id"]] | row for row in csv.DictReader(file)]


def size(row: Row) -> float:
    return float(row["params_b"])


def delta(row: Row) -> float:
    return float(row["delta_pct"])


def folds(rows: list[Row], held_out: str, precision: str) -> Iterator[tuple[list[Row], list[Row]]]:
    """The rows to predict, and all the rows to hide meanwhile."""
    pairs = defaultdict(list)
    for row in rows:
        pairs[row["gpu_model"], row["stack_id"]].append(row)
    for pair in pairs.values():
        series = [r for r in pair if r["precision"] == precision and r["batch_size"] == "1"]
        sizes = sorted({size(row) for row in series})
        if len(sizes) < 3:
            continue
        middle = sizes[len(sizes) // 2]
        hidden_sizes = {
            ONE_SIZE: [{one} for one in sizes],
            ALL_BUT_MIDDLE: [set(sizes) - {middle}],
            WHOLE_PAIR: [set(sizes)],
        }[held_out]
        for hidden in hidden_sizes:
            # The pair's other precisions go too: NF4_DQ at a hidden size would give NF4 away.
            yield [r for r in series if size(r) in hidden], [r for r in pair if size(r) in hidden]


def reference_curve(rows: list[Row], like: Row) -> Callable[[float], float] | None:
    """A - S N / (N + N*) by least squares, over all cards and stacks of one architecture."""
    keys = ("gpu_arch", "precision", "batch_size")
    pool = [row for row in rows if all(row[key] == like[key] for key in keys)]
    if not pool:
        return None
    deltas = [delta(row) for row in pool]

    def fit(half: float) -> tuple[float, float, float, float]:
        shares = [size(row) / (size(row) + half) for row in pool]
        mean_share, mean_delta = fmean(shares), fmean(deltas)
        points = list(zip(shares, deltas, strict=True))
        spread = sum((x - mean_share) ** 2 for x in shares)
        slope = sum((x - mean_share) * y for x, y in points) / spread if spread > 1e-12 else 0
        fall = max(-slope, 0)
        start = mean_delta + fall * mean_share
        return sum((start - fall * x - y) ** 2 for x, y in points), start, fall, half

    _, start, fall, half = min(fit(0.1 * 1.05**step) for step in range(142))
    return lambda n: max(start - fall * n / (n + half), REFERENCE_FLOOR[like["precision"]])


def write_tables(folder: Path, rows: list[Row]) -> None:
    shutil.copy(TABLES / "sessions.csv", folder)
    columns = (TABLES / "observations.csv").read_text().partition("\n")[0].split(",")
    with (folder / "observations.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, columns, extrasaction="ignore")
        writer.writeheader()
        writer.writerows(rows)


def advise(program, row: Row) -> tuple[float, float, float]:
    """Asks by size alone: the model's name would tell its depth."""
    flags = ["--gpu", row["gpu_model"], "--stack", row["stack_id"]]
    flags += ["--params-b", row["params_b"], "--precision", row["precision"]]
    answer = program("advise", "--json", "--evidence", program.folder, *flags).expect(0).json
    low, high = answer["confidence_interval"]
    return answer["delta_percent"], low, high


def score(program, held_out: str, precision: str) -> Iterator[Figure]:
    rows = read_rows()
    answers = []
    reference_errors = []
    for targets, hidden in folds(rows, held_out, precision):
        kept = [row for row in rows if row not in hidden]
        write_tables(program.folder, kept)
        answers += [(delta(row), *advise(program, row)) for row in targets]
        if curve := reference_curve(kept, targets[0]):
            reference_errors += [abs(curve(size(row)) - delta(row)) for row in targets]
    error = fmean(abs(guess - truth) for truth, guess, _, _ in answers)
    coverage = 100 * fmean(low <= truth <= high for truth, _, low, high in answers)
    width = fmean(high - low for _, _, low, high in answers)
    wrong_signs = sum(low * high > 0 and low * truth < 0 for truth, _, low, high in answers)

    beside = {"rows": len(answers)}
    if reference_errors:
        beside["the reference's curve"] = fmean(reference_errors)
    most = MOST_ERROR.get((held_out, precision))
    widest = ("under", WIDEST_NF4) if most and precision == "NF4" else None
    what = f"{precision} without {held_out}"
    yield Figure(f"{what}, error", error, "points", beside, most and ("at most", most))
    yield Figure(f"{what}, covered", coverage, "%", goal=most and ("at least", LEAST_COVERAGE))
    yield Figure(f"{what}, width", width, "points", goal=widest)
    yield Figure(f"{what}, wrong signs", wrong_signs, "", goal=None if most else ("at most", 0))


def figures(program):
    for held_out in (ONE_SIZE, ALL_BUT_MIDDLE, WHOLE_PAIR):
        for precision in ("NF4", "INT8"):
            yield from score(program, held_out, precision)
