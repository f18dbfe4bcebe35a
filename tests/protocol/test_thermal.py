"""Cooldown, and the cold and steady modes. The stand-in idles at 33 degrees."""

import pytest

from support.sharing import measure_once

IDLE_C = 33


def test_the_cooldown_waits_for_idle_temperature(gpu, worker, measure):
    gpu.set(thermal_time_constant_s=0.8, degrees_per_watt=0.2, ambient_c=27)
    measured = measure(cooldown=60)
    first, second = (run["thermal"] for run in measured.runs)
    assert first["peak_c"] > IDLE_C + 8
    assert second["cooled_to_idle"] is True
    assert IDLE_C <= second["idle_before_c"] <= IDLE_C + 2
    rest_s = worker.log("load", run=2)[0]["time"] - worker.log("generated", run=1)[-1]["end"]
    assert 0 < second["cooldown_s"] <= rest_s < 50
    report = measured.energy(measured.runs[1]["arm"])
    assert report["thermal"]["cooldown_s"] == pytest.approx(second["cooldown_s"], abs=0.001)
    assert report["environment"]["temperature_c"]["idle_before"] == second["idle_before_c"]


def test_a_cooldown_that_ends_at_its_limit_is_disclosed(gpu, worker, measure):
    worker.fault("change_card", run=1, call=1, settings={"ambient_c": 60})
    measured = measure(cooldown=1)
    second = measured.runs[1]
    assert second["thermal"]["cooled_to_idle"] is False
    assert 1 <= second["thermal"]["cooldown_s"] < 10
    assert "limit" in measured.energy(second["arm"])["thermal"]["note"]
    assert "cool" in measured.warnings.lower()


def test_with_no_thermometer_there_is_still_a_cooldown(gpu, measure):
    gpu.fail("GetTemperature")
    measured = measure(cooldown=1)
    thermal = measured.energy(measured.runs[1]["arm"])["thermal"]
    assert thermal["basis"] == "unavailable"
    assert thermal["cooldown_s"] > 0


def test_a_skipped_cooldown_and_a_broken_block_are_disclosed(gpu, measure):
    thermal = measure(cooldown=0).energy("NF4")["thermal"]
    assert thermal["cooldown_s"] == 0
    assert "No cooldown" in thermal["note"]
    assert thermal["arm_order"] == "randomized"


def test_with_no_sensor_there_is_no_cooldown(sensorless_session):
    assert sensorless_session.measured.session["plan"]["cooldown"] == 0


def test_a_cold_run_records_its_temperatures(protocol_session):
    measured = protocol_session.measured
    for run in measured.runs:
        thermal = measured.energy(run["arm"], run["repeat"])["thermal"]
        assert (thermal["mode"], thermal["basis"]) == ("cold", "measured")
        assert thermal["warmup_runs"] == run["thermal"]["warmup_runs"]
        start, end, peak = (thermal[f"temperature_{key}_c"] for key in ("start", "end", "peak"))
        assert IDLE_C <= start <= end == peak
        assert peak == pytest.approx(50 if run["arm"] == "FP16" else 46, abs=1)
        assert thermal["temperature_steady_c"] is not None or not thermal["steady_state_reached"]
    assert all(run["thermal"]["cooldown_s"] > 0 for run in measured.runs[1:])


@pytest.fixture(scope="module")
def steady(tmp_path_factory):
    """FP16 heats the card by 27 degrees, slowly; NF4 hardly at all."""

    def scenario(measure, worker, gpu):
        gpu.set(thermal_time_constant_s=1.2)
        worker.arm("FP16", watts=300)
        worker.arm("NF4", watts=45)
        return measure(thermal="steady", cooldown=20)

    return measure_once(tmp_path_factory, "steady", scenario)


def test_steady_mode_warms_until_the_temperature_levels_off(steady):
    thermal = steady.measured.energy("FP16")["thermal"]
    assert (thermal["mode"], thermal["steady_state_reached"]) == ("steady", True)
    assert thermal["temperature_steady_c"] == pytest.approx(60, abs=1)
    generations = steady.worker.log("generated", precision="FP16")
    assert thermal["warmup_runs"] == len(generations) - 2
    # Three readings 10 s apart, of which the first cannot be the cold one.
    assert generations[-2]["start"] - generations[0]["start"] > 21.5


def test_steady_mode_warms_a_cool_arm_for_three_readings(steady):
    generations = steady.worker.log("generated", precision="NF4")
    assert generations[-2]["start"] - generations[0]["start"] > 19.5
    assert steady.measured.run("NF4")["thermal"]["steady_state_reached"]


def test_steady_mode_admits_that_it_has_no_thermometer(gpu, measure):
    gpu.fail("GetTemperature")
    thermal = measure(thermal="steady").energy("NF4")["thermal"]
    assert (thermal["basis"], thermal["steady_state_reached"]) == ("unavailable", False)
    assert thermal["temperature_steady_c"] is None


def test_steady_mode_admits_a_plateau_that_never_came(gpu, measure):
    gpu.set(thermal_time_constant_s=100, degrees_per_watt=3, idle_watts=1)
    measured = measure(thermal="steady", timeout=3)
    thermal = measured.energy("NF4")["thermal"]
    assert (thermal["basis"], thermal["steady_state_reached"]) == ("measured", False)
    assert "levelled off" in measured.warnings
