"""Trace files, checked as the protocol's validator would check them."""

import hashlib
import re
from itertools import pairwise
from pathlib import PurePosixPath

import pytest

from support.traces import read_trace, trace_of, trapezoid

PHASES = [
    "trace_start_s",
    "load_start_s",
    "model_ready_s",
    "warmup_end_s",
    "measure_start_s",
    "measure_end_s",
    "quality_start_s",
    "quality_end_s",
    "trace_end_s",
]


@pytest.fixture
def measured(protocol_session):
    return protocol_session.measured


@pytest.fixture
def traces(measured):
    """Every item of every run's `power_trace.files`, with its path."""
    found = [
        (item, (measured.out / run["energy_json"]).parent / item["file"])
        for run in measured.runs
        for item in measured.energy(run["arm"], run["repeat"])["power_trace"]["files"]
    ]
    assert len(found) == 4 * (2 + 3)
    return found


def test_files_match_their_digests_and_stay_in_the_reports_folder(traces):
    for item, path in traces:
        data = path.read_bytes()
        assert (item["sha256"], item["bytes"]) == (hashlib.sha256(data).hexdigest(), len(data))
        assert len(PurePosixPath(item["file"]).parts) == 1


def test_rows_have_three_decimals_and_rising_times(traces):
    for item, path in traces:
        assert re.fullmatch(rb"t_s,power_w\n(\d+\.\d{3},\d+\.\d{3}\n)+", path.read_bytes())
        rows = read_trace(path)
        assert item["samples"] == len(rows)
        assert all(earlier[0] < later[0] for earlier, later in pairwise(rows))


def test_integrals_follow_from_the_files(traces):
    for item, path in traces:
        first, last = (item["sample_window"][key] for key in ("first_sample", "last_sample"))
        assert type(first) is type(last) is int
        assert item["integral"]["rule"] == "trapezoid-csv-v1"
        joules = trapezoid(read_trace(path)[first : last + 1])
        assert item["integral"]["value"] == pytest.approx(joules, abs=1e-6)


def test_the_headline_is_the_window_files_integral(measured):
    for run in measured.runs:
        item, rows = trace_of(measured, run["arm"], repeat=run["repeat"])
        assert item["sample_window"] == {"first_sample": 0, "last_sample": len(rows) - 1}
        results = measured.energy(run["arm"], run["repeat"])["results"]
        assert results["total_energy_joules"] == item["integral"]["value"]
        assert run["joules"] == pytest.approx(trapezoid(rows), abs=1e-6)


def test_the_whole_run_cut_at_its_markers_gives_the_headline_too(measured):
    for run in measured.runs:
        item, rows = trace_of(measured, run["arm"], "whole_run", repeat=run["repeat"])
        start, end = item["phases"]["measure_start_s"], item["phases"]["measure_end_s"]
        cut = [row for row in rows if start - 0.0005 <= row[0] <= end + 0.0005]
        assert trapezoid(cut) == pytest.approx(run["joules"], abs=1e-6)


def test_phases_are_in_order_and_the_trace_spans_them(measured):
    for run in measured.runs:
        item, rows = trace_of(measured, run["arm"], "whole_run", repeat=run["repeat"])
        names = [name for name in PHASES if run["repeat"] == 1 or "quality" not in name]
        assert sorted(item["phases"]) == sorted(names)
        times = [item["phases"][name] for name in names]
        assert times == sorted(times)
        assert 0 <= times[0] <= rows[0][0] < item["phases"]["model_ready_s"]
        assert rows[-1][0] <= times[-1]


def test_the_baselines_trace_is_that_of_the_same_repeat(measured):
    for repeat in range(1, 5):
        item, rows = trace_of(measured, "NF4", "whole_run", "fp16_baseline", repeat)
        assert item["file"] == "power_trace_fp16.csv"
        assert rows == trace_of(measured, "FP16", "whole_run", repeat=repeat)[1]
