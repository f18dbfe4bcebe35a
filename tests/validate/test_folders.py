"""Many reports at once: verdicts, comparability, replication and bundles."""

import subprocess
import tarfile

import pytest

from support.measuring import snapshot
from support.program import read_json
from support.reports import FLAT, GONE, Sample, write

SAMPLE = Sample()
OTHER_CARD = {"environment/gpu_uuid": "GPU-00000000-0000-0000-0000-000000000002"}


def write_all(folder, variants):
    for i, changes in enumerate(variants):
        SAMPLE.write(folder / "results" / f"{i:02}", changes)


def day(number):
    return {"timestamp_utc": f"2026-10-0{number}T08:00:00Z"}


def test_a_folder_gives_every_verdict_and_the_highest_exit_code(ecocompute, tmp_path):
    write_all(tmp_path, [{}, {"measurement/warmup": 0}, {"results": GONE}])
    write(tmp_path / "results" / "flat.YAML", FLAT)
    write(tmp_path / "results" / "config.json", {"hidden_size": 64})
    write(tmp_path / "results" / ".git" / "energy.json", "{")
    assert "passed over 1 other file" in ecocompute("validate", "results").expect(2).stdout

    write(tmp_path / "results" / "torn.json", "{")
    outcome = ecocompute("validate", "results", "--json").expect(3)
    assert [(result["report"], result["verdict"]) for result in outcome.json] == [
        ("results/00/energy.json", "protocol-conformant"),
        ("results/01/energy.json", "schema-valid"),
        ("results/02/energy.json", "schema-invalid"),
        ("results/flat.YAML", "schema-valid"),
        ("results/torn.json", None),
    ]
    assert "torn.json" in outcome.json[-1]["error"] and "torn.json" in outcome.stderr


def test_nothing_to_check_is_no_success(ecocompute, tmp_path):
    (tmp_path / "empty").mkdir()
    assert "no report" in ecocompute("validate", "empty").expect(3).stderr
    assert ecocompute("validate", "absent.json", "--json").expect(3).stdout == ""
    ecocompute("validate").expect(64)
    ecocompute("validate", "empty", "--profile", "gold").expect(64)


def test_only_equal_conditions_share_a_group(ecocompute, tmp_path):
    alike = [{}, {"workload/model_name": "acme/other"}, OTHER_CARD]
    unlike = [
        {"software/packages/torch": "2.7.0"},
        {"measurement/window": "whole-process"},
        {"thermal/mode": "steady"},
        {"thermal": GONE},
        {"environment/clock_lock_applied": True},
        {"workload/batch_size": 2},
        {"measurement/tokens_per_run": 64},
        {"workload/context_length": 32},
    ]
    write_all(tmp_path, alike + unlike)
    results = ecocompute("validate", "results", "--json").json
    assert [result["comparable_group"] for result in results] == [1, 1, *range(1, 10)]
    assert "Group 4, unlike group 1: thermal steady\n" in ecocompute("validate", "results").stdout


@pytest.mark.parametrize(
    ("variants", "counts"),
    [
        ([{}, {}, {}], (1, 1, False)),
        ([day(1), day(2)], (2, 1, False)),
        ([day(1), day(2), day(3)], (3, 1, True)),
        ([day(1), day(2), day(3) | {"measurement/warmup": 0}], (2, 1, False)),
        ([day(n) | {"provenance/session_id": "s"} for n in (1, 2, 3)], (1, 1, False)),
        ([{}, OTHER_CARD], (2, 2, True)),
    ],
)
def test_replication_counts_sessions_and_cards(ecocompute, tmp_path, variants, counts):
    write_all(tmp_path, variants)
    found = ecocompute("validate", "results", "--json").json[0]["replication"]
    assert (found["n_session"], found["n_card"], found["enough"]) == counts
    assert found["delta_spread"] == [SAMPLE.report["results"]["vs_fp16_energy_pct"]] * 2


def test_a_bundle_holds_the_same_bytes_and_validates(ecocompute, tmp_path):
    write_all(tmp_path, [{}, OTHER_CARD])
    outcome = ecocompute("validate", "results", "--bundle", "packed/").expect(0)
    assert "(level C), nothing is missing" in outcome.stdout
    assert snapshot(tmp_path / "packed" / "002") == snapshot(tmp_path / "results" / "01")
    subprocess.run(
        ["sha256sum", "--strict", "-c", "SHA256SUMS"], cwd=tmp_path / "packed", check=True
    )
    assert len((tmp_path / "packed" / "SHA256SUMS").read_text().splitlines()) == 9
    again = ecocompute("validate", "packed", "--profile", "dataset-eligible", "--json").expect(0)
    assert len(again.json) == 2
    assert "exists" in ecocompute("validate", "results", "--bundle", "packed").expect(64).stderr


def test_a_bundle_lists_what_it_lacks(ecocompute, tmp_path):
    write_all(tmp_path, [{"environment": GONE, "workload/context_length": 32}, {"results": GONE}])
    outcome = ecocompute("validate", "results", "--bundle", "packed", "--json").expect(2)
    assert len(outcome.json) == 2
    assert "Left out, as it is invalid: results/01/energy.json" in outcome.stderr
    manifest = read_json(tmp_path / "packed" / "manifest.json")
    environment, replication = (lack["what"] for lack in manifest["lacks_for_level_c"])
    assert "environment" in environment and "three sessions or two cards" in replication
    (context,) = manifest["lacks_for_main_pool"]
    assert "2048" in context["what"] and context["reports"] == ["001/energy.json"]


def test_a_bundle_may_be_an_archive(ecocompute, tmp_path):
    write_all(tmp_path, [{}])
    ecocompute("validate", "results", "--bundle", "out/a.TAR.GZ").expect(0)
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["a.TAR.GZ"]
    with tarfile.open(tmp_path / "out" / "a.TAR.GZ", "r:gz") as archive:
        packed = archive.extractfile("ecocompute-bundle/001/run.csv").read()
    assert packed == SAMPLE.files["run.csv"]
    ecocompute("validate", "results", "--bundle", "a.zip").expect(64)


def test_what_a_resume_superseded_is_passed_over(ecocompute, tmp_path):
    write_all(tmp_path, [{}])
    SAMPLE.write(tmp_path / "results/superseded/1/NF4/1", {"measurement/warmup": 0})
    assert (
        len(ecocompute("validate", "results", "--bundle", "packed", "--json").expect(0).json) == 1
    )
    assert not (tmp_path / "packed/002").exists()
    ecocompute("validate", "results/superseded").expect(1)


def test_runs_at_another_power_limit_replicate_nothing(ecocompute, tmp_path):
    write_all(tmp_path, [day(1), day(2), day(3) | {"environment/power_limit_w": 220}])
    results = ecocompute("validate", "results", "--json").json
    assert [result["replication"]["n_session"] for result in results] == [2, 2, 1]
    assert "limit 220 W" in ecocompute("validate", "results").stdout
