"""Speed and memory of `validate`, whole process and files cached, beside Python's jsonschema."""

import os
import sys

from harness.figure import Figure, growth
from harness.process import BASELINES, cost_of, our_cost
from support.reports import Run, Sample, write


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


def refusals(program):
    paths = past_the_limits(program.folder)
    costs = [our_cost(program, "validate", path, runs=3, expect=(3,)) for path in paths]
    yield Figure("Slowest refusal past a limit", max(costs).seconds, "s", goal=("under", 1))
    largest = max(cost.megabytes for cost in costs)
    yield Figure("Largest refusal past a limit", largest, "MB", goal=("under", 200))


def figures(program):
    folder = program.folder
    schema = write(folder / "schema", program("schema", "energy").expect(0).stdout)

    def timed(what, path, runs, most_s, baseline=True):
        cost = our_cost(program, "validate", path, "--json", runs=runs)
        beside = {"CPU": cost.cpu_seconds, "MB": cost.megabytes}
        if baseline:
            command = [sys.executable, BASELINES / "jsonschema_check.py", schema, path]
            theirs = cost_of(command, None, max(1, runs // 5))
            beside |= {"Python": theirs.seconds, "Python, MB": theirs.megabytes}
        return Figure(what, cost.seconds, "s", beside, ("under", most_s))

    def many(sample, count, **options):
        rows = sum(item["samples"] for item in sample.report["power_trace"]["files"])
        path = copies(sample, folder / f"{count}-of-{rows}", count)
        return timed(f"{count:,} reports, {rows:,} trace rows each", path, 5, 2, **options)

    full = Sample(Run(200, 40, 6, rate_hz=16), Run(300, 30, 3, rate_hz=16), rate_hz=16)
    yield timed("One report with three traces", full.write(folder / "one"), 31, 0.025)
    long = timed("A trace of 3.6 million rows", with_long_trace(folder / "long", 3_600_000), 5, 1)
    yield long
    yield Figure("Its memory", long.beside["MB"], "MB", goal=("under", 50))
    # The baseline grows linearly too, and would take a minute over the larger number.
    few, all_of_them = many(full, 1000), many(full, 10_000, baseline=False)
    yield from (few, all_of_them, growth("reports", few, all_of_them))
    yield from refusals(program)
