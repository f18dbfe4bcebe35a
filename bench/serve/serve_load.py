"""Estimates a second at 64 connections beside a constant route, and memory over a million.

    python3 bench/serve/serve_load.py [--binary build/bin/ecocompute]

It starts its own server on loopback, and needs wrk (Debian's package of that name). Exits 1 if a
request fails, the rate is under 5,000 a second, or memory grows by more than 5% after the warm-up.
"""

import argparse
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
CONNECTIONS = 64
WANTED_RATE = 5000
ALLOWED_GROWTH = 0.05


@dataclass
class Load:
    requests: int
    rate: float
    p99: str
    errors: int


def load(url: str, seconds: int, script: Path | None = None) -> Load:
    command = ["wrk", "-t1", f"-c{CONNECTIONS}", f"-d{seconds}s", "--latency"]
    command += ["-s", str(script)] if script else []
    text = subprocess.run([*command, url], check=True, capture_output=True, text=True).stdout
    error_lines = " ".join(re.findall(r"(?:Socket errors|3xx responses):(.*)", text))
    return Load(
        requests=int(re.findall(r"(\d+) requests in", text)[0]),
        rate=float(re.findall(r"Requests/sec:\s*(\S+)", text)[0]),
        p99=re.findall(r"99%\s+(\S+)", text)[0],
        errors=sum(map(int, re.findall(r"\d+", error_lines))),
    )


def resident_mb(pid: int) -> float:
    return int(re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1024


def cpu_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def run(url: str, pid: int, seconds: int, wanted_requests: int) -> bool:
    questions = HERE / "questions.lua"
    warm_up = load(url, seconds, questions)
    memory = [resident_mb(pid)]
    estimates: list[Load] = []
    constants: list[Load] = []
    spent = 0.0
    print("estimates so far  estimates/s       p99  constant route/s  resident MB")
    while (done := sum(each.requests for each in estimates)) < wanted_requests:
        before = cpu_seconds(pid)
        estimate = load(url, seconds, questions)
        spent += cpu_seconds(pid) - before
        constant = load(url, 1)
        estimates.append(estimate)
        constants.append(constant)
        memory.append(resident_mb(pid))
        print(
            f"{done + estimate.requests:16,}  {estimate.rate:11,.0f}  {estimate.p99:>8}"
            f"  {constant.rate:16,.0f}  {memory[-1]:11.1f}",
            flush=True,
        )
    rate = statistics.median(each.rate for each in estimates)
    errors = sum(each.errors for each in [warm_up, *estimates, *constants])
    print(
        f"\nMedians at {CONNECTIONS} connections, {os.cpu_count()} cores shared with wrk: "
        f"{rate:,.0f} estimates a second, and "
        f"{statistics.median(each.rate for each in constants):,.0f} of the constant route.\n"
        f"{1e6 * spent / done:.0f} microseconds of the server's CPU for each estimate. "
        f"{errors} errors.\n"
        f"Memory: {memory[0]:.1f} MB after the warm-up, {memory[-1]:.1f} at the end."
    )
    return errors == 0 and rate >= WANTED_RATE and memory[-1] <= memory[0] * (1 + ALLOWED_GROWTH)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--binary", type=Path, default=HERE.parents[1] / "build/bin/ecocompute")
    parser.add_argument("--requests", type=int, default=1_000_000)
    parser.add_argument("--seconds", type=int, default=10, help="of each round")
    options = parser.parse_args()
    if not shutil.which("wrk"):
        parser.error("wrk is not on PATH")
    command = [options.binary, "serve", "--port", "0", "--json"]
    with tempfile.TemporaryDirectory() as home:
        env = os.environ | {"ECOCOMPUTE_HOME": home}
        with subprocess.Popen(command, env=env, stdout=subprocess.PIPE) as server:
            try:
                assert server.stdout is not None
                url = json.loads(server.stdout.readline())["url"]
                return 0 if run(url, server.pid, options.seconds, options.requests) else 1
            finally:
                server.terminate()


if __name__ == "__main__":
    sys.exit(main())
