"""Checks the sensor, our joules and every precision on a real card. Needs no network.

Flags after -- go to each `ecocompute measure` of a shape.
"""

import argparse
import shutil
import sys
from contextlib import closing
from pathlib import Path

import sensor_checks
from findings import Findings, Json
from load import Load
from measurements import Meter, json_of
from nvml import Card

SHAPES = "qwen2-0.5b,tinyllama-1.1b,qwen2-1.5b,qwen2.5-3b,qwen2-7b"


def parse_arguments() -> argparse.Namespace:
    built = Path(__file__).resolve().parents[2] / "build/bin/ecocompute"
    parser = argparse.ArgumentParser(prog="gpu-check", description=__doc__)
    add = parser.add_argument
    add("--out", type=Path, default=Path("gpu-check-out"), help="run again to go on in it")
    add("--ecocompute", default=str(built) if built.exists() else "ecocompute", help="the binary")
    add("--python", default=sys.executable, help="the Python that has torch and transformers")
    add("--device", default="GPU-", help="the start of a card's UUID (default: the first card)")
    add("--shapes", default=SHAPES, help="synthetic shapes, or '' for none (default: %(default)s)")
    add("--seconds", type=float, default=10, help="for each row of the sensor's tables")
    add("--window", type=float, default=30, help="seconds over which joules are compared")
    add("measure_flags", nargs="*", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if not (arguments.seconds > 0 and arguments.window > 0):
        parser.error("--seconds and --window must be above 0")
    return arguments


def find_program(name: str) -> Path:
    if found := shutil.which(name):
        return Path(found).absolute()
    raise OSError(f"{name} is not a program; see --help")


def choose_card(diagnosis: Json, device: str) -> Json:
    cards: list[Json] = diagnosis["cards"]
    for card in cards:
        if card["uuid"].startswith(device) and not card["problem"]:
            return card
    raise OSError("no such NVIDIA card can be metered here; `ecocompute doctor` says why")


def check_sensor(findings: Findings, meter: Meter, seconds: float) -> None:
    card = Card(meter.uuid)
    # Before the load's process starts, since an open CUDA context raises idle power.
    findings.run("Polling when idle", sensor_checks.polling_when_idle, card, seconds)
    findings.run("Call costs", sensor_checks.call_costs, card)
    with closing(Load(meter.python, meter.uuid)) as load:
        findings.run("Polling under load", sensor_checks.polling_under_load, card, load, seconds)
        findings.run("Square wave", sensor_checks.square_wave, card, load, seconds)


def check(arguments: argparse.Namespace) -> Findings:
    binary = find_program(arguments.ecocompute).resolve()
    python = str(find_program(arguments.python))
    diagnosis = json_of([binary, "doctor", "--json"])
    card = choose_card(diagnosis, arguments.device)
    meter = Meter(binary, python, card["uuid"], arguments.out.absolute())
    meter.out.mkdir(parents=True, exist_ok=True)
    worker = meter.describe_worker()
    setting = {"card": card, "packages": worker["software"]["packages"], "doctor": diagnosis}
    findings = Findings(meter.out, setting)

    check_sensor(findings, meter, arguments.seconds)
    findings.run("Joules over one window", meter.compare_joules, arguments.window)
    if lacking := [{"precision": p, "reason": why} for p, why in worker["unavailable"].items()]:
        findings.run("Precisions not at hand", lambda: lacking)
    precisions = [name for name in worker["precisions"] if name != "FP32"]
    for shape in filter(None, arguments.shapes.split(",")):
        findings.run(shape, meter.compare_precisions, shape, precisions, arguments.measure_flags)
    return findings


def main() -> int:
    try:
        findings = check(parse_arguments())
    except OSError as error:
        print(f"gpu-check: {error}", file=sys.stderr)
        return 4
    except KeyboardInterrupt:
        return 130
    print(findings.markdown(), end="")
    return 4 if findings.failed() else 0


if __name__ == "__main__":
    sys.exit(main())
