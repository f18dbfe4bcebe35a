"""Traces against what their reports say of them."""

import os

import pytest

from support.reports import GONE, Run, Sample, clauses, write

SAMPLE = Sample()
WINDOW = SAMPLE.files["window.csv"]
FIRST = "power_trace/files/0"
SECOND = "power_trace/files/1"


def judge(ecocompute, path, expect=1):
    return ecocompute("validate", path, "--json").expect(expect).json


def window_of_the_run(first, last):
    return {f"{SECOND}/sample_window": {"first_sample": first, "last_sample": last}}


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"power_trace/l0_revision": "1.3-r7", f"{SECOND}/sha256": GONE}, ["4.7.1"]),
        ({f"{FIRST}/bytes": GONE}, ["4.7.2"]),
        ({f"{FIRST}/bytes": 5}, ["4.7.5"]),
        ({f"{SECOND}/sha256": GONE, f"{SECOND}/file": "absent.csv"}, ["4.7.5"]),
        ({f"{SECOND}/samples": 7}, ["4.7.8"]),
        ({f"{FIRST}/sample_window/last_sample": 81}, ["4.7.4", "4.7.8"]),
        ({f"{FIRST}/integral/value": SAMPLE.own.joules + 2e-6}, ["4.7.6"]),
        ({"results/total_energy_joules": round(SAMPLE.own.joules, 3) + 0.0011}, ["4.7.7"]),
        ({f"{FIRST}/dropped_samples": GONE}, ["4.1.7"]),
        ({"measurement/sample_rate_hz": 20}, ["4.1.2"]),
        ({"results/avg_power_watts": 206}, ["4.5.1"]),
        ({"results/throughput_tokens_per_s": 298}, ["4.1.8"]),
        ({f"{SECOND}/phases/warmup_end_s": 9}, ["4.4.1"]),
        (window_of_the_run(62, 142), ["4.1.6"]),
        # Consistent in itself, but the baseline's trace shows otherwise.
        (
            {
                "results/fp16_energy_per_token_mj": round(SAMPLE.own.joules / 1.28, 3),
                "results/vs_fp16_energy_pct": -50,
            },
            ["4.1.3"],
        ),
    ],
    ids=str,
)
def test_a_false_claim_is_caught(ecocompute, tmp_path, changes, expected):
    assert clauses(judge(ecocompute, SAMPLE.write(tmp_path, changes))) == expected


def test_row_numbers_may_have_a_decimal_point(ecocompute, tmp_path):
    path = SAMPLE.write(tmp_path, window_of_the_run(70.0, 150.0))
    assert "reference" in judge(ecocompute, path, expect=0)["notes"][0]


def test_the_real_rate_counts(ecocompute, tmp_path):
    result = judge(ecocompute, Sample(own=Run(200, 8, 6, rate_hz=5)).write(tmp_path))
    assert clauses(result) == ["4.1.2"]
    assert "5.0 Hz" in result["violations"][0]


@pytest.mark.parametrize(
    ("content", "word"),
    [
        (WINDOW[:-8] + b"999.999\n", "tampered"),
        (WINDOW[:-30], "truncated"),
        (WINDOW + b"\n", "extended"),
    ],
    ids=["tampered", "truncated", "extended"],
)
def test_a_changed_file_is_named_for_what_happened(ecocompute, tmp_path, content, word):
    path = SAMPLE.write(tmp_path)
    write(tmp_path / "window.csv", content)
    assert word in judge(ecocompute, path)["violations"][0]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (b"15.1,nan", "finite"),
        (b"15.1,1e999", "finite"),
        (b"15.1", "two"),
        (b"15.1,-3", "negative"),
        (b"14.0,200", "backwards"),
        (b"1" * 5000, "longer"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_bad_row_is_given_with_its_line(ecocompute, tmp_path, row, cause):
    result = judge(ecocompute, SAMPLE.write_with_window(tmp_path, WINDOW + row + b"\n"))
    assert clauses(result) == ["4.7.6"]
    assert "line 83" in result["violations"][0] and cause in result["violations"][0]


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.encode("utf-16"),
        lambda text: text.encode("utf-16-be"),
        lambda text: text.replace(",", " , ").replace("\n", "\n \n").rstrip().encode(),
    ],
)
def test_a_trace_reads_however_it_was_saved(ecocompute, tmp_path, save):
    judge(ecocompute, SAMPLE.write_with_window(tmp_path, save(WINDOW.decode())), expect=0)


@pytest.mark.parametrize(
    "name",
    [
        "../run.csv",
        "..\\run.csv",
        "a/../run.csv",
        "ABSOLUTE",
        "C:run.csv",
        "link.csv",
        "up/run.csv",
    ],
)
def test_no_path_leaves_the_folder(ecocompute, tmp_path, name):
    outside = write(tmp_path / "run.csv", SAMPLE.files["run.csv"])
    name = name.replace("ABSOLUTE", str(outside))
    path = SAMPLE.write(tmp_path / "inside", {f"{SECOND}/file": name})
    (path.parent / "link.csv").symlink_to(outside)
    (path.parent / "up").symlink_to(tmp_path)
    (violation,) = judge(ecocompute, path)["violations"]
    assert "[§4.7.5]" in violation and "leaves the report's folder" in violation
    ecocompute("validate", path, "--bundle", "packed").expect(1)
    assert not list((tmp_path / "packed").rglob("*run.csv"))
    assert not list((tmp_path / "packed").rglob("link.csv"))


def test_links_that_stay_inside_are_followed(ecocompute, tmp_path):
    path = SAMPLE.write(tmp_path / "inside", {f"{SECOND}/file": "link.csv"})
    (path.parent / "link.csv").symlink_to("run.csv")
    (tmp_path / "latest.json").symlink_to(path)
    judge(ecocompute, "latest.json", expect=0)


def test_a_pipe_is_not_waited_for(ecocompute, tmp_path):
    os.mkfifo(tmp_path / "pipe.csv")
    result = judge(ecocompute, SAMPLE.write(tmp_path, {f"{SECOND}/file": "pipe.csv"}))
    assert "not an ordinary file" in result["violations"][0]


def test_traces_have_limits(ecocompute, tmp_path):
    item = SAMPLE.report["power_trace"]["files"][1]
    path = SAMPLE.write(tmp_path, {"power_trace/files": [item] * 257})
    assert "limit of 256" in ecocompute("validate", path).expect(3).stderr
    path = SAMPLE.write(tmp_path)
    os.truncate(tmp_path / "run.csv", 1_000_000_001)
    assert "limit of 1.00 GB" in ecocompute("validate", path).expect(3).stderr
