"""What real cards do that a tidy one does not: contexts, desktops, neighbours and laptops."""

import pytest

from stand_in.gpu import COUNTER, INSTANT_POWER
from support.measuring import FIRST_CALL_IN_WINDOW, mean_watts
from support.traces import trace_of

DESKTOP = {"idle_watts": 20, "idle_utilization": 27, "utilization_noise": 13, "noise_watts": 0.5}
LAPTOP = {"name": "NVIDIA GeForce RTX 4070 Laptop GPU", "idle_watts": 8}
LIMITS = ("GetEnforcedPowerLimit", "GetPowerManagementLimit", "GetPowerManagementDefaultLimit")


@pytest.mark.parametrize("card", [{}, DESKTOP], ids=["headless", "desktop"])
@pytest.mark.parametrize("context_w", [26, 66, 100])
def test_an_engine_that_only_opens_a_context_fails(gpu, worker, measure, card, context_w):
    gpu.set(**card)
    worker.fault("context_only", op="load", precision="NF4", watts=context_w)
    measured = measure(expect=4)
    assert measured.run("FP16")["status"] == "ok"
    assert "did no work" in measured.run("NF4")["error"]


@pytest.mark.parametrize(
    ("card", "watts"),
    [({}, 70), (DESKTOP, 70), ({"context_watts": 66, "compute_pids": "4100000"}, 101)],
    ids=["headless", "desktop", "beside-a-context"],
)
def test_slow_decoding_is_work(gpu, worker, measure, card, watts):
    gpu.set(utilization=17, **card)
    worker.arm("NF4", watts=watts)
    assert measure().result("NF4")["withheld"] is None


@pytest.mark.parametrize("idle_watts", [20, 52], ids=["one-screen", "many-screens"])
def test_a_desktop_gets_a_recommendation_with_a_note(gpu, worker, measure, idle_watts):
    gpu.set(**DESKTOP | {"idle_watts": idle_watts}, graphics_pids="4100000")
    worker.arm("FP16", watts=440)
    worker.arm("NF4", watts=150)
    measured = measure(repeats=3)
    assert measured.result("NF4")["recommendation"] == "quantize"
    assert "desktop" in measured.warnings


@pytest.mark.parametrize(
    ("signs", "missing", "load_w"),
    [
        ({}, (), 180),
        ({"compute_pids": "4100000"}, (), 400),
        ({"idle_sm_mhz": 2520}, (), 400),
        ({"compute_pids": "4100000"}, "GetUtilizationRates", 400),
    ],
    ids=["its-share", "its-process", "its-clocks", "no-utilization"],
)
def test_a_video_encode_withholds_every_arm(gpu, worker, measure, signs, missing, load_w):
    gpu.set(idle_watts=84, idle_utilization=7, **signs)
    gpu.fail(missing)
    for arm in ("FP16", "NF4", "INT8"):
        worker.arm(arm, watts=load_w)
    measured = measure(precision="NF4,INT8")
    assert all("busy, at 84 W" in run["doubt"] for run in measured.runs)


@pytest.mark.parametrize("cooldown", [0, 60])
def test_idle_power_is_read_once_it_has_settled(gpu, worker, measure, cooldown):
    worker.fault("linger", op="describe", watts=50)
    assert measure(cooldown=cooldown).runs[0]["idle_watts"] == pytest.approx(30, abs=1)


def test_a_cooldown_ends_when_cooling_does(gpu, worker, measure):
    worker.fault("change_card", run=1, call=1, settings={"ambient_c": 34})
    measured = measure(precision="NF4,INT8", cooldown=100)
    _, second, third = (run["thermal"] for run in measured.runs)
    assert (second["cooled_to_idle"], second["idle_before_c"]) == (True, 37)
    assert third["cooldown_s"] < second["cooldown_s"] < 100


def test_steady_mode_waits_for_the_heat_sink(gpu, measure):
    # The chip is at 50 degrees at once, and the heat sink adds 12 more slowly.
    gpu.set(sink_degrees_per_watt=0.06, sink_time_constant_s=12)
    thermal = measure(precision="FP16", thermal="steady").run("FP16")["thermal"]
    assert 60 <= thermal["steady_c"] <= 62


@pytest.mark.parametrize("missing", [LIMITS, ()], ids=["limit-unknown", "limit-known"])
def test_a_spike_is_a_counted_gap(gpu, worker, measure, missing):
    gpu.fail(missing)
    spike = {"settings": {"shown_watts": 4666}, "then": {"shown_watts": ""}, "after_s": 0.2}
    worker.fault("change_card", precision="NF4", call=FIRST_CALL_IN_WINDOW + 1, **spike)
    measured = measure(iterations=5)
    run = measured.run("NF4")
    assert run["dropped_samples"] >= 1
    assert run["doubt"] is None
    assert {watts for _, watts in trace_of(measured, "NF4")[1]} == {100}
    assert "4666 W" in measured.warnings


def test_a_sensor_that_always_reads_too_much_is_doubted_without_a_limit(gpu, worker, measure):
    gpu.fail(LIMITS)
    worker.arm("NF4", watts=4666)
    assert "limit" in measure().result("NF4")["withheld"]


@pytest.mark.parametrize(
    ("missing", "noise_watts"),
    [((), 0), (INSTANT_POWER, 0), (COUNTER, 0.2)],
    ids=["instant", "one-second-mean", "no-counter"],
)
def test_a_slow_refresh_is_learnt_and_outlasted(gpu, measure, missing, noise_watts):
    gpu.set(refresh_s=0.5, instant_window_s=0.5, noise_watts=noise_watts)
    gpu.fail(missing)
    measured = measure(tokens=10, iterations=20)
    for arm, watts in (("FP16", 200), ("NF4", 100)):
        assert measured.run(arm)["refresh_s"] == pytest.approx(0.5, abs=0.15)
        assert mean_watts(measured.run(arm)) == pytest.approx(watts, rel=0.005)
    assert "short for this sensor" in measured.warnings
    assert "counter disagrees" not in measured.warnings


@pytest.mark.parametrize(
    ("card", "limit_w"), [({"boost_w": 35}, 115), ({"max_power_limit_w": 140}, 80)]
)
def test_a_laptop_is_judged_by_its_highest_limit(gpu, worker, measure, card, limit_w):
    gpu.set(**LAPTOP, power_limit_w=80, default_power_limit_w=60, **card)
    worker.arm("FP16", watts=114)
    measured = measure()
    assert measured.result("NF4")["withheld"] is None
    assert measured.run("FP16")["power_limit_w"] == limit_w
    environment = measured.energy("FP16")["environment"]
    assert (environment["power_limit_w"], environment["power_lock_applied"]) == (limit_w, False)


@pytest.mark.parametrize(
    ("card", "limit_w", "code"), [({}, 117.5, 0), (LAPTOP, 140, 0), ({}, 100, 2), (LAPTOP, 55, 2)]
)
def test_resume_allows_a_limit_that_floats(gpu, worker, measure, card, limit_w, code):
    gpu.set(**card, power_limit_w=115, default_power_limit_w=115)
    worker.arm("FP16", watts=110)
    worker.fault("crash", run=2, op="load")
    measure(expect=4)
    gpu.set(power_limit_w=limit_w)
    assert ("power limits" in measure(resume=True, expect=code).stderr) == bool(code)


def test_a_limit_that_changes_between_runs_is_named(gpu, worker, measure):
    worker.fault("change_card", op="load", run=2, settings={"power_limit_w": 250})
    measured = measure()
    assert [run["power_limit_w"] for run in measured.runs] == [450, 250]
    assert "from 450 to 250 W" in measured.warnings


def test_doctor_takes_a_desktop_for_idle(ecocompute, gpu):
    gpu.set(**DESKTOP)
    (card,) = ecocompute("doctor", "--json").expect(0).json["cards"]
    assert card["idle_watts"] == pytest.approx(20, abs=0.5)
