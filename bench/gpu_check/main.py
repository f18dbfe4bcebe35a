"""Checks the sensor, our joules and every precision on a real card. Needs no network.

Flags after -- go to each `ecocompute measure` of a shape.
"""

import argparse
import os
import shutil
import sys
import tempfile
import time
from pathlib import Path

import pack
from deadline import OutOfTimeError, deadline
from findings import Findings, Json
from measurements import Meter, json_of
from steps import LLAMA_CPP, Step, plan_steps

SHAPES = "qwen2-0.5b,tinyllama-1.1b,qwen2-1.5b,qwen2.5-3b,qwen2-7b"
STEP_MINUTES = 8


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="gpu-check", description=__doc__)
    add = parser.add_argument
    add(
        "--out",
        type=Path,
        default=Path("gpu-check-out"),
        help="the folder for the results; give it again to continue (default: %(default)s)",
    )
    add("--ecocompute", help="the binary (default: the pack's, the build's, or that on PATH)")
    add("--python", default=sys.executable, help="the Python that has torch and transformers")
    add("--device", default="GPU-", help="the start of a card's UUID (default: the first card)")
    add(
        "--shapes",
        default=SHAPES,
        help="the models to measure with random weights, or '' for none (default: %(default)s)",
    )
    add(
        "--seconds",
        type=float,
        default=10,
        help="how long each test of the sensor lasts (default: 10)",
    )
    add(
        "--window",
        type=float,
        default=30,
        help="the seconds over which the ways of reading energy are compared (default: 30)",
    )
    add("--step", metavar="NAME,...", help="run only these steps; each works by itself")
    add(
        "--scratch",
        type=Path,
        metavar="DIR",
        help="where to keep programs and weights (default: in --out)",
    )
    add("--minutes", type=float, help=f"the longest a step may take (with --step: {STEP_MINUTES})")
    add("--list", action="store_true", help="print the steps, and which of them are done")
    add(
        "--pack",
        type=Path,
        metavar="DIR",
        help="gather into this folder all that an offline machine needs",
    )
    add(
        "--wheel",
        type=Path,
        metavar="FILE",
        help="the wheel for --pack to use (default: `./run wheel` builds one)",
    )
    add("measure_flags", nargs="*", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.step and arguments.minutes is None:
        arguments.minutes = STEP_MINUTES
    lengths = (arguments.seconds, arguments.window, arguments.minutes)
    if not all(length is None or 0 < length < 1e6 for length in lengths):
        parser.error("--seconds, --window and --minutes must be above 0, and under a million")
    if arguments.wheel and not arguments.pack:
        parser.error("--wheel is only for --pack")
    shapes = list(filter(None, arguments.shapes.split(",")))
    if any("/" in shape for shape in shapes):
        parser.error(f"--shapes takes names of synthetic shapes, such as {SHAPES}")
    arguments.steps = plan_steps(*lengths[:2], shapes, arguments.measure_flags)
    names = [step.name for step in arguments.steps]
    for name in arguments.step.split(",") if arguments.step not in (None, "next") else []:
        if name not in names:
            parser.error(f"there is no step '{name}'; choose next, {', '.join(names)}")
    return arguments


def find_program(name: str | Path) -> Path:
    if Path(name).is_dir():
        name = Path(name, "bin/python")
    if found := shutil.which(name):
        return Path(found).absolute()
    raise OSError(f"{name} is not a program; see --help")


def choose_card(diagnosis: Json, device: str) -> Json:
    cards: list[Json] = diagnosis["cards"]
    for card in cards:
        if card["uuid"].startswith(device) and not card["problem"]:
            return card
    seen = [f"{card['uuid']}: {card['problem'] or card['name']}" for card in cards]
    why = "; ".join(seen) or diagnosis["sensors"][0]["detail"]
    raise OSError(
        f"no such NVIDIA card can be measured here ({why}). --device takes the start of a UUID"
    )


def packages_in(python: str) -> set[str]:
    """Without importing them: torch would wake the card before its idle power is read."""
    code = "import json, pkgutil; print(json.dumps({m.name: 1 for m in pkgutil.iter_modules()}))"
    return set(json_of([python, "-c", code]))


def require_torch(python: str) -> None:
    if lacking := {"torch", "transformers"} - packages_in(python):
        raise OSError(f"{python} has no {' or '.join(sorted(lacking))}. Name another --python")


def require_same_settings(step: Step, findings: Findings) -> None:
    """Its session would refuse them, and that error would replace its figures."""
    earlier = findings.steps.get(step.name, {}).get("settings", step.settings)
    if earlier != step.settings and any((findings.out / str(step.session)).rglob("session.json")):
        raise OSError(f"{step.name} began with '{earlier}'. Give that again, or another --out")


def status_of(step: Step, findings: Findings) -> str:
    return str(findings.steps.get(step.name, {}).get("status", "waiting"))


def chosen_steps(steps: list[Step], name: str | None, findings: Findings) -> list[Step]:
    if name == "next":
        return [step for step in steps if status_of(step, findings) in ("waiting", "stopped")][:1]
    return [step for step in steps if name is None or step.name in name.split(",")]


def record_stack(findings: Findings, meter: Meter) -> None:
    findings.document["packages"] = meter.worker["software"]["packages"]
    findings.checks.pop("Precisions not at hand", None)
    if lacking := [
        {"precision": p, "reason": why} for p, why in meter.worker["unavailable"].items()
    ]:
        findings.checks["Precisions not at hand"] = lacking


def run_step(
    step: Step, findings: Findings, meter: Meter, start: float, minutes: float | None
) -> None:
    """Leaves an archive however it ends."""
    status, error = "stopped", None
    try:
        with deadline(start, minutes):
            step.run(findings, meter)
            if step.needs_torch:
                record_stack(findings, meter)
        status = "failed" if findings.failed(step.name) else "done"
    except OutOfTimeError as late:
        error = str(late)
    except OSError as fault:
        status, error = "failed", str(fault)
        raise
    finally:
        seconds = time.monotonic() - start
        findings.steps[step.name] = {"status": status, "seconds": seconds, "error": error}
        findings.steps[step.name]["settings"] = step.settings
        if step.session:
            findings.run(step.name, "Warnings", meter.warnings_of, step.session)
        findings.save()
        archive = findings.archive(step.name, step.session)
        print(f"gpu-check: {step.name}: {status} after {seconds:.0f} s; {archive}", file=sys.stderr)


def write_only_to(home: Path) -> None:
    """For the store, the weights, and the kernels that drivers compile."""
    os.environ.setdefault("ECOCOMPUTE_HOME", str(home))
    for variable in ("CUDA_CACHE_PATH", "MESA_SHADER_CACHE_DIR", "__GL_SHADER_DISK_CACHE_PATH"):
        os.environ.setdefault(variable, str(home))


def default_binary(steps: list[Step], python: str, folder: Path) -> str | Path:
    """The pack's, with all that the steps need unpacked into `folder`; else the checkout's."""
    if not pack.WHEELS.exists():
        built = pack.ROOT / "build/bin/ecocompute"
        return built if built.exists() else "ecocompute"
    if any(step.name == LLAMA_CPP for step in steps) and not os.getenv("ECOCOMPUTE_LLAMA_SERVER"):
        os.environ["ECOCOMPUTE_LLAMA_SERVER"] = str(pack.unpack_llama_server(folder / LLAMA_CPP))
    return pack.unpack_wheels(folder / "packages", packages_in(python))


def check(arguments: argparse.Namespace, findings: Findings, steps: list[Step]) -> None:
    start = time.monotonic()
    python = str(find_program(arguments.python))
    for step in steps:
        require_same_settings(step, findings)
    # By default not /tmp, where programs often may not run.
    scratch = (arguments.scratch or findings.out).absolute()
    for folder in (findings.out, scratch):
        if folder.is_file():
            raise OSError(f"{folder} is a file. Name a folder")
        folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".scratch-", dir=scratch) as temporary:
        write_only_to(scratch / "gpu-check-cache" if arguments.scratch else Path(temporary))
        default = default_binary(steps, python, Path(temporary))
        binary = find_program(arguments.ecocompute or default)
        diagnosis = json_of([binary, "doctor", "--json"])
        card = choose_card(diagnosis, arguments.device)
        findings.set_card(card, diagnosis)
        if any(step.needs_torch for step in steps):
            require_torch(python)
        meter = Meter(binary, Path(diagnosis["libexec"]), python, card["uuid"], findings.out)
        for step in steps:
            run_step(step, findings, meter, start, arguments.minutes)
            start = time.monotonic()


def dispatch(arguments: argparse.Namespace) -> int:
    if arguments.pack:
        pack.make_pack(arguments.pack, arguments.wheel)
        return 0
    findings = Findings(arguments.out.absolute())
    if arguments.list:
        for step in arguments.steps:
            print(f"{step.name:28}{status_of(step, findings)}")
        return 0
    if steps := chosen_steps(arguments.steps, arguments.step, findings):
        check(arguments, findings, steps)
    else:
        print("gpu-check: no step is left", file=sys.stderr)
    print(findings.markdown(), end="")
    if later := arguments.steps[arguments.steps.index(steps[-1]) + 1 :] if steps else []:
        print(f"gpu-check: the next one is --step {later[0].name}", file=sys.stderr)
    return 0 if all(status_of(step, findings) == "done" for step in steps) else 4


def main() -> int:
    try:
        return dispatch(parse_arguments())
    except OSError as error:
        print(f"gpu-check: {error}", file=sys.stderr)
        return 4
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main())
