"""--sensor command: whatever a shell command reads."""

import shlex
import sys
import time

import pytest

from support.evidence import advise, mine
from support.measuring import mean_watts, snapshot
from support.paths import STAND_IN
from support.sharing import measure_once
from support.traffic import Servers
from support.waiting import wait_until


def plug(*arguments):
    command = shlex.join(map(str, [sys.executable, "-S", STAND_IN / "meter.py", *arguments]))
    return {"sensor": "command", "sensor_cmd": command}


@pytest.fixture(scope="module")
def at_the_plug(tmp_path_factory):
    def scenario(measure, worker, _gpu):
        worker.arm("NF4", tokens_per_s=50)
        return measure(**plug(0.4), repeats=2)

    return measure_once(tmp_path_factory, "plug", scenario).measured


def test_it_meters_the_whole_machine(at_the_plug):
    for run in at_the_plug.runs:
        assert mean_watts(run) == pytest.approx({"FP16": 300, "NF4": 200}[run["arm"]], rel=0.01)
    # Half the card's power for twice as long is no change on the card, and a third more here.
    result = at_the_plug.result("NF4")
    assert result["delta_percent"] == pytest.approx(33, abs=6)
    assert result["withheld"] is None


def test_the_window_holds_ten_refreshes_and_counts_its_tokens(at_the_plug):
    for run in at_the_plug.runs:
        assert run["refresh_s"] >= 0.4
        assert run["seconds"] >= 10 * (run["refresh_s"] - 0.005)
        assert run["tokens"] == 35 * run["iterations"]


def test_its_reports_are_valid_and_extended(at_the_plug, ecocompute):
    report = at_the_plug.energy("NF4")
    assert report["schema_version"].endswith("+ext")
    assert report["measurement"]["iterations"] == at_the_plug.run("NF4")["iterations"]
    verdict = ecocompute("validate", at_the_plug.energy_path("NF4"), "--json")
    assert "tokens_generated" not in verdict.stdout


def test_a_machines_energy_is_never_taken_for_a_cards(at_the_plug, ecocompute):
    questions = [{"gpu": "4090", "params_b": 1.1, "precision": name} for name in ("NF4", "FP16")]
    before = [advise(ecocompute, **question) for question in questions]
    ecocompute("import", at_the_plug.out).expect(0)
    assert {row["sensor"] for row in mine(ecocompute)} == {"command"}
    for question, earlier in zip(questions, before, strict=True):
        now = advise(ecocompute, **question)
        for key in ("joules_per_token", "delta_percent", "confidence_interval"):
            assert now[key] == earlier[key]


def test_a_command_that_exits_is_run_again_and_an_unchanged_value_is_no_gap(measure):
    measured = measure(sensor_cmd="printf '150 W'", precision="FP16")
    run = measured.run("FP16")
    assert mean_watts(run) == pytest.approx(150, rel=0.002)
    # But a reading that ignores the load cannot be this machine's.
    assert "at rest" in run["doubt"]


@pytest.mark.parametrize("muted_with", ["0", ""], ids=["a zero", "silence"])
def test_a_long_gap_fails_the_run(gpu, worker, measure, tmp_path, muted_with):
    muted = tmp_path / "muted"
    worker.arm(first_generation_s=14)
    running = measure.start(**plug(0.2, muted), precision="FP16", tokens=600, iterations=1)
    wait_until(lambda: len(worker.log("generate")) == 2, "the window opens")
    time.sleep(0.5)
    muted.write_text(muted_with)
    run = measure.finish(running).expect(4).run("FP16")
    assert run["joules"] is None
    assert "prints nothing or a zero" in run["error"]


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("no-such-meter", "not found"),
        ("echo 0", "printed '0'"),
        ("echo 'Power: 12'", "printed 'Power: 12'"),
        ("printf '120\\n80\\n'", "print their sum"),
        ("sleep 100", "no reading"),
        ("echo 150; while sleep 0.2; do echo 0; done", "too few readings"),
    ],
)
def test_a_command_that_gives_no_watts_is_refused_before_any_run(worker, measure, command, cause):
    assert cause in measure(sensor_cmd=command, timeout=3, expect=4).stderr
    assert worker.loaded() == []


@pytest.mark.parametrize(
    "flags",
    [
        {"sensor": "command"},
        {"sensor": "nvml", "sensor_cmd": "echo 1"},
        {"sensor_cmd": "echo 1", "device": "0"},
    ],
)
def test_flags_that_contradict_it_are_refused(measure, flags):
    assert "--sensor-cmd" in measure(**flags, expect=64).stderr


def test_a_level_of_load_is_lengthened_for_it(ecocompute, gpu):
    measured = Servers(ecocompute, FP16={}).measure(**plug(0.4), concurrency=4)
    assert measured.session["plan"]["duration"] >= 4
    assert measured.at(4, "FP16")["watts"] == pytest.approx(300, rel=0.05)
    assert measured.run_at(4, "FP16")["doubt"] is None


def test_a_mean_that_outlasts_the_ramp_puts_a_level_in_doubt(ecocompute, gpu):
    servers = Servers(ecocompute, FP16={})
    measured = servers.measure(**plug(0.2), concurrency=4, env={"METER_MEAN_S": "4"})
    assert "to follow a change of load" in measured.run_at(4, "FP16")["doubt"]


def test_a_password_in_the_command_is_never_saved(measure):
    measured = measure(sensor_cmd="echo 150; : ipmitool -P hunter2secret", precision="FP16")
    assert not [name for name, data in snapshot(measured.out).items() if b"hunter2secret" in data]
