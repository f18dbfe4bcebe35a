"""The stand-in must lag and step as a card does, or the meter's tests would prove nothing."""

import ctypes
import shutil
import struct
import time

import pytest

from stand_in.gpu import COUNTER, NOT_SUPPORTED
from support.paths import nvml_folder


class Client:
    def __init__(self, path):
        self.library = ctypes.CDLL(str(path))
        self.device = ctypes.c_void_p()
        assert self.library.nvmlInit_v2() == 0
        assert self.library.nvmlDeviceGetHandleByIndex_v2(0, ctypes.byref(self.device)) == 0

    def read(self, call, *arguments):
        value = ctypes.c_ulonglong()
        function = getattr(self.library, "nvmlDevice" + call)
        return function(self.device, *arguments, ctypes.byref(value)), value.value

    def field(self, number):
        entry = ctypes.create_string_buffer(struct.pack("I", number), 40)
        assert self.library.nvmlDeviceGetFieldValues(self.device, 1, entry) == 0
        return struct.unpack_from("II", entry, 28)


@pytest.fixture
def nvml(gpu, tmp_path, monkeypatch):
    monkeypatch.setenv("NVML_STAND_IN", gpu.script)
    # A copy loads with a state of its own.
    return Client(shutil.copy(nvml_folder() / "libnvidia-ml.so.1", tmp_path))


@pytest.fixture
def refreshed_at(gpu):
    """Makes the last refresh a known moment, and the next one far away."""
    moment = round(time.monotonic() - 0.001, 6)
    gpu.set(refresh_s=moment)
    return moment


def test_power_usage_is_a_trailing_mean_that_the_instant_field_leads(gpu, nvml, refreshed_at):
    gpu.set(at=refreshed_at - 0.25, watts=230)
    gpu.set(at=refreshed_at, watts=400)
    assert nvml.read("GetPowerUsage") == (0, 80_000)
    assert nvml.field(186) == (0, 230_000)


def test_the_counter_holds_the_true_energy_up_to_the_last_refresh(gpu, nvml, refreshed_at):
    gpu.set(counter_since=refreshed_at - 3)
    gpu.set(at=refreshed_at - 1, watts=200)
    assert nvml.read("GetTotalEnergyConsumption") == (0, 260_000)
    assert gpu.joules(refreshed_at - 3, refreshed_at) == pytest.approx(260, abs=0.001)


def test_temperature_follows_power_with_its_time_constant(gpu, nvml):
    gpu.set(thermal_time_constant_s=5, idle_watts=0)
    start = time.monotonic() - 5
    gpu.set(at=start, watts=300)
    assert 49 <= nvml.read("GetTemperature", 0)[1] < 58


def test_calls_fail_as_scripted(gpu, nvml):
    gpu.fail(COUNTER)
    assert nvml.read("GetTotalEnergyConsumption")[0] == NOT_SUPPORTED
    assert nvml.field(83)[0] == NOT_SUPPORTED
    assert nvml.read("GetPowerUsage") == (0, 30_000)


def test_reads_that_come_too_soon_give_zero(gpu, nvml):
    assert nvml.read("GetPowerUsage") == (0, 30_000)
    gpu.set(glitch_under_s=60)
    assert nvml.read("GetPowerUsage") == (0, 0)


@pytest.mark.parametrize(
    ("variant", "present", "absent"),
    [
        ("old", "GetComputeRunningProcesses_v2", "GetComputeRunningProcesses_v3"),
        ("minimal", "GetPowerUsage", "GetFieldValues"),
    ],
)
def test_variants_lack_symbols(variant, present, absent):
    library = ctypes.CDLL(str(nvml_folder(variant) / "libnvidia-ml.so.1"))
    assert hasattr(library, "nvmlDevice" + present)
    assert not hasattr(library, "nvmlDevice" + absent)
