"""Prediction error on each source in turn, with its rows hidden from the fit and from the binary.

docs/advice.md has the method and the current figures.
"""

import csv
import shutil
import sys
from collections import defaultdict
from math import log
from statistics import fmean, median

from harness.figure import Figure
from support.paths import ROOT
from support.serving import Server

sys.path.insert(0, str(ROOT / "scripts" / "fit"))

import fit
import tables

ENGINES = ("transformers", "llama.cpp", "vllm", "sglang", "tensorrt-llm")
# Rows of each source: to fit, to ask about, and to ask about with both speeds known.
FULL = (10_000, 200, 10)
QUICK = (60, 12, 2)
GOALS = {
    "joules per token": 0.25,
    "tokens a second": 0.25,
    "energy ratio, dense": 0.2,
    "speed ratio, dense": 0.2,
    "energy ratio, dense, both speeds known": 0.1,
}


def evenly(items, most):
    return items[:: -(-len(items) // most)] if items else []


def sample(rows, most):
    """About `most` rows of each source, with pairs kept whole."""
    groups = defaultdict(lambda: defaultdict(list))
    for place, row in enumerate(rows):
        groups[row["source"]][row["pair"] or place].append(row)
    kept = []
    for source in groups.values():
        size = sum(map(len, source.values()))
        chosen = evenly(list(source.values()), max(1, most * len(source) // size))
        kept += [row for group in chosen for row in group]
    return kept


def can_be_asked(row):
    """A question cannot name another kernel, an adapter, images, or an 8-bit cache."""
    unlike = "unlike_workload" in row["flags"] or {"kernel", "kv_cache"} & row["option"].keys()
    return row["engine"] in ENGINES and not unlike


def question(row):
    asked = {key: row[key] for key in ("engine", "model", "params_b", "precision", "rate")}
    asked |= {"gpu": row["gpu_model"], "cards": row["num_gpus"], "batch": row["batch_size"]}
    asked |= {"prompt_tokens": 1 if row["decode_only"] else int(row["prompt"])}
    asked |= {"tokens": int(row["output"]), "power_limit_w": row["power_limit_w"]}
    if age := tables.age_of(row):
        asked["stack"] = "vllm=0.5" if age == 1 else "vllm=0.6"
    return asked


def write_table(path, rows, more=()):
    columns = (tables.DATA / "evidence" / path.name).read_text().partition("\n")[0].split(",")
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, [*columns, *more], extrasaction="ignore")
        writer.writeheader()
        writer.writerows(rows)


def hide(folder, source, rows, most):
    """Writes tables and constants that know nothing of `source`, and returns its other rows."""
    others = sample([row for row in rows if row["source"] != source], most)
    fit.write_constants(fit.fit(others, most_steps=8), folder / "physics.csv")
    shutil.copy(tables.DATA / "evidence" / "sessions.csv", folder)
    sessions = {row["session_id"]: row for row in tables.read("evidence/sessions.csv")}
    seen = tables.read("evidence/observations.csv")
    kept = [row for row in seen if source not in sessions[row["session_id"]]["credit"]]
    write_table(folder / "observations.csv", kept)
    tabled = [row for row in others if "session_id" not in row]
    write_table(folder / "measurements.csv", tabled)
    return others, tabled


class Scores:
    """Lists of numbers, by what they are of and by source."""

    def __init__(self):
        self.values = defaultdict(lambda: defaultdict(list))
        self.source = None

    def add(self, what, value):
        self.values[what][self.source].append(value)

    def error(self, what, guess, truth, interval=None, naive=None):
        self.add(what, abs(log(guess / truth)))
        self.add(f"{what}: naive", abs(naive - log(truth)) if naive is not None else None)
        if interval:
            self.add(f"{what}: covered", 100 * (interval[0] <= truth <= interval[1]))

    def mean(self, what, of_source=fmean):
        lists = [[v for v in each if v is not None] for each in self.values[what].values()]
        means = [of_source(each) for each in lists if each]
        return fmean(means) if means else None


def naive_mean(figures, like):
    """The mean log over the others' rows of that engine and precision, or else over all."""
    known = [(row, log(value)) for row, value in figures if value > 0]
    same = [v for row, v in known if all(row[k] == like[k] for k in ("engine", "precision"))]
    return fmean(same or [value for _, value in known])


def score_rows(scores, server, rows, others):
    for row in rows:
        reply = server.get("/v1/estimate", **question(row))
        scores.add("answered", 100 * (reply.status == 200))
        if reply.status != 200:
            continue
        answer = reply.json()
        for what, key, truth in (
            ("joules per token", "joules_per_token", "joules"),
            ("tokens a second", "tokens_per_s", "speed"),
        ):
            if row[truth] > 0 and not (row["rate"] and truth == "speed"):
                low, high = interval = answer[f"{key}_interval"]
                naive = naive_mean([(other, other[truth]) for other in others], row)
                scores.error(what, answer[key], row[truth], interval, naive)
                if row["engine"] != "transformers" and "old_engine" not in row["flags"]:
                    plain = kind_of(row) == "dense" and row["num_gpus"] == "1"
                    scores.add(f"{what}: {'span' if plain else 'other span'}", high / low)


def pairs_of(rows):
    return [(rows[arm], rows[baseline]) for arm, baseline in tables.pairs_in(rows)]


def kind_of(row):
    return "mixtures" if tables.inputs_of(row)["experts"] else "dense"


def score_pairs(scores, server, pairs, others):
    known = pairs_of(others)
    for arm, baseline in pairs:
        replies = [
            server.get("/v1/estimate", **question(arm), baseline=baseline["precision"]),
            server.get("/v1/estimate", **question(baseline)),
        ]
        if any(reply.status != 200 for reply in replies):
            continue
        answer, alone = (reply.json() for reply in replies)
        guesses = {
            "joules": 1 + answer["delta_pct"] / 100,
            "speed": answer["tokens_per_s"] / alone["tokens_per_s"],
        }
        interval = [1 + end / 100 for end in answer["ci"]]
        for key, name in (("joules", "energy ratio"), ("speed", "speed ratio")):
            truth = arm[key] / baseline[key]
            if not truth > 0 or (key == "speed" and arm["rate"]):
                continue
            naive = naive_mean([(a, a[key] / b[key]) for a, b in known], arm)
            covers = interval if key == "joules" else None
            scores.error(f"{name}, {kind_of(arm)}", guesses[key], truth, covers, naive)
            if key == "joules":
                wrong = interval[0] > 1 > truth or interval[1] < 1 < truth
                scores.add("wrong signs", 100 * wrong)
                scores.add("decided", 100 * (answer["recommendation"] != "depends"))


def score_with_speeds(scores, program, pairs, tabled):
    for arm, baseline in pairs:
        own = [
            row
            | {"origin": "imported", "joules_per_token": "", "watts": "", "flags": ""}
            | {"prompt_tokens": question(row)["prompt_tokens"], "tokens": int(row["output"])}
            | {"window": ""}
            for row in (baseline, arm)
        ]
        alike = [row for row in tabled if row["engine"] == arm["engine"]]
        write_table(program.folder / "measurements.csv", alike + own, ["origin"])
        names = {"batch": "batch-size", "power_limit_w": "power-limit"}
        flags = [
            f"--{names.get(key, key.replace('_', '-'))}={value}"
            for key, value in (question(arm) | {"baseline": baseline["precision"]}).items()
            if value != ""
        ]
        answer = program("advise", "--json", "--evidence", program.folder, *flags).expect(0).json
        if answer["confidence_interval"]:
            scores.error(
                "energy ratio, dense, both speeds known",
                1 + answer["delta_percent"] / 100,
                arm["joules"] / baseline["joules"],
                [1 + end / 100 for end in answer["confidence_interval"]],
            )


def score(program, sizes):
    to_fit, to_ask, with_speeds = sizes
    # One laboratory's two leaderboards are hidden together.
    rows = [row | {"source": row["source"].removesuffix("-v2")} for row in tables.all_rows()]
    scores = Scores()
    for source in dict.fromkeys(row["source"] for row in rows):
        scores.source = source
        hidden = [row for row in rows if row["source"] == source and can_be_asked(row)]
        others, tabled = hide(program.folder, source, rows, to_fit)
        server = Server(program, "--evidence", program.folder)
        score_rows(scores, server, evenly(hidden, to_ask), others)
        pairs = pairs_of(hidden)
        score_pairs(scores, server, evenly(pairs, to_ask), others)
        server.running.close()
        whole = [
            pair
            for pair in pairs
            if all(row["speed"] * row["joules"] > 0 and not row["rate"] for row in pair)
            and kind_of(pair[0]) == "dense"
        ]
        score_with_speeds(scores, program, evenly(whole, with_speeds), tabled)
    return scores


def figures(program, sizes=FULL):
    scores = score(program, sizes)
    for what in (*GOALS, "energy ratio, mixtures", "speed ratio, mixtures"):
        beside = {
            "sources": len(scores.values[what]),
            "the naive mean": scores.mean(f"{what}: naive"),
        }
        beside = {name: value for name, value in beside.items() if value is not None}
        goal = ("at most", GOALS[what]) if what in GOALS else None
        yield Figure(f"{what}, error", scores.mean(what), "", beside, goal)
        if (covered := scores.mean(f"{what}: covered")) is not None:
            yield Figure(f"{what}, covered", covered, "%", goal=goal and ("at least", 90))
        if span := scores.mean(f"{what}: span", median):
            beside = {"mixtures and several cards": scores.mean(f"{what}: other span", median)}
            yield Figure(f"{what}, median span in a current engine", span, "", beside, ("under", 3))
    yield Figure("confident wrong signs", scores.mean("wrong signs"), "%", goal=("under", 2))
    yield Figure("signs decided", scores.mean("decided"), "%")
    yield Figure("rows answered", scores.mean("answered"), "%")
