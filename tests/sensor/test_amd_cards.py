"""Which AMD card is metered, a card that sleeps, and what stands beside one."""

import errno
import json
import shlex
import sys

import pytest

from stand_in.gpu import DRIVER_NOT_LOADED
from support.measuring import mean_watts
from support.other_host import preload_other_host
from support.sweeping import Sweep
from support.sysfs import add_amd_card, add_amd_desktop, write

INTEGRATED, DISCRETE, OTHER_MAKER = "0000:10:00.0", "0000:03:00.0", "0000:07:00.0"

# Writes `files` while it holds a model, and puts back what they held when it ends.
WORKER = """
import json, os, sys, time
replies, files = map(json.loads, sys.argv[1:])
def swap():
    for path, value in files.items():
        files[path] = open(path).read()
        with open(path + ".new", "w") as file:
            file.write(value)
        os.replace(path + ".new", path)
loaded = False
for line in sys.stdin:
    request = json.loads(line)
    if request["op"] == "load":
        loaded = True
        swap()
    time.sleep(0.7 if request["op"] == "generate" else 0)
    reply = {"ok": request["op"] in ("load", "generate", "describe"), "error": "unsupported"}
    reply["tokens"] = request.get("tokens")
    reply["settings"] = {"rocr": os.getenv("ROCR_VISIBLE_DEVICES")}
    print(json.dumps(reply | replies.get(request["op"], {})), flush=True)
if loaded:
    swap()
"""


@pytest.fixture
def run(measure):
    def run(files, describe=None, load=None, **options):
        replies = {"describe": {"backend": "rocm"} | (describe or {}), "load": load or {}}
        script = [json.dumps(replies), json.dumps({str(k): str(v) for k, v in files.items()})]
        worker = shlex.join(["env", "-u", "LD_PRELOAD", sys.executable, "-Sc", WORKER, *script])
        return measure(**{"worker_cmd": worker, "precision": "FP16"} | options)

    return run


def loaded(hwmon):
    return {hwmon / "power1_input": 120 * 10**6}


def metered(measured):
    return [device["name"] for device in measured.session["sensor"]["devices"]]


def test_the_card_with_most_memory_is_metered_and_given_to_the_engine(ecocompute, run):
    _, discrete = add_amd_desktop(ecocompute.sysfs)
    measured = run(loaded(discrete))
    assert metered(measured) == ["Radeon RX 7900 XTX"]
    assert mean_watts(measured.run("FP16")) == pytest.approx(120, rel=0.005)
    assert measured.session["arms"][0]["settings"]["rocr"] == f"GPU-{2:016x}"


@pytest.mark.parametrize("sensor", ["auto", "amdgpu"])
def test_the_meter_follows_an_engine_that_names_its_card(ecocompute, run, sensor):
    integrated, _ = add_amd_desktop(ecocompute.sysfs)
    place = {"backend": "vulkan", "devices": [INTEGRATED]}
    assert metered(run(loaded(integrated), place, place, sensor=sensor)) == ["Radeon 610M"]


def test_it_follows_the_engine_away_from_an_nvidia_card(ecocompute, gpu, run):
    _, discrete = add_amd_desktop(ecocompute.sysfs)
    place = {"backend": "vulkan", "devices": [DISCRETE]}
    assert metered(run(loaded(discrete), place)) == ["Radeon RX 7900 XTX"]


@pytest.mark.parametrize("sensor", ["auto", "amdgpu"])
def test_a_named_card_that_the_engine_does_not_use_is_refused(ecocompute, run, sensor):
    add_amd_desktop(ecocompute.sysfs)
    refused = run({}, {"devices": [DISCRETE]}, device=0, sensor=sensor, expect=4)
    assert f"7900 XTX at {DISCRETE}, but the sensor measures Radeon 610M" in refused.stderr
    assert not refused.out.exists()


def test_loading_on_another_card_fails_the_run(ecocompute, run):
    _, discrete = add_amd_desktop(ecocompute.sysfs)
    failed = run(loaded(discrete), load={"devices": [INTEGRATED]}, expect=4)
    assert f"Radeon 610M at {INTEGRATED}" in failed.run("FP16")["error"]


def test_an_engine_on_another_makers_card_is_not_given_an_amd_cards_energy(ecocompute, run):
    add_amd_desktop(ecocompute.sysfs)
    measured = run({}, {"backend": "vulkan", "devices": [OTHER_MAKER]}, iterations=1)
    assert measured.session["sensor"]["kind"] == "none"


@pytest.mark.parametrize("code", [errno.EPERM, errno.EBUSY], ids=errno.errorcode.get)
def test_a_sleeping_card_is_idle_and_is_measured_once_it_wakes(ecocompute, run, code):
    preload_other_host(ecocompute)
    asleep = f"errno {code}"
    hwmon = add_amd_card(ecocompute.sysfs, 0, power1_average=asleep, power1_input=asleep)
    busy = hwmon.parents[1] / "gpu_busy_percent"
    write(busy, asleep)

    (card,) = ecocompute("doctor", "--json").expect(0).json["cards"]
    assert (card["problem"], card["watts"], card["utilization_percent"]) == (None, None, 0)

    unsupported = f"errno {errno.EOPNOTSUPP}"
    awake = loaded(hwmon) | {busy: 97, hwmon / "power1_average": unsupported}
    measured = run(awake, precision="NF4")
    for arm in ("FP16", "NF4"):
        assert mean_watts(measured.run(arm)) == pytest.approx(120, rel=0.005)
    assert measured.result("NF4")["withheld"] is None


def test_a_card_that_sleeps_through_the_run_fails_it(ecocompute, run):
    hwmon = add_amd_card(ecocompute.sysfs, 0, power1_input="")
    write(hwmon.parents[1] / "power/runtime_status", "suspended")
    failed = run({}, expect=4).run("FP16")
    assert (failed["status"], failed["joules"]) == ("failed", None)


def test_sleep_does_not_excuse_a_card_without_a_power_file(ecocompute, run):
    hwmon = add_amd_card(ecocompute.sysfs, 0)
    write(hwmon.parents[1] / "power/runtime_status", "suspended")
    assert "no power reading" in run({}, expect=4).stderr


def test_nvml_without_its_driver_is_a_warning(ecocompute, gpu, run, tmp_path):
    gpu.fail("Init", DRIVER_NOT_LOADED)
    alone = run({}, {"backend": "cpu"}, iterations=1, out=tmp_path / "alone")
    assert "driver is not loaded" in alone.warnings

    _, discrete = add_amd_desktop(ecocompute.sysfs)
    measured = run(loaded(discrete))
    assert metered(measured) == ["Radeon RX 7900 XTX"]
    assert "driver is not loaded" in measured.warnings
    advice = ecocompute("advise", "--model", "7B", "--precision", "NF4")
    assert "NVML" not in advice.stderr


def test_a_sweep_on_all_cards_leaves_the_integrated_gpu_out(ecocompute, worker):
    add_amd_desktop(ecocompute.sysfs)
    sweep = Sweep(ecocompute, worker)
    sweep.plan(matrix={"model": ["acme/a-1b", "acme/b-1b"]})
    alone, on_all = (
        sweep("--dry-run", "--json", "--cards", cards).json["estimated_seconds"]
        for cards in ("1", "all")
    )
    assert on_all == alone
