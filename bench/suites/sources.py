"""Prediction error on each source in turn, with its rows hidden from the fit and from the binary.

docs/predictions.md has the method and the current figures.
"""

import csv
import shutil
import sys
from collections import defaultdict
from dataclasses import dataclass
from math import log
from statistics import fmean, median

from harness.figure import Figure
from support.paths import ROOT
from support.serving import Server

sys.path.insert(0, str(ROOT / "scripts" / "fit"))

import fit
import tables

ENGINES = ("transformers", "llama.cpp", "ollama", "mlx", "vllm", "sglang", "tensorrt-llm")

DENSE = "dense models, and mixtures in servers"
MIXTURES = "mixtures in llama.cpp and Ollama"
LIMITED = "under a power limit"
DEVICES = "Apple, Strix Halo and new Radeons"
OFFLOADED = "with offload"
OTHER_DEVICES = "Intel Arc and older Radeons"
# The most error in speed and in joules.
GOALS = {DENSE: 0.25, MIXTURES: 0.3, LIMITED: 0.25, DEVICES: 0.3, OFFLOADED: 0.45}
RATIO_GOALS = {
    "energy ratio, dense": 0.2,
    "speed ratio, dense": 0.2,
    "energy ratio, dense, both speeds known": 0.1,
}
WAIT = "wait for the first token"
LEAST_COVERAGE = 90


@dataclass
class Sizes:
    """The most rows: of a machine to fit, and of a source to ask about in each kind of row, in
    pairs, and in pairs with both speeds known."""

    fitted: int
    asked: int
    pairs: int
    with_speeds: int


FULL = Sizes(fit.ROWS_OF_A_MACHINE, 100, 100, 6)
QUICK = Sizes(12, 5, 5, 1)


def kinds_of(row):
    """The lines of the table that a row counts in."""
    work = row["work"]
    if row["offloaded"]:
        return [OFFLOADED]
    kinds = []
    if work["limit_w"] < 0.95 * work["cards"] * work["rated_w"]:
        kinds.append(LIMITED)
    elif work["runtime"] == "llama.cpp" and work["expert_share"] > 0:
        kinds.append(MIXTURES)
    is_old_radeon = row["gpu"].startswith(("RX 5", "RX 6"))
    if work["platform"] == "intel" or is_old_radeon:
        kinds.append(OTHER_DEVICES)
    elif work["platform"] in ("apple", "radeon"):
        kinds.append(DEVICES)
    return kinds or [DENSE]


def can_be_asked(row):
    """A question cannot name another kernel, an adapter, images or a host that holds the card up.
    It has flash attention only if its llama.cpp has that by default."""
    work = row["work"]
    usual_attention = work["runtime"] != "llama.cpp" or work["fused_attention"] == (
        work["age"] < 0.7
    )
    is_usual = usual_attention and "kernel" not in row["options"] and row["weight"] > 0.1
    return work["engine"] in ENGINES and is_usual


def question(row):
    work, options = row["work"], row["options"]
    asked = {key: row[key] for key in ("gpu", "model", "params_b", "precision")}
    asked |= {"engine": work["engine"], "cards": int(work["cards"]), "batch": row["asked_batch"]}
    # The joules of an answer include its prompt's.
    prompt = 1 if row["joules"] and not work["counts_prompt"] else work["prompt"]
    asked |= {"prompt_tokens": max(1, int(prompt)), "tokens": int(work["output"])}
    if row["asked_rate"]:
        asked["rate"] = row["asked_rate"]
    if work["limit_w"] != work["cards"] * work["rated_w"]:
        asked["power_limit_w"] = work["limit_w"] / work["cards"]
    if work["age"] and work["engine"] == "llama.cpp":
        asked["stack"] = f"llama.cpp=b{7000 - 1000 * work['age']:.0f}"
    elif work["age"]:
        asked["stack"] = "vllm=0.5" if work["age"] == 1 else "vllm=0.6"
    if "kv_cache" in options:
        asked["kv_cache"] = options["kv_cache"].replace("int8", "fp8")
    if "memory_gb" in row:
        asked |= {"memory_gb": row["memory_gb"], "ram_gb_s": work["host_gb_s"]}
    return asked


def write_table(path, rows, more=()):
    columns = (tables.DATA / "evidence" / path.name).read_text().partition("\n")[0].split(",")
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, [*columns, *more], extrasaction="ignore")
        writer.writeheader()
        writer.writerows(rows)


def hide(folder, source, fitted, hidden):
    """Writes tables and constants that know nothing of `source`. Returns the measurements' lines,
    which are only those of the engines that are asked about."""
    fit.write_constants(fitted.constants(without=source), folder / "physics.csv")
    shutil.copy(tables.DATA / "evidence" / "sessions.csv", folder)
    sessions = {row["session_id"]: row for row in tables.read("evidence/sessions.csv")}
    seen = tables.read("evidence/observations.csv")
    kept = [row for row in seen if source not in sessions[row["session_id"]]["credit"]]
    write_table(folder / "observations.csv", kept)
    engines = {row["work"]["engine"] for row in hidden} | {"gpt-fast"}
    if engines & {"llama.cpp", "ollama"}:
        engines |= {"llama.cpp", "ollama"}
    lines = [
        line
        for line in tables.read("evidence/measurements.csv")
        if tables.source_named(line["source"]) != source and line["engine"] in engines
    ]
    write_table(folder / "measurements.csv", lines)
    return lines


class Scores:
    """Lists of numbers, by what they are of and by source."""

    def __init__(self):
        self.values = defaultdict(lambda: defaultdict(list))
        self.source = None

    def add(self, what, value):
        self.values[what][self.source].append(value)

    def error(self, what, guess, truth, interval=None):
        self.add(what, abs(log(guess / truth)))
        if interval:
            self.add(f"{what}: covered", 100 * (interval[0] <= truth <= interval[1]))
            self.add(f"{what}: span", interval[1] / interval[0])

    def mean(self, what, of_source=fmean):
        means = [of_source(each) for each in self.values[what].values()]
        return fmean(means) if means else None


def speed_in(answer, row):
    """The speed that the row measured, and its interval. Some rows leave the prompt out."""
    speed, interval = answer["tokens_per_s"], answer["tokens_per_s_interval"]
    if row["work"]["counts_prompt"]:
        return speed, interval
    decoding = answer["decode_tokens_per_s"] * row["work"]["batch"]
    return decoding, [end * decoding / speed for end in interval]


def score_row(scores, server, row, kind):
    reply = server.get("/v1/estimate", **question(row))
    answer = reply.json() if reply.status == 200 else {}
    scores.add("answered", 100 * bool(answer.get("tokens_per_s")))
    if not answer.get("tokens_per_s"):
        return
    if kind == WAIT:
        scores.error(WAIT, answer["ttft_ms"] / 1000, row["wait"])
        return
    if row["seconds"]:
        speed, interval = speed_in(answer, row)
        scores.error(f"{kind}, speed", speed, 1 / row["seconds"], interval)
    if row["joules"]:
        interval = answer["joules_per_token_interval"]
        scores.error(f"{kind}, joules", answer["joules_per_token"], row["joules"], interval)


def score_rows(scores, server, rows, most):
    by_kind = defaultdict(list)
    for row in rows:
        if row["wait"] and row["work"]["batch"] <= fit.MOST_WAITING:
            by_kind[WAIT].append(row)
        for kind in kinds_of(row) if row["seconds"] or row["joules"] else []:
            by_kind[kind].append(row)
    for kind, alike in by_kind.items():
        for row in tables.evenly(alike, most):
            score_row(scores, server, row, kind)


def ratio_kind(row):
    return "mixtures" if row["work"]["expert_share"] else "dense"


def score_pairs(scores, server, pairs):
    for arm, baseline in pairs:
        replies = [
            server.get("/v1/estimate", **question(arm), baseline=baseline["precision"]),
            server.get("/v1/estimate", **question(baseline)),
        ]
        if any(reply.status != 200 or not reply.json()["tokens_per_s"] for reply in replies):
            continue
        answer, alone = (reply.json() for reply in replies)
        if arm["seconds"] and baseline["seconds"] and not arm["asked_rate"]:
            guess = answer["tokens_per_s"] / alone["tokens_per_s"]
            truth = baseline["seconds"] / arm["seconds"]
            scores.error(f"speed ratio, {ratio_kind(arm)}", guess, truth)
        if arm["joules"] and baseline["joules"] and answer["ci"]:
            truth = arm["joules"] / baseline["joules"]
            low, high = interval = [1 + end / 100 for end in answer["ci"]]
            guess = 1 + answer["delta_pct"] / 100
            scores.error(f"energy ratio, {ratio_kind(arm)}", guess, truth, interval)
            scores.add("wrong signs", 100 * (low > 1 > truth or high < 1 < truth))
            scores.add("decided", 100 * (answer["recommendation"] != "depends"))


def own_speed(row):
    """A line of the table that has the row's speed alone, as if the user had imported it."""
    asked = question(row)
    same = ("engine", "model", "params_b", "precision", "prompt_tokens", "tokens")
    line = {key: asked[key] for key in same} | {"source": "own", "origin": "imported"}
    line |= {"gpu_model": row["gpu"], "num_gpus": asked["cards"], "batch_size": asked["batch"]}
    return line | {"tokens_per_s": 1 / row["seconds"], "power_limit_w": asked.get("power_limit_w")}


def score_with_speeds(scores, program, pairs, lines):
    for arm, baseline in pairs:
        alike = [line for line in lines if line["gpu_model"] == arm["gpu"]]
        own = [own_speed(baseline), own_speed(arm)]
        write_table(program.folder / "measurements.csv", alike + own, ["origin"])
        names = {"batch": "batch-size", "power_limit_w": "power-limit"}
        asked = question(arm) | {"baseline": baseline["precision"]}
        asked.pop("stack", None)
        flags = [f"--{names.get(key, key.replace('_', '-'))}={asked[key]}" for key in asked]
        answer = program("advise", "--json", "--evidence", program.folder, *flags).expect(0).json
        if answer["confidence_interval"]:
            scores.error(
                "energy ratio, dense, both speeds known",
                1 + answer["delta_percent"] / 100,
                arm["joules"] / baseline["joules"],
                [1 + end / 100 for end in answer["confidence_interval"]],
            )


def score(program, sizes):
    rows = tables.all_rows()
    fitted = fit.Fit(rows, sizes.fitted)
    scores = Scores()
    for source in dict.fromkeys(row["source"] for row in rows):
        scores.source = source
        hidden = [row for row in rows if row["source"] == source and can_be_asked(row)]
        lines = hide(program.folder, source, fitted, hidden)
        server = Server(program, "--evidence", program.folder)
        score_rows(scores, server, hidden, sizes.asked)
        pairs = [(hidden[arm], hidden[baseline]) for arm, baseline in tables.pairs_in(hidden)]
        score_pairs(scores, server, tables.evenly(pairs, sizes.pairs))
        server.running.close()
        whole = [
            pair
            for pair in pairs
            if all(row["seconds"] and row["joules"] and not row["asked_rate"] for row in pair)
            and ratio_kind(pair[0]) == "dense"
        ]
        score_with_speeds(scores, program, tables.evenly(whole, sizes.with_speeds), lines)
    return scores


def error_figures(scores, what, goal):
    if not scores.values[what]:
        return
    beside = {"sources": len(scores.values[what])}
    yield Figure(f"{what}, error", scores.mean(what), "", beside, goal and ("at most", goal))
    if (covered := scores.mean(f"{what}: covered")) is not None:
        beside = {"the interval's median span": scores.mean(f"{what}: span", median)}
        yield Figure(
            f"{what}, covered", covered, "%", beside, goal and ("at least", LEAST_COVERAGE)
        )


def figures(program, sizes=FULL):
    scores = score(program, sizes)
    for kind in (*GOALS, OTHER_DEVICES):
        for figure in ("speed", "joules"):
            yield from error_figures(scores, f"{kind}, {figure}", GOALS.get(kind))
    for what in (WAIT, *RATIO_GOALS, "energy ratio, mixtures", "speed ratio, mixtures"):
        yield from error_figures(scores, what, RATIO_GOALS.get(what))
    yield Figure("confident wrong signs", scores.mean("wrong signs"), "%", goal=("at most", 2))
    yield Figure("signs decided", scores.mean("decided"), "%")
    yield Figure("rows answered", scores.mean("answered"), "%")
