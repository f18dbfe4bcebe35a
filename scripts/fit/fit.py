"""Fits the constants of data/physics.csv to the bundled measurements, each within its bounds.

python scripts/fit/fit.py            rewrites the column `value`; needs numpy and scipy
"""

import csv
from collections import Counter
from pathlib import Path

import numpy as np
from scipy.optimize import least_squares

from physics import Array, Model
from tables import DATA, Row, all_rows, inputs_of, pairs_in, read

# A source counts as this many independent figures at most, however many rows it has.
SOURCE_WORTH = 12
TYPICAL_ERROR = {"speed": 0.15, "joules": 0.15, "speed ratio": 0.1, "joules ratio": 0.1}


def source_weights(sources: Array, weights: Array) -> Array:
    totals: Counter[str] = Counter()
    for source, weight in zip(sources, weights, strict=True):
        totals[source] += weight
    return weights * np.array([SOURCE_WORTH / (totals[each] + SOURCE_WORTH) for each in sources])


class Errors:
    """Predicted less measured, in natural logs, with each figure's source and weight."""

    def __init__(self, rows: list[Row]) -> None:
        self.model = Model([inputs_of(row) for row in rows])
        s = self.model.all
        self.arm, self.baseline = np.array(pairs_in(rows), dtype=int).reshape(-1, 2).T
        # Under arrivals the speed is that of the arrivals, which says nothing of the card.
        self.measured = -np.log(np.where(s.rate > 0, np.nan, s.speed)), np.log(s.joules)
        self.known = {kind: np.isfinite(e) for kind, e in self.of_all(*self.measured).items()}
        self.places = {
            kind: (self.arm if "ratio" in kind else np.arange(len(rows)))[known]
            for kind, known in self.known.items()
        }
        self.weights = {
            kind: source_weights(s.source[places], s.weight[places])
            for kind, places in self.places.items()
        }

    def of_all(self, seconds: Array, joules: Array) -> dict[str, Array]:
        errors = {"speed": seconds - self.measured[0], "joules": joules - self.measured[1]}
        return errors | {f"{k} ratio": e[self.arm] - e[self.baseline] for k, e in errors.items()}

    def at(self, constants: dict[str, float]) -> dict[str, Array]:
        errors = self.of_all(*self.model.log_costs(constants))
        return {kind: error[self.known[kind]] for kind, error in errors.items()}


def fit(rows: list[Row], most_steps: int = 40) -> dict[str, float]:
    """Least squares from the priors, with a loss that turns linear for large errors."""
    table = read("physics.csv")
    fixed = {c["name"]: float(c["prior"]) for c in table}
    free = [c for c in table if c["low"] != c["high"]]
    prior, low, high = (np.log([float(c[key]) for c in free]) for key in ("prior", "low", "high"))
    errors = Errors(rows)

    def constants(logs: Array) -> dict[str, float]:
        return fixed | {c["name"]: float(v) for c, v in zip(free, np.exp(logs), strict=True)}

    def residuals(logs: Array) -> Array:
        parts = [(logs - prior) / ((high - low) / 4)]
        for kind, error in errors.at(constants(logs)).items():
            z = error / TYPICAL_ERROR[kind]
            parts.append(z * np.sqrt(2 * errors.weights[kind] / (1 + np.sqrt(1 + z * z))))
        return np.concatenate(parts)

    found = least_squares(
        residuals, prior, bounds=(low, high), diff_step=1e-4, ftol=1e-5, max_nfev=most_steps
    )
    return constants(found.x)


def write_constants(constants: dict[str, float], path: Path) -> None:
    table = [c | {"value": f"{constants[c['name']]:.3g}"} for c in read("physics.csv")]
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(table[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(table)


if __name__ == "__main__":
    write_constants(fit(all_rows()), DATA / "physics.csv")
