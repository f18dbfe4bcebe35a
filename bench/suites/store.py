"""A store of 100,000 rows: `import` and `advise` beside release 0.1.0, and the memory of `list`."""

import os
import re
import shutil
import subprocess

from harness.figure import Figure
from harness.process import cost_of
from suites.advise import QUESTION, write_runs
from support.paths import BINARY, BUILD, ROOT

RELEASE = "e5f4972"
ROWS = 100_000
RUNS = 5


def released_binary():
    """ECOCOMPUTE_RELEASED, or else one that is built once from git's history."""
    if named := os.environ.get("ECOCOMPUTE_RELEASED"):
        return named
    source = BUILD / RELEASE
    binary = source / "build/bin/ecocompute"
    if not binary.exists():
        cache = dict(
            re.findall(r"(?m)^(CMAKE_\w+):\w+=(.*)$", (BUILD / "CMakeCache.txt").read_text())
        )
        kept = ("CMAKE_BUILD_TYPE", "CMAKE_CXX_COMPILER", "CMAKE_MAKE_PROGRAM", "CMAKE_PREFIX_PATH")
        cmake = cache["CMAKE_COMMAND"]
        source.mkdir(exist_ok=True)
        for command in (
            ["git", "-C", ROOT, "archive", "-o", source / "source.tar", RELEASE],
            ["tar", "-xf", "source.tar"],
            [cmake, "-GNinja", "-Bbuild", *(f"-D{name}={cache[name]}" for name in kept)],
            [cmake, "--build", "build", "--target", "ecocompute"],
        ):
            subprocess.run(command, cwd=source, check=True, stdout=subprocess.DEVNULL)
    return binary


def figures(program):
    table, few = program.folder / "runs.csv", program.folder / "few.csv"
    write_runs(table, ROWS)
    write_runs(few, ROWS // 10)
    binaries = {"release": released_binary(), "ours": BINARY}

    def cost(side, *arguments, home="", fresh=False):
        folder = program.folder / (home or side)
        env = program.env | {"ECOCOMPUTE_HOME": str(folder)}

        def before():
            if fresh:
                shutil.rmtree(folder, ignore_errors=True)

        return cost_of([binaries[side], *arguments], env, 1, before=before)

    for name, arguments, most in (
        ("import", ["import", table], 1),
        ("advise", ["advise", *QUESTION, "--precision", "NF4"], 1),
        # A saving is worked out a second time, without the rows that decide nothing.
        ("advise, a saving", ["advise", *QUESTION[:3], "12", "--precision", "NF4"], 1.25),
    ):
        # In turns, and the best of each, so that a busy spell falls on neither alone.
        turns = [
            [cost(side, *arguments, fresh=name == "import").cpu_seconds for side in binaries]
            for _ in range(RUNS)
        ]
        then, now = map(min, zip(*turns, strict=True))
        beside = {"ours, CPU s": now, "the release, CPU s": then}
        ratio = now / then
        yield Figure(
            f"{name}, {ROWS:,} rows", ratio, "times the release", beside, ("at most", most)
        )

    cost("ours", "import", few, home="few")
    release = cost("release", "list", "--json").megabytes
    for form in ("text", "json", "csv", "flat"):
        small, large = (cost("ours", "list", "--format", form, home=h) for h in ("few", "ours"))
        beside = {"ours, MB": large.megabytes, "the release's JSON, MB": release}
        what = f"list --format {form}, ten times as many rows"
        ratio = large.megabytes / small.megabytes
        yield Figure(what, ratio, "times the memory", beside, ("at most", 1.2))
