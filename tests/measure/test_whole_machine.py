"""The host's power: where a change's sign turns, and what --host-watts decides."""

import re

import pytest

from support.evidence import advise, gate, write_runs
from support.measuring import as_flags, own_arms
from support.pages import read_page
from support.traffic import Servers

REPEATS = {"repeats": 3, "tokens": 60}


@pytest.fixture
def slower(gpu, worker):
    """NF4 takes 80 W for 20 ms a token, against 200 W for 10 ms: it breaks even at 40 W."""
    worker.arm("NF4", watts=80, tokens_per_s=50)


def wall_ratio(result, baseline, host_watts):
    own, base = (
        each["joules_per_token"] + host_watts / each["tokens_per_s"] for each in (result, baseline)
    )
    return own / base


def test_the_break_even_needs_no_flag_and_is_said(slower, measure):
    measured = measure(**REPEATS)
    result = measured.result("NF4")
    turns_at = result["break_even_host_watts"]
    assert turns_at == pytest.approx(40, abs=10)
    assert wall_ratio(result, measured.result("FP16"), turns_at) == pytest.approx(1)
    assert f"if the rest of the machine draws over {turns_at:.0f} W" in measured.stdout
    assert (result["wall"], result["eco_gate"]) == (None, "allow_quant")


def test_with_the_flag_the_pick_and_the_gate_follow_the_wall(slower, measure):
    measured = measure(**REPEATS, host_watts=300)
    result = measured.result("NF4")
    wall = result["wall"]
    assert wall["delta_percent"] == pytest.approx(52, abs=6)
    assert wall["joules_per_token"] == pytest.approx(380 / result["tokens_per_s"], rel=0.01)
    assert 0 < wall["confidence_interval"][0] < wall["delta_percent"]
    assert (wall["verdict"], result["eco_gate"]) == ("costs", "lock_fp16")
    assert measured.session["best"] == ["FP16"]
    assert "Keep FP16" in measured.stdout
    # The protocol's own figures never include the host.
    assert (result["verdict"], result["recommendation"]) == ("saves", "quantize")
    assert measured.energy("NF4")["results"]["avg_power_watts"] == pytest.approx(80, abs=1)


def test_a_faster_arm_that_costs_on_the_card_can_be_the_pick(gpu, worker, measure):
    worker.arm(watts=100, tokens_per_s=50)
    worker.arm("fast", watts=300, tokens_per_s=100)
    worker.arm("frugal", watts=75, tokens_per_s=50)
    measured = measure(**REPEATS, **own_arms("fast", "frugal"), host_watts=600)
    assert measured.result("fast")["verdict"] == "costs"
    assert measured.result("fast")["break_even_host_watts"] == pytest.approx(100, abs=20)
    assert measured.result("fast")["eco_gate"] == "allow_quant"
    assert measured.session["best"] == ["fast"]
    saving = -measured.result("fast")["wall"]["delta_percent"]
    answer = read_page(measured.out / "report.html").text["answer"]
    said = re.search(r"Use fast: it saves ([\d.]+)% energy at the wall", answer)
    assert float(said[1]) == pytest.approx(saving, abs=0.5)


def test_the_pages_count_no_saving_that_the_wall_denies(ecocompute, slower, measure, tmp_path):
    measured = measure(**REPEATS, host_watts=300)
    assert "more energy at the wall" in read_page(measured.out / "report.html").text["answer"]
    other = measure(repeats=3, tokens=50, host_watts=300, out=tmp_path / "other")
    ecocompute("report", measured.out, other.out, "--out", "all.html").expect(0)
    page = read_page(ecocompute.folder / "all.html")
    assert "clearly saved energy in 0 of 2" in page.text["answer"]
    assert "At the wall" in page.text["change"]


def test_a_sign_that_never_turns_has_no_break_even(gpu, worker, measure):
    worker.arm("NF4", tokens_per_s=150)
    measured = measure(tokens=60)
    assert measured.result("NF4")["break_even_host_watts"] is None
    assert "wall" not in measured.stdout


def test_a_level_of_load_and_a_fleet_count_the_host_too(ecocompute, gpu):
    servers = Servers(ecocompute, FP16={}, AWQ={"watts": 80, "step_s": 0.02})
    measured = servers.measure(concurrency=8, duration=3, host_watts=300)
    result = measured.at(8, "AWQ")
    assert result["delta_percent"] < 0 < result["wall"]["delta_percent"]
    assert wall_ratio(result, measured.at(8, "FP16"), result["break_even_host_watts"]) == (
        pytest.approx(1)
    )

    def watts(*flags):
        answer = ecocompute("optimize", measured.out, "--demand", "100", "--json", *flags).json
        return {arm["arm"]: arm["watts_per_replica"] for arm in answer["arms"]}

    assert watts() == pytest.approx({"FP16": 500, "AWQ": 380}, rel=0.03)
    assert watts("--host-watts", "0") == pytest.approx({"FP16": 200, "AWQ": 80}, rel=0.05)


SAVES_BUT_SLOWER = {"gpu": "4090", "model": "Qwen/Qwen2-7B", "stack": "bitsandbytes=0.43.3"}


def test_advice_turns_at_its_break_even(ecocompute):
    answer = advise(ecocompute, **SAVES_BUT_SLOWER)
    assert answer["wall"] is None
    turns_at = answer["break_even_host_watts"]
    for host_watts, sign in [(turns_at / 2, -1), (turns_at * 2, 1)]:
        wall = advise(ecocompute, **SAVES_BUT_SLOWER, host_watts=host_watts)["wall"]
        assert wall["delta_percent"] * sign > 0
        low, high = wall["confidence_interval"]
        assert low < wall["delta_percent"] < high
        expected = answer["joules_per_token"] + host_watts / answer["tokens_per_s"]
        assert wall["joules_per_token"] == pytest.approx(expected, rel=0.001)


def test_the_gate_follows_the_wall(ecocompute):
    assert gate(ecocompute, **SAVES_BUT_SLOWER, host_watts=0)["eco_gate"] == "allow_quant"
    answer = gate(ecocompute, **SAVES_BUT_SLOWER, host_watts=1000)
    assert (answer["recommendation"], answer["eco_gate"]) == ("quantize", "lock_fp16")
    assert "at the wall" in answer["lock_reason"]
    flags = as_flags(
        SAVES_BUT_SLOWER | {"precision": "NF4", "host_watts": 1000, "format": "report"}
    )
    assert ecocompute("advise", *flags).json["wall"] == answer["wall"]


def test_a_single_pair_opens_no_gate_at_the_wall_either(ecocompute, tmp_path):
    ecocompute(
        "import",
        write_runs(tmp_path / "runs.csv", {"tokens_per_s": 40, "baseline_tokens_per_s": 30}),
    ).expect(0)
    (row,) = [row for row in ecocompute("list", "--mine", "--json").json if row["delta_percent"]]
    question = {"gpu": row["gpu_model"], "params_b": row["params_b"], "host_watts": 1}
    assert gate(ecocompute, **question)["eco_gate"] == "lock_fp16"


def test_optimize_picks_by_the_wall(ecocompute):
    flags = ["--gpu", "4090", "--model", "Qwen/Qwen2-7B", "--stack", "bitsandbytes=0.43.3"]

    def pick(*more):
        return ecocompute("optimize", *flags, "--batch-size", "1", "--json", *more).json

    assert pick()["recommended"]["precision"] == "NF4"
    at_the_wall = pick("--host-watts", "5000")["recommended"]
    assert at_the_wall["precision"] == "FP16"
    assert at_the_wall["wall"]["joules_per_token"] > at_the_wall["energy_mj_per_token"] / 1000


@pytest.mark.parametrize("watts", ["-1", "lots", "1e9"])
def test_an_impossible_host_is_refused(ecocompute, measure, watts):
    assert "--host-watts" in measure(host_watts=watts, expect=64).stderr
    ecocompute("advise", "--gpu", "4090", "--model", "7B", "--host-watts", watts).expect(64)
