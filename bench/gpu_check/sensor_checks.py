"""How this card's sensor behaves: under polling, in cost, and under a load that flickers."""

import statistics
import time
from collections.abc import Callable
from typing import Any

from nvml import Card, advance

from load import Load

Json = dict[str, Any]

# None reads the counter at the window's ends and nothing in between.
READ_INTERVALS_S = (None, 1.0, 0.1, 0.01)
# The longest trailing mean, with a refresh to spare.
SETTLING_S = 1.2
SQUARE_WAVE_PERIOD_S = 0.1
METER_INTERVAL_S = 1 / 16


def observe(card: Card, seconds: float, interval_s: float | None) -> Json:
    read = card.instant_watts if card.instant_watts() else card.watts
    time.sleep(0.05)  # That was a read too, and the counter's follows.
    first, start = card.joules(), time.monotonic()
    readings = []
    while (left := start + seconds - time.monotonic()) > 0:
        time.sleep(min(left, interval_s - (seconds - left) % interval_s) if interval_s else left)
        if interval_s:
            readings.append(read())
    joules, elapsed = advance(first, card.joules()), time.monotonic() - start
    good = [watts for watts in readings if watts is not None]
    return {
        "read_interval_s": interval_s,
        "counter_watts": None if joules is None else joules / elapsed,
        "polled_watts": statistics.fmean(good) if good else None,
        "reads": len(readings),
        "failed_reads": len(readings) - len(good),
    }


def observe_loaded(
    card: Card, load: Load, seconds: float, intervals: tuple[float | None, ...], period_s: float = 0
) -> list[Json]:
    load.start(SETTLING_S + len(intervals) * (seconds + 0.2), period_s)
    time.sleep(SETTLING_S)
    rows = [observe(card, seconds, interval) for interval in intervals]
    load.wait()
    return rows


def polling_when_idle(card: Card, seconds: float) -> list[Json]:
    return [observe(card, seconds, interval) for interval in READ_INTERVALS_S]


def polling_under_load(card: Card, load: Load, seconds: float) -> list[Json]:
    return observe_loaded(card, load, seconds, READ_INTERVALS_S)


def square_wave(card: Card, load: Load, seconds: float) -> list[Json]:
    return observe_loaded(card, load, seconds, (None, METER_INTERVAL_S), SQUARE_WAVE_PERIOD_S)


def call_costs(card: Card) -> list[Json]:
    calls: dict[str, Callable[[], Any]] = {
        "energy counter": card.joules,
        "power": card.watts,
        "instant power": card.instant_watts,
        "temperature": card.temperature,
        "clock": card.sm_clock,
        "event reasons": card.event_reasons,
    }
    costs: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(9):
        for name, call in calls.items():
            time.sleep(METER_INTERVAL_S)
            start = time.perf_counter()
            if call() is not None:
                costs[name].append(1000 * (time.perf_counter() - start))
    return [
        {"call": name, "median_ms": statistics.median(times) if times else None}
        for name, times in costs.items()
    ]
