"""Power traces, read and integrated as the protocol says, with none of the product's code."""

from itertools import pairwise


def read_trace(path):
    header, *rows = path.read_text().splitlines()
    assert header == "t_s,power_w"
    return [tuple(map(float, row.split(","))) for row in rows]


def trapezoid(rows):
    """The rule trapezoid-csv-v1."""
    joules = 0.0
    for (t0, p0), (t1, p1) in pairwise(rows):
        joules += ((p0 + p1) / 2) * (t1 - t0)
    return joules


def trace_of(measured, arm, stream="measure_window", role="primary", repeat=1):
    """One item of a run's `power_trace.files`, and its rows."""
    files = measured.energy(arm, repeat)["power_trace"]["files"]
    (item,) = [item for item in files if (item["stream"], item["role"]) == (stream, role)]
    return item, read_trace(measured.energy_path(arm, repeat).parent / item["file"])
