"""What the worker is asked, and what of it the window holds."""

import pytest

from support.measuring import mean_watts
from support.traces import trace_of


def test_the_defaults_are_the_protocols_workload(protocol_session):
    worker, measured = protocol_session.worker, protocol_session.measured
    for entry in worker.log("load"):
        request = entry["request"]
        assert request["model"] == "acme/tiny-1b"
        assert (request["batch_size"], request["context_length"]) == (1, 2048)
    asked = [entry["request"] for entry in worker.log("generate")]
    assert {(request["tokens"], request["prompt_tokens"]) for request in asked} == {(256, 32)}
    assert len({request["prompt"] for request in asked}) == 1
    assert [run["tokens"] for run in measured.runs] == [2560] * 8


def test_each_run_is_a_fresh_process(protocol_session):
    loads = protocol_session.worker.log("load")
    assert len({entry["pid"] for entry in loads}) == len(loads) == 8
    assert protocol_session.worker.loaded() == [r["arm"] for r in protocol_session.measured.runs]


# https://github.com/mlcommons/mlperf_client/issues/19
def test_loading_warm_up_and_scoring_are_outside_the_window(protocol_session):
    worker, measured = protocol_session.worker, protocol_session.measured
    for number, run in enumerate(measured.runs, start=1):
        generations = worker.log("generated", run=number)
        assert len(generations) == run["thermal"]["warmup_runs"] + 10
        assert run["thermal"]["warmup_runs"] >= 2
        last_warm_up, first, last = generations[-11], generations[-10], generations[-1]
        assert run["seconds"] >= last["end"] - first["start"] - 0.002
        for scoring in worker.log("perplexity", run=number):
            assert run["seconds"] <= scoring["time"] - last_warm_up["end"] + 0.002
        _, rows = trace_of(measured, run["arm"], repeat=run["repeat"])
        assert {watts for _, watts in rows} == {200 if run["arm"] == "FP16" else 162}


def test_a_sample_stands_at_each_edge(protocol_session):
    measured = protocol_session.measured
    for run in measured.runs:
        _, rows = trace_of(measured, run["arm"], repeat=run["repeat"])
        assert rows[-1][0] - rows[0][0] == pytest.approx(run["seconds"], rel=0.005)


def test_the_asked_warm_up_is_a_minimum(worker, measure):
    measured = measure(tokens=1, warmup=7)
    assert [run["thermal"]["warmup_runs"] for run in measured.runs] == [7, 7]
    assert len(worker.log("generate")) == 2 * (7 + 2)


def test_energy_is_gross_and_idle_power_is_recorded(protocol_session):
    run = protocol_session.measured.runs[0]
    assert run["idle_watts"] == pytest.approx(30, abs=0.1)
    assert mean_watts(run) == pytest.approx(200 if run["arm"] == "FP16" else 162, rel=0.005)


def test_a_batch_counts_every_sequence_and_is_labelled(gpu, worker, measure):
    worker.fault("reply", prompt_tokens=97)
    measured = measure(batch_size=4, context_length=512, prompt_tokens=100)
    request = worker.log("load")[0]["request"]
    assert (request["batch_size"], request["context_length"]) == (4, 512)
    assert worker.log("generate")[0]["request"]["prompt_tokens"] == 100
    report = measured.energy("NF4")
    assert report["scenario"] == "Offline"
    assert report["results"]["tokens_generated"] == 35 * 2 * 4
    assert report["measurement"]["tokens_per_run"] == 35
    assert report["workload"]["context_length"] == 97
    assert measured.flat_report("NF4")["context_length"] == 512
    assert measured.flat_report("NF4")["batch_size"] == 4


def test_quick_is_64_tokens_twice(worker, measure):
    worker.arm(tokens_per_s=10_000)
    measured = measure(quick=True, tokens=None, iterations=None)
    assert {entry["request"]["tokens"] for entry in worker.log("generate")} == {64}
    assert [run["tokens"] for run in measured.runs] == [128, 128]


def test_a_cpu_defaults_to_the_quick_workload_but_obeys_flags(worker, measure, tmp_path):
    worker.set(describe={"backend": "cpu"})
    worker.arm(tokens_per_s=10_000)
    assert measure(tokens=None, iterations=None).runs[0]["tokens"] == 64 * 2
    assert measure(tokens=10, iterations=3, out=tmp_path / "again").runs[0]["tokens"] == 10 * 3
