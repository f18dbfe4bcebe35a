"""Runs the benchmarks, each beside its baseline. docs/benchmarks.md has the method and figures.

Exits 1 if a figure misses its goal, and 4 if a benchmark cannot run.
"""

import argparse
import importlib
import json
import os
import sys
import tempfile
import traceback
from contextlib import closing
from dataclasses import asdict
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent / "tests"))

from support.program import Program  # noqa: E402

# Each has `figures(program)`, which yields harness.figure.Figure.
SUITES = sorted(path.stem for path in (HERE / "suites").glob("*.py"))


def parse_arguments():
    parser = argparse.ArgumentParser(prog="./run bench", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"default: {' '.join(SUITES)}")
    parser.add_argument("--json", action="store_true", help="print the figures as JSON")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.names if name not in SUITES]:
        parser.error(f"there is no benchmark '{unknown[0]}'; choose from {', '.join(SUITES)}")
    return arguments


def run_suite(name, out):
    result = {"benchmark": name, "load_average": os.getloadavg()[0], "figures": [], "error": None}
    print(f"\n{name} (load average {result['load_average']:.2f})", file=out, flush=True)
    try:
        with tempfile.TemporaryDirectory() as folder, closing(Program(folder)) as program:
            for figure in importlib.import_module(f"suites.{name}").figures(program):
                print(f"  {figure}", file=out, flush=True)
                result["figures"].append(asdict(figure) | {"met": figure.met})
    except Exception as error:  # The other benchmarks can still run.
        traceback.print_exc()
        result["error"] = str(error) or type(error).__name__
    return result


def main():
    arguments = parse_arguments()
    # Without cached bytecode, the Python baselines would be timed compiling their libraries.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    out = sys.stderr if arguments.json else sys.stdout
    results = [run_suite(name, out) for name in arguments.names or SUITES]
    if arguments.json:
        print(json.dumps(results, indent=2))
    if any(result["error"] for result in results):
        return 4
    return int(any(each["met"] is False for result in results for each in result["figures"]))


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
