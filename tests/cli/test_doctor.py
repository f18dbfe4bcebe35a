import fcntl

import pytest

from stand_in.gpu import COUNTER, VERSION_MISMATCH, delayed, uuid_of


def by_name(components):
    return {component["name"]: component for component in components}


def test_says_what_is_missing_and_what_mends_it(ecocompute):
    found = ecocompute("doctor", "--json").expect(0).json
    assert found["cards"] == []
    assert not any(sensor["available"] for sensor in found["sensors"])
    assert "nvidia-smi" in by_name(found["sensors"])["nvml"]["remedy"]
    engines = by_name(found["engines"])
    assert "--precision NF4" in engines["transformers"]["remedy"]
    assert engines["llama.cpp"]["versions"]["llama.cpp"] != "unknown"
    assert "modprobe" in ecocompute("doctor").expect(0).stdout


def test_measures_the_sensor_of_a_card(ecocompute, gpu):
    gpu.set(idle_watts=65, **delayed(COUNTER, 0.004))
    (card,) = ecocompute("doctor", "--json").expect(0).json["cards"]
    assert card["refresh_period_s"] == pytest.approx(0.1, abs=0.03)
    assert card["counter_call_s"] >= 0.004
    assert card["idle_watts"] == pytest.approx(65)
    assert card["counter_agrees"] is True


def test_finds_a_counter_that_polling_disturbs(ecocompute, gpu):
    gpu.set(idle_watts=65, counter_loss_s=0.043)
    assert "DISAGREES" in ecocompute("doctor").expect(0).stdout


def test_names_a_broken_driver(ecocompute, gpu):
    gpu.fail("Init", VERSION_MISMATCH)
    sensors = by_name(ecocompute("doctor", "--json").expect(0).json["sensors"])
    assert "mismatch" in sensors["nvml"]["detail"]


def test_leaves_a_card_that_is_being_measured_alone(ecocompute, gpu):
    with open(ecocompute.locks / f"{uuid_of(0)}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        (card,) = ecocompute("doctor", "--json").expect(0).json["cards"]
    assert "a measurement is using it" in card["problem"]
    assert card["idle_watts"] is None


def test_doctor_takes_a_desktop_for_idle(ecocompute, gpu):
    gpu.set(idle_watts=20, idle_utilization=27, utilization_noise=13, noise_watts=0.5)
    (card,) = ecocompute("doctor", "--json").expect(0).json["cards"]
    assert card["idle_watts"] == pytest.approx(20, abs=0.5)
