"""A figure is for the cards that did all of the work, and only them."""

import fcntl
import time
from pathlib import Path

import pytest

from stand_in.gpu import uuid_of
from support.evidence import mine
from support.fake_server import FakeServer, honest
from support.sysfs import add_amd_card, write
from support.traffic import Servers

NO_WORKER = {"worker_cmd": None, "precision": None}
GB = 10**9


@pytest.fixture
def serve(gpu, measure):
    """Measures a server that was started by hand, and works on these cards."""

    def serve(cards, **options):
        def answer(request):
            gpu.draw(200, 0.8, cards)
            time.sleep(0.4)
            return honest(request)

        with FakeServer() as server:
            server.answer = answer
            return measure(**NO_WORKER, engine="openai", arm=f"FP16={server.url}", **options)

    gpu.set(cards=3)
    return serve


def test_an_apu_whose_power_rises_with_the_servers_cpu_fails_no_run(ecocompute, gpu, measure):
    hwmon = add_amd_card(ecocompute.sysfs, 0, power1_input=10 * 10**6, in1_input=900)
    write(hwmon.parents[1] / "mem_info_vram_total", 512 << 20)
    write(hwmon.parents[1] / "gpu_busy_percent", 2)

    def answer(request):
        gpu.draw(200, 0.8, [0])
        write(hwmon / "power1_input", 40 * 10**6)
        time.sleep(0.4)
        write(hwmon / "power1_input", 10 * 10**6)
        return honest(request)

    with FakeServer() as server:
        server.answer = answer
        measured = measure(**NO_WORKER, engine="openai", arm=f"FP16={server.url}")
    assert measured.run("FP16")["status"] == "ok"


def test_a_card_that_another_measurement_holds_is_left_unread(ecocompute, gpu, serve):
    locks = Path(ecocompute.env["ECOCOMPUTE_LOCKS"])
    locks.mkdir(exist_ok=True)
    with open(locks / f"{uuid_of(1)}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert serve([0, 1]).run("FP16")["status"] == "ok"


def test_a_card_that_no_arm_used_is_no_condition(ecocompute, gpu, worker, measure):
    gpu.set(cards=2)
    worker.arm(cards=[0])
    measure(device="0,1")
    assert {row["num_gpus"] for row in mine(ecocompute)} == {1}


def test_weights_that_spill_off_the_card_give_no_figure(ecocompute, gpu, worker, measure):
    gpu.set(memory_bytes=8 << 30)
    worker.arm("FP16", weight_bytes=15 * GB)
    failed = measure(expect=4)
    assert "15.00 GB of weights do not fit" in failed.run("FP16")["error"]
    assert failed.result("NF4")["delta_percent"] is None
    assert mine(ecocompute) == []


@pytest.mark.parametrize("size", [{"params_b": 7}, {"model": "Qwen/Qwen2-7B"}], ids=str)
def test_a_servers_weights_are_judged_by_the_size_that_was_given(gpu, serve, size):
    gpu.set(memory_bytes=8 << 30)
    assert "do not fit" in serve([0], **size, expect=4).run("FP16")["error"]


def test_a_gb10_shares_its_memory_and_says_what_it_meters(gpu, worker, measure):
    gpu.set(name="NVIDIA GB10", memory_bytes=1 << 30)
    assert "rail alone" in measure(precision="FP16").session["sensor"]["scope"]


def test_an_apu_shares_its_memory_too(ecocompute, worker, measure):
    hwmon = add_amd_card(ecocompute.sysfs, 0, power1_input=80 * 10**6)
    write(hwmon.parent.parent / "mem_info_vram_total", 512 << 20)
    assert "do not fit" in measure(precision="FP16", expect=4).run("FP16")["error"]
    write(hwmon / "in1_input", 900)
    again = measure.finish(measure.start(precision="FP16", out=measure.out / "apu"))
    assert "do not fit" not in again.stderr


def test_a_second_card_is_seen_under_load(ecocompute, gpu):
    gpu.set(cards=2)
    servers = Servers(ecocompute, FP16={})
    (start,) = servers.flags["arm_start"]
    on_both = start.replace("=exec ", "=CUDA_VISIBLE_DEVICES=0,1 exec ", 1)
    failed = servers.measure(concurrency=4, arm_start=on_both, expect=4)
    assert "--device" in failed.run_at(4, "FP16")["error"]
