"""Cooldown, and the cold and steady modes. The stand-in idles at 33 degrees."""

import pytest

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


def test_steady_mode_admits_a_plateau_that_never_came(gpu, measure):
    gpu.set(thermal_time_constant_s=100, degrees_per_watt=3, idle_watts=1)
    measured = measure(thermal="steady", timeout=3)
    thermal = measured.energy("NF4")["thermal"]
    assert (thermal["basis"], thermal["steady_state_reached"]) == ("measured", False)
    assert "levelled off" in measured.warnings
