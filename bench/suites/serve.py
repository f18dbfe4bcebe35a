"""Estimates a second at 64 connections beside a constant route, and memory over a million."""

import re
import shutil
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from harness.figure import Figure
from harness.process import cpu_seconds, megabytes, output_of
from support.serving import Server

QUESTIONS = ["-s", Path(__file__).with_suffix(".lua")]
CONNECTIONS = 64
REQUESTS = 1_000_000
ROUND_S = 10


@dataclass
class Load:
    requests: int
    rate: float
    errors: int
    cpu_seconds: float


def load(server, seconds, flags=()):
    pid = server.running.process.pid
    before = cpu_seconds(pid)
    text = output_of(["wrk", "-t1", f"-c{CONNECTIONS}", f"-d{seconds}s", *flags, server.url], None)
    error_lines = " ".join(re.findall(r"(?:Socket errors|3xx responses):(.*)", text))
    return Load(
        requests=int(re.findall(r"(\d+) requests in", text)[0]),
        rate=float(re.findall(r"Requests/sec:\s*(\S+)", text)[0]),
        errors=sum(map(int, re.findall(r"\d+", error_lines))),
        cpu_seconds=cpu_seconds(pid) - before,
    )


def figures(program):
    if not shutil.which("wrk"):
        raise OSError("wrk is not on PATH; Debian's package has that name")
    server = Server(program)
    warm_up = load(server, ROUND_S, QUESTIONS)
    first_mb = megabytes(server.running.process.pid)
    estimates, constants = [], []
    while (done := sum(each.requests for each in estimates)) < REQUESTS:
        estimates.append(load(server, ROUND_S, QUESTIONS))
        constants.append(load(server, 1))
    last_mb = megabytes(server.running.process.pid)

    beside = {
        "the constant route": median(each.rate for each in constants),
        "CPU microseconds each": 1e6 * sum(each.cpu_seconds for each in estimates) / done,
    }
    rate = median(each.rate for each in estimates)
    yield Figure("Estimates", rate, "a second", beside, ("at least", 5000))
    errors = sum(each.errors for each in [warm_up, *estimates, *constants])
    yield Figure("Errors", errors, "", {"estimates": done}, ("at most", 0))
    beside = {"MB after the warm-up": first_mb, "MB at the end": last_mb}
    yield Figure("Memory gained", 100 * (last_mb / first_mb - 1), "%", beside, ("under", 5))
