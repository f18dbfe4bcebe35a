"""What `validate` says of the upstream dataset: its main pool, its validator, and what to do."""

import pytest

from support.reports import Sample, changed, write

SAMPLE = Sample()


def notes(ecocompute, path):
    return " ".join(ecocompute("validate", path, "--json").json["notes"])


def test_our_default_report_is_sound_and_outside_the_main_pool(ecocompute, protocol_session):
    outcome = ecocompute("validate", protocol_session.measured.energy_path("NF4"))
    assert "outside the main pool" in outcome.stdout
    assert "--preset submission" in outcome.stdout


def test_the_reference_refuses_ext(ecocompute, tmp_path):
    extended = {"schema_version": "ecocompute-energy/1.3+ext", "workload/precision": "FP8_WO"}
    path = write(tmp_path / "energy.json", changed(SAMPLE.untraced, extended))
    assert "the reference validator refuses a +ext report" in notes(ecocompute, path)


@pytest.mark.parametrize("with_digest", [True, False])
def test_the_reference_opens_only_traces_with_a_digest(ecocompute, tmp_path, with_digest):
    item = {"role": "primary", "precision": "NF4", "file": "gone.csv", "samples": 9}
    item |= {"dropped_samples": 0} | ({"sha256": "0" * 64} if with_digest else {})
    traces = {"format": "csv", "columns": ["t_s", "power_w"], "window": "generation"}
    report = SAMPLE.untraced | {"power_trace": traces | {"sample_rate_hz": 10, "files": [item]}}
    said = notes(ecocompute, write(tmp_path / "energy.json", report))
    assert "reference validator" in said and ("may accept the report" in said) != with_digest


def test_a_bundle_ends_with_what_to_do_next(ecocompute, tmp_path):
    ending = ecocompute("validate", SAMPLE.write(tmp_path), "--bundle=out").stdout.split("\n\n")[-1]
    assert ending.startswith("Nothing was uploaded")
    for part in ("github.com/hongping-zh/ecocompute-mlcube", "data-submission form", "traces"):
        assert part in ending
