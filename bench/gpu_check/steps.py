"""The steps of the check, most valuable first, and what each does."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from functools import partial

import sensor_checks
from deadline import OutOfTimeError
from findings import Findings
from measurements import Meter
from nvml import Card

from load import Load

# By the ending of the step's name. Each has FP16 beside it, since a delta needs its own baseline.
PRECISION_GROUPS = {
    "": ["NF4", "INT8"],
    "-floats": ["BF16", "FP8_WO", "FP8_DYN"],
    "-variants": ["NF4_DQ", "INT8_PURE"],
}

LLAMA_CPP = "llama.cpp"
# A card makes hundreds of tokens a second in llama.cpp, and a window should last some seconds.
FIXED_BATCH = {"--tokens": "256", "--iterations": "8"}
UNDER_LOAD = {"--tokens": "128", "--concurrency": "4", "--duration": "15"}


@dataclass
class Step:
    name: str
    work: Callable[[Callable[..., None], Meter], None]
    # Its folder among the results, if it leaves one.
    session: str | None = None
    # The options that decide that session's plan.
    settings: str = ""
    needs_torch: bool = True

    def run(self, findings: Findings, meter: Meter) -> None:
        self.work(partial(findings.run, self.name), meter)


def check_sensor(seconds: float, record: Callable[..., None], meter: Meter) -> None:
    card = Card(meter.uuid)
    # Before torch starts, since an open CUDA context raises idle power, and that lingers.
    record("Polling when idle", sensor_checks.polling_when_idle, card, seconds)
    record("Call costs", sensor_checks.call_costs, card)
    with closing(Load(meter.python, meter.uuid)) as load:
        record("Polling under load", sensor_checks.polling_under_load, card, load, seconds)
        record("Square wave", sensor_checks.square_wave, card, load, seconds)


def check_joules(seconds: float, record: Callable[..., None], meter: Meter) -> None:
    record("Joules over one window", meter.compare_joules, seconds)


def check_shape(
    shape: str, group: str, flags: list[str], record: Callable[..., None], meter: Meter
) -> None:
    at_hand = [name for name in PRECISION_GROUPS[group] if name in meter.worker["precisions"]]
    if at_hand or not group:
        try:
            record(shape, meter.compare_precisions, shape + group, shape, ["FP16", *at_hand], flags)
        except OutOfTimeError:
            record(shape, meter.saved_results, shape + group)
            raise


def check_llama_cpp(
    shape: str, flags: list[str], record: Callable[..., None], meter: Meter
) -> None:
    """The default engine, through a llama-server where the binary's own build is for the CPU."""
    for title, session, plan in [
        ("llama.cpp at a fixed batch", f"{LLAMA_CPP}/batch", FIXED_BATCH),
        ("llama.cpp under load", f"{LLAMA_CPP}/load", UNDER_LOAD),
    ]:
        record(title, meter.compare_ggufs, session, shape, plan, flags)


def plan_steps(seconds: float, window: float, shapes: list[str], flags: list[str]) -> list[Step]:
    # The first and the last shape lie on either side of any crossover.
    shapes = list(dict.fromkeys(shapes[:1] + shapes[-1:] + shapes))
    chosen = any(flag.partition("=")[0] == "--precision" for flag in flags)
    settings = " ".join(["--", *flags])
    return [
        Step("sensor", partial(check_sensor, seconds)),
        Step("joules", partial(check_joules, window), "window", f"--window {window:g}"),
        *(
            Step(LLAMA_CPP, partial(check_llama_cpp, shape, flags), LLAMA_CPP, settings, False)
            for shape in shapes[:1]
        ),
        *(
            Step(shape + group, partial(check_shape, shape, group, flags), shape + group, settings)
            for group in ([""] if chosen else PRECISION_GROUPS)
            for shape in shapes
        ),
    ]
