"""RAPL's figure must not pass for the energy of an engine that works on a card."""

import shlex
import sys
import time

import pytest

from support.fake_server import FakeServer, honest
from support.paths import STAND_IN
from support.sysfs import Rapl, add_amd_card, write

NO_WORKER = {"worker_cmd": None, "precision": None, "sensor": "rapl"}


@pytest.fixture(autouse=True)
def rapl(ecocompute):
    rapl = Rapl(ecocompute.sysfs)
    rapl.add("intel-rapl:0", "package-0", 40)
    with rapl:
        yield


@pytest.fixture
def serve(measure):
    """Measures a resident server that calls `work` for each request."""

    def serve(work, **options):
        def answer(request):
            work()
            time.sleep(0.5)
            return honest(request)

        with FakeServer() as server:
            server.answer = answer
            return measure(**NO_WORKER, engine="openai", arm=f"FP16={server.url}", **options)

    return serve


def test_the_card_is_hidden_from_a_worker_and_that_is_said(gpu, worker, measure):
    measured = measure(sensor="rapl")
    assert {entry["visible_devices"] for entry in worker.log("describe")} == {""}
    assert {entry["joules"] for entry in worker.log("generated")} == {0}
    assert "RTX 4090 is hidden from the engine" in measured.warnings


@pytest.mark.parametrize("backend", ["cuda", "ROCm", "vulkan"])
def test_an_engine_that_still_has_a_gpu_is_refused(worker, measure, backend):
    worker.set(describe={"backend": backend})
    assert "RAPL sensor measures only the CPU" in measure(sensor="rapl", expect=4).stderr
    assert worker.loaded() == []


@pytest.mark.parametrize("reply", [{"engine": {"backend": "cuda"}}, {"devices": ["GPU-1234"]}])
def test_an_engine_that_says_so_only_on_loading_fails(worker, measure, reply):
    worker.arm(load=reply)
    failed = measure(sensor="rapl", precision="FP16", expect=4)
    assert "RAPL sensor measures only the CPU" in failed.run("FP16")["error"]


def test_a_worker_that_takes_a_hidden_card_in_silence_fails(gpu, worker, measure):
    gpu.set(cards=2)
    worker.arm(cards=[1])
    failed = measure(sensor="rapl", expect=4)
    assert all("RTX 4090 worked while" in run["error"] for run in failed.runs)


def test_a_command_that_picks_its_own_card_fails(gpu, measure):
    draw = shlex.join([sys.executable, "-S", str(STAND_IN / "gpu.py"), "200"])
    arm = f"FP16=CUDA_VISIBLE_DEVICES=0 {draw} 0.{{tokens}}"
    plan = {"engine": "command", "tokens": None, "iterations": None, "lengths": "60,90"}
    failed = measure(**NO_WORKER, **plan, arm=arm, expect=4)
    assert all("RTX 4090 worked while" in run["error"] for run in failed.runs)


@pytest.mark.parametrize(("idle", "watts"), [(30, 200), (120, 145)])
def test_a_resident_server_on_an_nvidia_card_fails(gpu, serve, idle, watts):
    gpu.set(idle_watts=idle)
    failed = serve(lambda: gpu.draw(watts, 1), expect=4, env={"CUDA_VISIBLE_DEVICES": ""})
    assert "RTX 4090 worked while" in failed.run("FP16")["error"]


def test_a_resident_server_on_an_amd_card_fails(ecocompute, serve):
    power = add_amd_card(ecocompute.sysfs, 0, power1_input=20 * 10**6) / "power1_input"
    failed = serve(lambda: write(power, 150 * 10**6), expect=4)
    assert "RX 580 worked while" in failed.run("FP16")["error"]


@pytest.mark.parametrize(
    "change",
    [{"idle_utilization": 40}, {"idle_watts": 80}],
    ids=["a desktop", "opening a CUDA context"],
)
def test_a_server_on_the_cpu_is_measured_beside_a_card_that_does_no_work(gpu, serve, change):
    measured = serve(lambda: gpu.set(at=time.monotonic(), **change))
    assert measured.run("FP16")["joules"] > 0
