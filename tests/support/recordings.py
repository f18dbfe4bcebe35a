"""Other people's logs of real cards, as rows that the stand-in can replay."""

import csv
import json
from datetime import datetime

import pytest

from support.paths import ROOT

FOLDER = ROOT.parent / "shared" / "recordings"

# The stand-in's setting for each heading of nvidia-smi and of the other loggers.
SETTINGS = {
    "shown_watts": ("power.draw.instant [W]", "gpu_instant", "power.draw [W]", "power_w"),
    "shown_mean_watts": ("power.draw.average [W]", "gpu_average"),
    "shown_utilization": ("utilization.gpu [%]", "util_gpu_pct", "gpu_util_pct"),
    "shown_temperature_c": ("temperature.gpu", "temp_c", "gpu_temp_c"),
    "shown_sm_mhz": ("clocks.current.sm [MHz]", "clock_sm_mhz", "sm_clock_mhz"),
}


def _records(path):
    lines = path.read_text().splitlines()
    if path.suffix == ".jsonl":
        return [json.loads(line) for line in lines]
    delimiter = " " if path.suffix == ".log" else ","
    unmarked = (line for line in lines if '"' not in line)
    return list(csv.DictReader(unmarked, delimiter=delimiter, skipinitialspace=True))


def _seconds(stamp):
    if stamp.replace(".", "").isdigit():
        return float(stamp)
    return datetime.fromisoformat(stamp.replace("/", "-")).timestamp()


def _settings(record):
    settings = {}
    for setting, headings in SETTINGS.items():
        for heading in reversed(headings):
            if heading in record:
                settings[setting] = float(record[heading])
    # The counter counts the truth, for which the instant reading is the best that we have.
    return settings | {"idle_watts": settings["shown_watts"]}


def recording(name, start=0.0, end=float("inf"), speed=1):
    """(seconds from `start`, settings) for each change between two times of a file."""
    if not (FOLDER / name).exists():
        pytest.skip(f"there is no {FOLDER / name}")
    records = _records(FOLDER / name)
    first = _seconds(records[0]["timestamp"])
    rows = []
    for record in records:
        seconds, settings = _seconds(record["timestamp"]) - first, _settings(record)
        if start <= seconds <= end and (not rows or settings != rows[-1][1]):
            rows.append(((seconds - start) / speed if rows else 0, settings))
    return rows
