"""session.json, energy.json and the flat report, as a measurement writes them."""

from datetime import datetime

import pytest

from stand_in.gpu import uuid_of
from support.scripted_worker import REFERENCE_PACKAGES
from support.sharing import measure_once
from support.traces import trace_of


@pytest.fixture
def measured(protocol_session):
    return protocol_session.measured


def is_utc(text):
    return text.endswith("Z") and datetime.fromisoformat(text[:-1]).year >= 2025


def test_the_session_has_the_documented_shape(measured):
    session = measured.session
    assert (session["format"], session["status"]) == ("ecocompute-session/1", "complete")
    assert session["sensor"]["kind"] == "nvml"
    (device,) = session["sensor"]["devices"]
    assert (device["uuid"], device["name"]) == (uuid_of(0), "NVIDIA GeForce RTX 4090")
    for run in session["runs"]:
        assert (run["precision"], run["status"], run["dropped_samples"]) == (run["arm"], "ok", 0)
        assert run["energy_json"] == f"{run['arm']}/{run['repeat']}/energy.json"
    reports = [result["report"] for result in session["results"]]
    assert reports == ["FP16/report.json", "NF4/report.json"]


def test_no_temporary_file_is_left(measured):
    files = [path for path in measured.out.rglob("*") if path.is_file()]
    assert {path.suffix for path in files if "lock" not in path.name} <= {".json", ".csv", ".html"}


def test_an_energy_report_describes_the_card_and_the_workload(measured):
    report = measured.energy("NF4")
    assert report["schema_version"] == "ecocompute-energy/1.3"
    assert report["benchmark"] == "ecocompute-energy-methodology"
    assert (report["scenario"], report["measurement_source"]) == ("SingleStream", "direct-nvml")
    assert report["certified_benchmark_result"] is False
    assert is_utc(report["timestamp_utc"])
    card = {"gpu": "NVIDIA GeForce RTX 4090", "gpu_arch": "ada", "accelerator_count": 1}
    assert card.items() <= report["system_under_test"].items()
    workload = {"model_name": "acme/tiny-1b", "params_b": 1.1, "precision": "NF4"}
    workload |= {"batch_size": 1, "context_length": 32, "decoding": "greedy"}
    assert workload.items() <= report["workload"].items()
    method = {"window": "generation", "tokens_per_run": 256, "iterations": 10}
    assert method.items() <= report["measurement"].items()
    assert "nvml" in report["measurement"]["method"].lower()
    assert type(report["measurement"]["sample_rate_hz"]) is int


def test_its_results_follow_from_its_run_and_that_repeats_baseline(measured):
    for repeat in range(1, 5):
        run, baseline = measured.run("NF4", repeat), measured.run("FP16", repeat)
        results = measured.energy("NF4", repeat)["results"]
        assert (results["basis"], results["tokens_generated"]) == ("measured", 2560)
        own_mj, baseline_mj = (1000 * each["joules"] / 2560 for each in (run, baseline))
        assert results["energy_per_token_mj"] == pytest.approx(own_mj, abs=0.00051)
        assert results["fp16_energy_per_token_mj"] == pytest.approx(baseline_mj, abs=0.00051)
        delta = 100 * (own_mj - baseline_mj) / baseline_mj
        assert results["vs_fp16_energy_pct"] == pytest.approx(delta, abs=0.051)
        assert results["throughput_tokens_per_s"] == pytest.approx(2560 / run["seconds"], abs=0.051)
        assert results["avg_power_watts"] == trace_of(measured, "NF4", repeat=repeat)[1][0][1]


def test_it_records_the_software(measured):
    report = measured.energy("NF4")
    software = report["software"]
    assert (software["python"], software["torch_cuda"]) == ("3.11.9", "12.4")
    assert (software["packages"], software["nvidia_driver"]) == (REFERENCE_PACKAGES, "580.65.06")
    assert software["matches_reference_pins"] is True
    assert (report["engine"]["name"], report["engine"]["version"]) == ("transformers", "4.57.6")


def test_it_records_the_card_as_found(measured):
    environment = measured.energy("NF4")["environment"]
    assert (environment["gpu_uuid"], environment["power_limit_w"]) == (uuid_of(0), 450)
    clocks = {"sm_start": 210, "sm_end": 2520, "mem_start": 10501, "mem_end": 10501}
    assert environment["clocks_mhz"] == clocks
    assert None not in environment["temperature_c"].values()
    assert environment["clock_lock_applied"] is environment["power_lock_applied"] is False


def test_the_flat_report_holds_the_arms_result_in_its_own_units(measured):
    report, result = measured.flat_report("NF4"), measured.result("NF4")
    expected = {"gpu_arch": "ada", "gpu_model": "NVIDIA GeForce RTX 4090", "precision": "NF4"}
    expected |= {"model_name": "acme/tiny-1b", "params_b": 1.1, "batch_size": 1}
    expected |= {"context_length": 2048, "eco_gate": "lock_fp16"}
    assert expected.items() <= report.items()
    # Megajoules for a million tokens are joules for one.
    assert report["energy_per_1m_tokens_mj"] == pytest.approx(result["joules_per_token"], abs=1e-6)
    assert report["delta_percent"] == pytest.approx(result["delta_percent"], abs=0.001)
    assert report["confidence_interval"] == pytest.approx(result["confidence_interval"], abs=0.001)
    assert report["recommendation"] == result["recommendation"]
    assert "NVML" in report["measurement_method"]
    assert is_utc(report["timestamp"])
    assert None not in report.values()
    assert not report.get("schema", "").endswith("+ext")


def test_the_baseline_has_a_flat_report_too(measured):
    report = measured.flat_report("FP16")
    assert (report["precision"], report["delta_percent"]) == ("FP16", 0)


@pytest.fixture(scope="module")
def unofficial(tmp_path_factory):
    def scenario(measure, worker, _gpu):
        packages = worker.script["load"]["software"]["packages"]
        packages["bitsandbytes"] = "0.48.1"
        del packages["accelerate"]
        worker.set()
        arms = ["Q4_0=acme/tiny-1b", "tuned:NF4=acme/tuned-1b", "FP8_WO=acme/tiny-1b"]
        return measure(precision=None, arm=arms, params_b=1.5, json=True)

    return measure_once(tmp_path_factory, "unofficial", scenario)


def test_a_precision_outside_the_schemas_is_marked(unofficial):
    measured = unofficial.measured
    assert measured.energy("Q4_0")["schema_version"] == "ecocompute-energy/1.3+ext"
    assert measured.flat_report("Q4_0")["schema"] == "QuantizationEnergyReport/1.0.0+ext"
    assert measured.energy("FP16")["schema_version"] == "ecocompute-energy/1.3"
    assert measured.energy("FP8_WO")["schema_version"] == "ecocompute-energy/1.3+ext"
    assert measured.flat_report("FP8_WO")["precision"] == "FP8"


def test_a_label_names_the_arm_and_its_folder(unofficial):
    run = unofficial.measured.run("tuned")
    assert (run["precision"], run["energy_json"]) == ("NF4", "tuned/1/energy.json")
    assert unofficial.worker.log("load", precision="NF4")[0]["request"]["model"] == "acme/tuned-1b"
    assert unofficial.measured.flat_report("tuned")["model_name"] == "acme/tuned-1b"


def test_a_stack_that_departs_from_the_pins_is_flagged(unofficial):
    software = unofficial.measured.energy("FP16")["software"]
    assert software["matches_reference_pins"] is False
    assert sorted(software["differs_from_reference_pins"]) == [
        "accelerate missing != 1.14.0",
        "bitsandbytes 0.48.1 != 0.43.3",
    ]


def test_the_given_size_wins_over_the_workers(unofficial):
    assert unofficial.measured.flat_report("Q4_0")["params_b"] == 1.5
    assert unofficial.measured.energy("Q4_0")["workload"]["params_b"] == 1.5


def test_one_repeat_has_no_interval_and_decides_nothing(unofficial):
    report = unofficial.measured.flat_report("tuned")
    assert "confidence_interval" not in report
    assert (report["recommendation"], report["eco_gate"]) == ("uncertain", "lock_fp16")


def test_json_prints_the_session_and_nothing_else(unofficial):
    assert unofficial.measured.json == unofficial.measured.session


def test_another_baseline_marks_every_report(gpu, worker, measure):
    measured = measure(baseline="bf16")
    assert sorted(worker.loaded()) == ["BF16", "NF4"]
    assert measured.energy("NF4")["schema_version"].endswith("+ext")
    assert measured.flat_report("NF4")["schema"].endswith("+ext")
    assert measured.result("NF4")["power_ratio"] == pytest.approx(0.5, rel=0.005)
