"""Speed and memory of `ecocompute validate`, beside Python doing the same in the same run.

    ECOCOMPUTE_BUILD=build .env/test/bin/python bench/validate/run.py [--json]

Every figure is of a whole process, with the files in the page cache. The baseline is baseline.py.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parents[1] / "tests"))

from support.paths import BINARY  # noqa: E402
from support.reports import Run, Sample, write  # noqa: E402

# A child's peak memory starts at its parent's, so a bare interpreter does the starting.
METER = """
import os, sys, time
quiet = [(os.POSIX_SPAWN_OPEN, fd, os.devnull, os.O_WRONLY, 0) for fd in (1, 2)]
start = time.perf_counter()
pid = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet)
_, status, usage = os.wait4(pid, 0)
cpu = usage.ru_utime + usage.ru_stime
print(time.perf_counter() - start, cpu, usage.ru_maxrss, os.waitstatus_to_exitcode(status))
"""


def measure(command, runs, expect=0):
    """The run with the median time."""
    results = []
    for _ in range(runs):
        line = subprocess.check_output([sys.executable, "-SE", "-c", METER, *command], text=True)
        seconds, cpu, kilobytes, code = map(float, line.split())
        if code != expect:
            sys.exit(f"{command} exited with {code:.0f}, not {expect}")
        results.append({"seconds": seconds, "cpu_seconds": cpu, "megabytes": kilobytes / 1000})
    return sorted(results, key=lambda result: result["seconds"])[runs // 2]


def copies(sample, folder, count):
    """Each report in a folder of its own. The files are hard links, to spare the disk."""
    first = sample.write(folder / "0").parent
    for number in range(1, count):
        (folder / str(number)).mkdir()
        for file in first.iterdir():
            os.link(file, folder / str(number) / file.name)
    return folder


def with_long_trace(folder, rows):
    sample = Sample(own=Run(watts=200, seconds=8, load_s=rows // 10 - 9))
    return sample.write(folder)


def past_the_limits(folder):
    aliases = "".join(f"a{i}: &a{i} [{f'*a{i - 1}, ' * 9}]\n" for i in range(1, 12))
    files = {
        "large.json": " " * 100_000_000,
        "deep.json": "[" * 15_000_000,
        "values.json": "[" + '{"a key that is long": "and a long value"},' * 350_000 + "0]",
        "deep.yaml": "[" * 249_000,
        "aliases.yaml": "a0: &a0 {key: value}\n" + aliases,
    }
    return [write(folder / name, content) for name, content in files.items()]


def cases(folder):
    """Name, path and number of runs."""
    short = Sample()
    full = Sample(Run(200, 40, 6, rate_hz=16), Run(300, 30, 3, rate_hz=16), rate_hz=16)
    yield "one report, 3 traces", full.write(folder / "one"), 31
    yield "a trace of 3.6 million rows", with_long_trace(folder / "long", 3_600_000), 5
    for sample, name, count in [
        (short, "short", 10_000),
        (full, "full", 1000),
        (full, "full", 10_000),
    ]:
        rows = sum(item["samples"] for item in sample.report["power_trace"]["files"])
        path = copies(sample, folder / f"{name}-{count}", count)
        yield f"{count} reports, {rows} trace rows each", path, 5


def figures(folder):
    schema = write(folder / "schema", subprocess.check_output([BINARY, "schema", "energy"]))
    for name, path, runs in cases(folder):
        baseline = [sys.executable, HERE / "baseline.py", schema, path]
        slow = "10000" in name
        yield {
            "case": name,
            "ours": measure([BINARY, "validate", path, "--json"], runs),
            "baseline": None if slow else measure(baseline, max(1, runs // 5)),
        }
    for path in past_the_limits(folder):
        ours = measure([BINARY, "validate", path], 3, expect=3)
        yield {"case": f"refusing {path.name}", "ours": ours, "baseline": None}
    yield {"case": "starting alone", "ours": measure([BINARY, "--version"], 31), "baseline": None}


def cells(result):
    if not result:
        return ""
    return "{seconds:7.3f} s {cpu_seconds:7.3f} s {megabytes:5.0f} MB".format(**result)


def main():
    with tempfile.TemporaryDirectory() as folder:
        if "--json" in sys.argv:
            print(json.dumps(list(figures(Path(folder))), indent=2))
            return
        print(f"{'':38}{'ecocompute: wall, CPU, memory':32}Python with jsonschema")
        for row in figures(Path(folder)):
            print(f"{row['case']:38}{cells(row['ours']):32}{cells(row['baseline'])}", flush=True)


if __name__ == "__main__":
    main()
