"""Writes the script that the stand-in libnvidia-ml.so.1 follows, and gives its true energy.

As a command, `gpu.py WATTS SECONDS` loads the visible cards and waits for that long.
"""

import os
import sys
import time

EVERY_CARD = "*"

# Return codes, as in nvml.h.
NOT_SUPPORTED = 3
NO_PERMISSION = 4
DRIVER_NOT_LOADED = 9
TIMEOUT = 10
GPU_IS_LOST = 15
RESET_REQUIRED = 16
BLOCKED_BY_CGROUP = 17
VERSION_MISMATCH = 18
UNKNOWN = 999

# The calls behind each reading, for `failing`.
INSTANT_POWER = ("field186",)
POWER = ("GetPowerUsage", "field185", "field186")
COUNTER = ("GetTotalEnergyConsumption", "field83", "field191")
EVERY_DEVICE_CALL = ("device",)

with open(os.path.join(os.path.dirname(__file__), "defaults.txt")) as _file:
    _lines = (line.partition("#")[0].strip() for line in _file)
    DEFAULTS = dict(line.split("=") for line in _lines if line)


def uuid_of(card):
    return f"GPU-{card + 10:x}1b2c3d4-5e6f-4a70-8b91-{card:012x}"


def failing(calls, code=NOT_SUPPORTED):
    """Settings that make calls return `code`; 0 mends them.

    A call is named without "nvmlDevice" or "nvml" and without its version; a field as "field186".
    "GetHandle" keeps one card from being opened.
    """
    return {f"return.{call}": code for call in ([calls] if isinstance(calls, str) else calls)}


def delayed(calls, seconds):
    """Settings that make calls take `seconds`."""
    return {f"delay.{call}": seconds for call in ([calls] if isinstance(calls, str) else calls)}


class Gpu:
    """The cards that one script describes. Times are those of `time.monotonic`."""

    def __init__(self, script):
        self.script = os.fspath(script)

    @classmethod
    def create(cls, script):
        gpu = cls(script)
        gpu.set(**DEFAULTS)
        for card in range(16):
            gpu.set(card=card, uuid=uuid_of(card))
        return gpu

    def set(self, card=EVERY_CARD, at=0.0, **settings):
        """Changes settings from `at` onward, by default for all time. A card's own value wins."""
        for key in settings:
            if key not in DEFAULTS and not key.startswith(("return.", "delay.")):
                raise KeyError(f"the stand-in has no setting {key}")
        with open(self.script, "a") as script:
            script.write("".join(f"{at:.6f} {card} {k} {v}\n" for k, v in settings.items()))

    def fail(self, calls, code=NOT_SUPPORTED, card=EVERY_CARD):
        self.set(card=card, **failing(calls, code))

    def draw(self, watts, seconds, cards=(0,)):
        """Loads cards from now on. The load ends by itself, even if the caller is killed."""
        start = time.monotonic()
        for card in cards:
            self.set(card=card, at=start, watts=watts)
            self.set(card=card, at=start + seconds, watts=0)
        return start

    def pulse(self, watts, seconds, period_s, cards=(0,)):
        """Loads cards from now on, for 40% of every period."""
        start = time.monotonic()
        for card in cards:
            for count in range(int(seconds / period_s) + 1):
                self.set(card=card, at=start + count * period_s, watts=watts)
                self.set(card=card, at=start + (count + 0.4) * period_s, watts=0)

    def visible_cards(self):
        """The cards that CUDA would give this process: the first alone, unless told otherwise."""
        timelines = self._timelines()
        now = time.monotonic()
        count = int(_value(timelines, EVERY_CARD, "cards", now))
        uuids = [_value(timelines, card, "uuid", now) for card in range(count)]
        return [
            card
            for name in os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")
            for card, uuid in enumerate(uuids)
            if name and (name == str(card) or uuid.startswith(name))
        ]

    def joules(self, start, end, card=0):
        """The energy that the card really used."""
        timelines = self._timelines()
        times = sorted(
            {start}
            | {at for changes in timelines.values() for at, _ in changes if start < at < end}
        )
        return sum(
            (
                float(_value(timelines, card, "watts", at))
                or float(_value(timelines, card, "idle_watts", at))
                + float(_value(timelines, card, "context_watts", at))
            )
            * (until - at)
            for at, until in zip(times, [*times[1:], end], strict=True)
        )

    def calls(self, *names):
        """(time, card, name) of each call made while `log_calls` was 1, or of those named."""
        with open(self.script + ".calls") as log:
            calls = [(float(at), int(card), name) for at, card, name in map(str.split, log)]
        return [call for call in calls if not names or call[2] in names]

    def _timelines(self):
        timelines = {}
        with open(self.script) as script:
            for line in script:
                if not line.endswith("\n"):
                    break
                at, card, key, value = line[:-1].split(" ", 3)
                changes = timelines.setdefault((card, key), [])
                while changes and changes[-1][0] >= float(at):
                    changes.pop()
                changes.append((float(at), value))
        return timelines


def _value(timelines, card, key, when):
    for owner in (str(card), EVERY_CARD):
        for at, value in reversed(timelines.get((owner, key), [])):
            if at <= when:
                return value
    raise KeyError(key)


if __name__ == "__main__":
    stand_in = Gpu(os.environ["NVML_STAND_IN"])
    stand_in.draw(float(sys.argv[1]), float(sys.argv[2]), stand_in.visible_cards())
    time.sleep(float(sys.argv[2]))
