"""Prediction error on rows that `advise` has not seen, beside the reference's curve.

    python bench/holdout/holdout.py [--binary build/bin/ecocompute] [--json]

Exits 1 if a figure misses its target. docs/advice.md has the method and the current figures.
"""

import argparse
import csv
import json
import shutil
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

ROOT = Path(__file__).resolve().parents[2]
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
LEAST_COVERAGE = 0.9
WIDEST_NF4 = 40
REFERENCE_FLOOR = {"NF4": -75, "INT8": -50}

# A row of observations.csv, with its session's columns.
Row = dict[str, str]


@dataclass
class Score:
    held_out: str
    precision: str
    rows: int
    reference_error: float | None
    error: float
    coverage: float
    width: float
    wrong_signs: int

    def meets_targets(self) -> bool:
        most = MOST_ERROR.get((self.held_out, self.precision))
        if most is None:
            return self.wrong_signs == 0
        narrow = self.precision != "NF4" or self.width < WIDEST_NF4
        return self.error <= most and self.coverage >= LEAST_COVERAGE and narrow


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


def advise(binary: Path, folder: Path, row: Row) -> tuple[float, float, float]:
    """Asks by size alone: the model's name would tell its depth."""
    command = [str(binary), "advise", "--json", "--evidence", str(folder)]
    command += ["--gpu", row["gpu_model"], "--stack", row["stack_id"]]
    command += ["--params-b", row["params_b"], "--precision", row["precision"]]
    answer = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
    low, high = answer["confidence_interval"]
    return answer["delta_percent"], low, high


def score(binary: Path, held_out: str, precision: str) -> Score:
    rows = read_rows()
    answers = []
    reference_errors = []
    with tempfile.TemporaryDirectory() as folder:
        for targets, hidden in folds(rows, held_out, precision):
            kept = [row for row in rows if row not in hidden]
            write_tables(Path(folder), kept)
            answers += [(delta(row), *advise(binary, Path(folder), row)) for row in targets]
            if curve := reference_curve(kept, targets[0]):
                reference_errors += [abs(curve(size(row)) - delta(row)) for row in targets]
    return Score(
        held_out,
        precision,
        rows=len(answers),
        reference_error=fmean(reference_errors) if reference_errors else None,
        error=fmean(abs(guess - truth) for truth, guess, _, _ in answers),
        coverage=fmean(low <= truth <= high for truth, _, low, high in answers),
        width=fmean(high - low for _, _, low, high in answers),
        wrong_signs=sum(low * high > 0 and low * truth < 0 for truth, _, low, high in answers),
    )


def print_table(scores: list[Score]) -> None:
    print("Mean absolute error and interval width, in points")
    print(f"{'held out':<35}rows  reference  ours  target  covered  width  wrong signs")
    for s in scores:
        target = MOST_ERROR.get((s.held_out, s.precision), "")
        reference = "" if s.reference_error is None else f"{s.reference_error:.1f}"
        print(
            f"{s.held_out:<30}{s.precision:<5}{s.rows:>4}{reference:>11}{s.error:>6.1f}{target:>8}"
            f"{s.coverage:>9.0%}{s.width:>7.0f}{s.wrong_signs:>13}"
        )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, default=ROOT / "build" / "bin" / "ecocompute")
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    scores = [
        score(arguments.binary, held_out, precision)
        for held_out in (ONE_SIZE, ALL_BUT_MIDDLE, WHOLE_PAIR)
        for precision in ("NF4", "INT8")
    ]
    if arguments.json:
        print(json.dumps([vars(each) for each in scores], indent=2))
    else:
        print_table(scores)
    return 0 if all(each.meets_targets() for each in scores) else 1


if __name__ == "__main__":
    raise SystemExit(main())
