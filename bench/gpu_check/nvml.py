"""NVML through ctypes, sharing no code with ecocompute, so that each can check the other."""

import ctypes
from typing import Any, ClassVar

POWER_INSTANT = 186
UNSIGNED_INT = 1


class FieldValue(ctypes.Structure):
    _fields_: ClassVar = [
        ("field", ctypes.c_uint),
        ("scope", ctypes.c_uint),
        ("timestamp", ctypes.c_longlong),
        ("latency", ctypes.c_longlong),
        ("value_type", ctypes.c_uint),
        ("status", ctypes.c_uint),
        ("value", ctypes.c_ulonglong),
    ]


class Card:
    """Every reading is None where the call fails. Nothing here changes a setting."""

    def __init__(self, uuid: str) -> None:
        self.library = ctypes.CDLL("libnvidia-ml.so.1")
        self.handle = ctypes.c_void_p()
        code = self.library.nvmlInit_v2() or self.library.nvmlDeviceGetHandleByUUID(
            uuid.encode(), ctypes.byref(self.handle)
        )
        if code != 0:
            raise OSError(f"NVML cannot open {uuid}: code {code}")

    def call(self, name: str, *arguments: Any) -> bool:
        function = getattr(self.library, "nvmlDevice" + name, None)
        return function is not None and function(self.handle, *arguments) == 0

    def number(self, name: str, *arguments: int, kind: Any = ctypes.c_uint) -> int | None:
        value = kind()
        return int(value.value) if self.call(name, *arguments, ctypes.byref(value)) else None

    def joules(self) -> float | None:
        millijoules = self.number("GetTotalEnergyConsumption", kind=ctypes.c_ulonglong)
        return None if millijoules is None else millijoules / 1000

    def watts(self) -> float | None:
        # Some drivers answer a read that comes too soon with success and zero.
        milliwatts = self.number("GetPowerUsage")
        return milliwatts / 1000 if milliwatts else None

    def instant_watts(self) -> float | None:
        entry = FieldValue(field=POWER_INSTANT)
        if not self.call("GetFieldValues", 1, ctypes.byref(entry)) or entry.status != 0:
            return None
        milliwatts = entry.value & 0xFFFFFFFF if entry.value_type == UNSIGNED_INT else entry.value
        return milliwatts / 1000 if milliwatts else None

    def temperature(self) -> int | None:
        return self.number("GetTemperature", 0)

    def sm_clock(self) -> int | None:
        return self.number("GetClockInfo", 1)

    def event_reasons(self) -> int | None:
        for name in ("GetCurrentClocksEventReasons", "GetCurrentClocksThrottleReasons"):
            if (reasons := self.number(name, kind=ctypes.c_ulonglong)) is not None:
                return reasons
        return None


def advance(before: float | None, after: float | None) -> float | None:
    """A counter that falls was reset, and says nothing of the window."""
    return None if before is None or after is None or after < before else after - before
