"""The right verdict on logs of real cards, replayed through the stand-in."""

import pytest

from stand_in.gpu import INSTANT_POWER
from support.measuring import mean_watts
from support.recordings import recording

CLOCKS_AND_THERMOMETER = ("GetClockInfo", "GetTemperature")


@pytest.fixture
def replayed(gpu, worker, measure):
    """Measures a card that shows `rest` between runs and `work` in them. NF4 is twice as fast."""

    def run(rest, work, **options):
        gpu.replay(rest)
        worker.arm("NF4", tokens_per_s=200)
        worker.fault("replay", call=1, rows=work, afterwards=rest)
        return measure(**options)

    return run


def assert_nf4_is_advised(measured):
    result = measured.result("NF4")
    assert result["withheld"] is None
    assert result["delta_percent"] == pytest.approx(-50, abs=6)
    assert result["recommendation"] == "quantize"


def assert_no_work(measured):
    assert all("did no work" in run["error"] for run in measured.runs)
    assert "saves" not in measured.stdout


# The cards read 5% and 0.9% under an external meter; the means are of their own readings.
@pytest.mark.parametrize(
    ("name", "missing", "idle_w", "watts"),
    [
        ("rtx3090_step.csv", (), 127, 417),
        ("rtx3090_step.csv", INSTANT_POWER, 127, 417),
        ("rtx4090_step.csv", INSTANT_POWER, 52, 384.5),
    ],
    ids=["3090", "3090-mean", "4090"],
)
def test_a_step_above_an_open_context(gpu, replayed, name, missing, idle_w, watts):
    gpu.fail(missing)
    gpu.set(compute_pids="4100000")
    rest, work = recording(name, 0, 1.1), recording(name, 1.25, 7)
    measured = replayed(rest, work, tokens=140, repeats=3)
    assert_nf4_is_advised(measured)
    for run in measured.runs:
        assert run["idle_watts"] == pytest.approx(idle_w, abs=1.5)
        assert mean_watts(run) == pytest.approx(watts, rel=0.01)


@pytest.mark.parametrize("missing", [(), INSTANT_POWER], ids=["instant", "mean"])
def test_a_card_that_gives_only_power(gpu, replayed, missing):
    name = "rtx4000ada_instant_average.log"
    gpu.set(name="NVIDIA RTX 4000 Ada Generation", power_limit_w=130, default_power_limit_w=130)
    gpu.fail(("GetUtilizationRates", *CLOCKS_AND_THERMOMETER, *missing))
    measured = replayed(recording(name, 3, 10), recording(name, 10.6, 12), tokens=100, repeats=3)
    assert_nf4_is_advised(measured)
    assert mean_watts(measured.run("NF4")) == pytest.approx(122.5, rel=0.01)


@pytest.fixture
def l40s(gpu, replayed):
    """Bare between runs, and with an empty context in them. Its rows are 30 s apart."""
    name = "l40s_context_only.jsonl"
    gpu.set(name="NVIDIA L40S", power_limit_w=350, default_power_limit_w=350)
    rows = recording(name, speed=300)
    bare = [row for row in rows if row[1]["shown_watts"] < 40]
    context = [(seconds - rows[len(bare)][0], settings) for seconds, settings in rows[len(bare) :]]
    return lambda **options: replayed(bare, context, repeats=2, **options)


def test_an_open_context_is_no_work(l40s):
    assert_no_work(l40s(expect=4))


def test_without_utilization_an_open_context_gives_no_recommendation(gpu, l40s):
    gpu.fail("GetUtilizationRates")
    result = l40s().result("NF4")
    assert "context" in result["withheld"]
    assert result["eco_gate"] == "lock_fp16"


@pytest.mark.parametrize("missing", [(), CLOCKS_AND_THERMOMETER], ids=["all", "no-clocks"])
def test_a_desktop_is_no_work(gpu, replayed, missing):
    gpu.fail(missing)
    name = "rtx4090_desktop_idle.csv"
    assert_no_work(replayed(recording(name), recording(name, 61), tokens=150, expect=4))


@pytest.mark.parametrize(
    "rest",
    [("rtx4090_desktop_idle.csv", 63, 69.5), ("rtx4090_vllm_heat_cool.csv", 0, 8.5)],
    ids=["bare", "beside-a-server"],
)
def test_a_desktop_is_no_neighbour(gpu, replayed, rest):
    gpu.set(graphics_pids="4100000 4100001", compute_pids="4100002" if rest[1] == 0 else "")
    work = recording("rtx4090_vllm_heat_cool.csv", 12.3, 40)
    measured = replayed(recording(*rest), work, tokens=100, repeats=3)
    assert_nf4_is_advised(measured)
    assert measured.runs[0]["idle_watts"] == pytest.approx(19.5, abs=1.5)
    assert "desktop" in measured.warnings


def test_steady_mode_waits_out_slow_heating(replayed):
    name = "rtx4090_vllm_heat_cool.csv"
    rest, work = recording(name, 4, 9.2), recording(name, 9.6, 46)
    measured = replayed(rest, work, precision="FP16", thermal="steady")
    assert measured.run("FP16")["thermal"]["steady_c"] >= 70


@pytest.fixture
def a100(gpu, replayed):
    name = "a100_square_wave.csv"
    gpu.set(name="NVIDIA A100-PCIE-40GB", architecture=7)
    return lambda **options: replayed(recording(name, 0, 1.4), recording(name, 1.6, 9.3), **options)


def test_a_periodic_load_that_the_sensor_half_sees_is_warned_of(a100):
    measured = a100(precision="FP16", tokens=200, iterations=1)
    run = measured.run("FP16")
    # The external meter gave 129.2 W.
    assert 100 * abs(mean_watts(run) / 129.2 - 1) < run["swing_error_percent"]
    assert "short for this sensor" in measured.warnings


def test_a_swing_larger_than_the_change_gives_no_recommendation(worker, a100):
    # Both arms draw the same for as long, but their windows catch other parts of the beat.
    worker.arm("INT8", first_generation_s=2.4)
    measured = a100(precision="INT8", tokens=200, iterations=1, repeats=3)
    assert measured.result("INT8")["recommendation"] == "uncertain"
