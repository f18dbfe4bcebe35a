"""Arms that differ in more than precision: what is said of them, and what is not."""

import copy
import json

import pytest

from support.fake_server import FakeServer
from support.llama_cpp import ask_worker, prepare
from support.scripted_worker import ScriptedWorker


@pytest.fixture
def other(tmp_path):
    """A second worker, which draws half as much at any precision."""
    (tmp_path / "other").mkdir()
    second = ScriptedWorker(tmp_path / "other")
    second.arm(watts=100)
    return second


def describing(worker, **changes):
    load = copy.deepcopy(worker.script["load"])
    load["engine"] |= changes.get("engine", {})
    load["software"]["packages"] |= changes.get("packages", {})
    worker.set(load=load)


def assert_is_no_advice(measured, arm, differs_in):
    result = measured.result(arm)
    assert result["differs_in"] == differs_in
    assert (result["recommendation"], result["eco_gate"]) == ("uncertain", "lock_fp16")
    assert measured.session["best"] == []
    assert "no advice on quantizing" in measured.stdout
    assert "Use " not in measured.stdout


def test_a_difference_of_precision_alone_is_advice(gpu, measure):
    measured = measure(precision=None, arm="small:nf4", repeats=3)
    result = measured.result("small")
    assert (result["differs_in"], result["verdict"]) == (["precision"], "saves")
    assert result["recommendation"] == "quantize"
    assert measured.session["format"] == "ecocompute-session/1"


@pytest.mark.parametrize(
    ("changes", "key", "detail"),
    [
        ({"engine": {"name": "mine"}}, "engine", "mine against transformers"),
        ({"packages": {"torch": "2.14.0"}}, "stack", "torch 2.14.0 against 2.5.1"),
        ({}, "worker_cmd", "another command"),
    ],
)
def test_two_programs_are_paired(ecocompute, gpu, measure, other, changes, key, detail):
    describing(other, **changes)
    option = f"new:worker_cmd={other.command}"
    measured = measure(precision=None, arm="new:FP16", arm_option=option, repeats=3)
    assert other.loaded() == ["FP16"] * 3
    assert measured.result("new")["delta_percent"] == pytest.approx(-50, abs=6)
    assert measured.result("new")["verdict"] == "saves"
    assert_is_no_advice(measured, "new", [key])
    assert f"in {key} ({detail})" in measured.stdout
    assert measured.session["format"] == "ecocompute-session/2"

    own, base = measured.energy("new"), measured.energy("FP16")
    assert own["engine"]["name"] == other.script["load"]["engine"]["name"]
    assert own["software"]["packages"] == other.script["load"]["software"]["packages"]
    assert base["software"]["packages"]["torch"] == "2.5.1"
    assert own["schema_version"].endswith("+ext")
    assert "8 reports: 8 schema-valid" in ecocompute("validate", measured.out).stdout
    assert "no advice on quantizing" in (measured.out / "report.html").read_text()


def test_each_arm_must_keep_its_stack_to_resume(gpu, worker, measure, other):
    describing(other, packages={"torch": "2.14.0"})
    worker.fault("crash", run=2, op="load")
    measure(arm_option=f"NF4:worker_cmd={other.command}", repeats=2, expect=4)
    describing(other, packages={"torch": "2.15.0"})
    assert "2.14.0 -> 2.15.0" in measure(resume=True, repeats=2, expect=2).stderr
    describing(other, packages={"torch": "2.14.0"})
    result = measure(resume=True, repeats=2).result("NF4")
    assert (result["n"], result["differs_in"]) == (2, ["precision", "stack"])


def test_threads_are_an_arms_own(worker, measure):
    measured = measure(threads=4, arm_option="nf4:threads=1")
    requests = [load["request"] for load in worker.log("load")]
    assert {each["precision"]: each["threads"] for each in requests} == {"FP16": 4, "NF4": 1}
    assert measured.result("NF4")["differs_in"] == ["precision", "threads"]
    assert "threads (1 against 4)" in measured.stdout


@pytest.mark.parametrize(("params_b", "same"), [(0.5, False), (1.14, True)])
def test_another_model_is_no_quantization(ecocompute, gpu, worker, measure, params_b, same):
    worker.arm("NF4", load={"params_b": params_b})
    measured = measure(precision=None, arm="NF4=acme/other", repeats=3)
    if same:
        assert measured.result("NF4")["recommendation"] == "quantize"
        return
    assert_is_no_advice(measured, "NF4", ["precision", "model"])
    assert measured.energy("NF4")["workload"]["params_b"] == 0.5

    # As release 0.1.0 saved it.
    saved = measured.session
    for result in saved["results"]:
        del result["differs_in"], result["verdict"]
    saved["results"][1] |= {"recommendation": "quantize", "eco_gate": "allow_quant"}
    (measured.out / "session.json").write_text(json.dumps(saved | {"best": ["NF4"]}))
    reopened = ecocompute("measure", "--resume", "--out", measured.out, "--json").expect(0).json
    assert (reopened["results"][1]["eco_gate"], reopened["best"]) == ("lock_fp16", [])


def test_a_limit_that_an_arm_lowers_is_a_difference(gpu, worker, measure):
    for precision, limit_w in (("FP16", 450), ("NF4", 220)):
        worker.fault(
            "change_card", op="load", precision=precision, settings={"power_limit_w": limit_w}
        )
    measured = measure(repeats=2)
    assert_is_no_advice(measured, "NF4", ["precision", "power_limit"])
    assert "220 against 450 W" in measured.stdout
    assert measured.energy("NF4")["environment"]["power_limit_w"] == 220


def test_a_server_is_paired_with_a_worker(measure):
    with FakeServer() as server:
        arm = f"served:FP16={server.url}"
        measured = measure(precision=None, arm=arm, arm_option="served:engine=openai", tokens=16)
    assert measured.result("served")["differs_in"] == ["engine"]
    assert "vllm against transformers" in measured.stdout


def test_no_one_sensor_meters_a_cpu_and_a_card(gpu, worker, measure, other):
    worker.set(describe={"backend": "cuda"})
    other.set(describe={"backend": "cpu"})
    option = f"NF4:worker_cmd={other.command}"
    assert "no single sensor" in measure(arm_option=option, expect=4).stderr
    assert worker.loaded() == []


BRIEFLY = "--tokens 4 --iterations 1 --warmup 1 --repeats 1 --threads 1 --no-quality --json"


def test_llama_cpp_takes_a_cache_type_and_flash_attention(ecocompute):
    arms = "--baseline Q8_0 --arm kv:Q8_0 --arm slow:Q8_0 --arm same:Q8_0"
    options = ["kv:kv_cache=Q8_0", "slow:flash-attention=off", "same:kv_cache=f16"]
    flags = [*arms.split(), *(f"--arm-option={option}" for option in options), *BRIEFLY.split()]
    flags[1] = "base"
    session = (
        ecocompute("measure", "--model", "synthetic:tiny", "--arm", "base:Q8_0", *flags)
        .expect(0)
        .json
    )
    assert {result["arm"]: result["differs_in"] for result in session["results"]} == {
        "base": [],
        "kv": ["kv_cache"],
        "slow": ["flash_attention"],
        "same": [],
    }


def test_a_model_is_named_from_the_arms_files(ecocompute, tmp_path):
    for name, precision in (("mine-q8_0.gguf", "Q8_0"), ("mine-q4_0.gguf", "Q4_0")):
        ask_worker(prepare("synthetic:tiny", "FP16", tmp_path / "f16.gguf"))
        ask_worker(prepare(str(tmp_path / "f16.gguf"), precision, tmp_path / name))
    arms = "--arm Q8_0=mine-q8_0.gguf --arm Q4_0=mine-q4_0.gguf --baseline Q8_0"
    done = ecocompute("measure", *arms.split(), *BRIEFLY.split()).expect(0)
    assert done.json["plan"]["model"] == "mine-q8_0.gguf"
    assert done.json["results"][1]["differs_in"] == ["precision"]
    assert "SmolLM2" not in done.stdout + done.stderr


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ("--arm-option Q4_0=threads", "LABEL:KEY=VALUE"),
        ("--arm-option Q4_0:threads=", "LABEL:KEY=VALUE"),
        ("--arm-option Q4_0:thread=2", "Did you mean threads?"),
        ("--arm-option Q4_0:threads=many", "--arm-option threads takes a whole number"),
        ("--arm-option Q4_0:kv_cache=q5", "f16, q8_0, q4_0"),
        ("--arm-option Q5:threads=2", "The labels are FP16, Q4_0"),
        ("--precision NF4 --arm-option NF4:kv_cache=q8_0", "is for llama.cpp"),
        (
            "--arm-option Q4_0:kv_cache=q8_0 --arm-option Q4_0:flash_attention=off",
            "flash attention",
        ),
        ("--arm-option Q4_0:engine=transformers", "not a format that transformers runs"),
        ("--arm-option Q4_0:engine=worker", "needs a command"),
        ("--arm b:FP16 --arm-option b:engine=openai", "--arm b:FP16=http"),
        ("--arm b:FP16=x{tokens} --arm-option b:engine=command", "cannot pair a command"),
        ("--precision Q4_0,Q8_0,Q5_0,Q6_K,BF16 --repeats 10000", "at most 50000 runs"),
    ],
)
def test_a_wrong_option_is_refused_at_once(ecocompute, flags, said):
    assert said in ecocompute("measure", *flags.split()).expect(64).stderr


def test_a_session_of_7000_repeats_opens_and_goes_on(ecocompute, worker, measure):
    worker.fault("crash", run=3, op="load")
    measured = measure(repeats=2, expect=4)
    saved = measured.session
    saved["plan"]["repeats"] = 7000
    saved["runs"] = [run | {"repeat": r} for r in range(1, 7000) for run in saved["runs"][:2]]
    (measured.out / "session.json").write_text(json.dumps(saved, indent=2))
    resumed = ecocompute("measure", "--resume", "--out", measured.out, "--json").expect(0).json
    assert resumed["results"][1]["n"] == 7000
    ecocompute("validate", measured.out / "session.json").expect(0)
    ecocompute("report", measured.out, "--out", "long.html").expect(0)
