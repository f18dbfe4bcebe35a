"""`jsonschema_check.py SCHEMA PATH`: the plain way to check reports in Python, in one process.

It checks the schema, and each trace's digest, rows and integral: less than `validate` does.
"""

import hashlib
import itertools
import json
import sys
from pathlib import Path

import jsonschema


def check_trace(folder, item):
    content = (folder / item["file"]).read_bytes()
    assert hashlib.sha256(content).hexdigest() == item["sha256"]
    rows = [tuple(map(float, line.split(","))) for line in content.decode().splitlines()[1:]]
    assert len(rows) == item["samples"]
    if "integral" in item:
        steps = ((p0 + p1) / 2 * (t1 - t0) for (t0, p0), (t1, p1) in itertools.pairwise(rows))
        assert abs(sum(steps) - item["integral"]["value"]) <= 1e-6


def main(schema, path):
    validator = jsonschema.Draft7Validator(json.loads(schema.read_text()))
    for file in path.rglob("*.json") if path.is_dir() else [path]:
        report = json.loads(file.read_text())
        validator.validate(report)
        for item in report["power_trace"]["files"]:
            check_trace(file.parent, item)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
