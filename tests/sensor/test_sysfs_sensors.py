"""RAPL and AMD cards, on fake trees."""

import json
import shlex
import sys

import pytest

from support.measuring import mean_watts
from support.sysfs import Rapl, add_amd_card

# A worker that changes the sensor's files itself, so that the truth is exact: at each generation
# it writes the next list of values into one file, 0.3 s apart.
WRITER = """
import json, os, sys, time
backend, path, steps = sys.argv[1], sys.argv[2], json.loads(sys.argv[3])
for line in sys.stdin:
    request = json.loads(line)
    reply = {"ok": request["op"] in ("load", "generate", "describe"), "error": "unsupported"}
    if request["op"] == "generate":
        time.sleep(0.3)
        for value in steps.pop(0) if steps else []:
            with open(path + ".new", "w") as file:
                file.write(str(value))
            os.replace(path + ".new", path)
            time.sleep(0.3)
    print(json.dumps(reply | {"backend": backend, "tokens": request.get("tokens")}), flush=True)
"""


@pytest.fixture
def rapl(ecocompute):
    return Rapl(ecocompute.sysfs)


@pytest.fixture
def one_run(measure):
    def run(backend, path="", steps=(), **options):
        worker = shlex.join([sys.executable, "-Sc", WRITER, backend, str(path), json.dumps(steps)])
        return measure(**{"worker_cmd": worker, "precision": "FP16", "iterations": 1} | options)

    return run


# https://github.com/mlco2/codecarbon/issues/322 and https://github.com/ml-energy/zeus/issues/91
@pytest.mark.parametrize(
    ("values", "joules"),
    [([10**7], 20), ([10**7, 99 * 10**7] * 2 + [10**7], 2020)],
    ids=["one wrap", "three wraps"],
)
def test_rapl_sees_every_wrap(rapl, one_run, values, joules):
    counter = rapl.add("intel-rapl:0", "package-0", start_uj=99 * 10**7, range_uj=10**9)
    measured = one_run("cpu", counter, [[], values])
    assert measured.run("FP16")["joules"] == pytest.approx(joules)


# https://github.com/mlco2/codecarbon/issues/1309
def test_a_wrap_of_unknown_size_gives_no_figure(rapl, one_run):
    counter = rapl.add("intel-rapl:0", "package-0", start_uj=4 * 10**9, shows_range=False)
    run = one_run("cpu", counter, [[], [10000]], expect=4).run("FP16")
    assert run["joules"] is None
    assert "max_energy_range_uj" in run["error"]


# https://github.com/mlco2/codecarbon/pull/950
def test_zones_that_contain_or_repeat_each_other_count_once(rapl, one_run):
    rapl.add("intel-rapl:0", "package-0", 4)
    rapl.add("intel-rapl:0:0", "core", 1)
    rapl.add("intel-rapl:0/intel-rapl:0:1", "dram", 2)
    rapl.add("intel-rapl:1", "psys", 10)
    rapl.add("intel-rapl-mmio:0", "package-0", 4)
    with rapl:
        measured = one_run("cpu", iterations=8)
    run = measured.run("FP16")
    assert mean_watts(run) == pytest.approx(4, rel=0.08)
    apart = {name: joules / run["seconds"] for name, joules in run["other_joules"].items()}
    assert apart == pytest.approx({"dram": 2, "platform": 10}, rel=0.08)
    report = measured.energy("FP16")
    assert report["schema_version"].endswith("+ext")
    assert report["measurement_source"] == "direct-rapl"
    assert "CPU packages" in report["measurement"]["scope"]
    assert "nvml" not in report["measurement"]["method"].lower()
    assert "nvml" not in measured.flat_report("FP16")["measurement_method"].lower()


@pytest.mark.parametrize(
    ("second", "start_uj", "watts"),
    [("package-0-die-1", 10**9, 40), ("package-0-die-1", 10**10, 80), ("package-1", 10**9, 80)],
    ids=["mirrored dies", "dies of their own", "two packages"],
)
def test_only_mirrored_dies_count_once(rapl, one_run, second, start_uj, watts):
    first = rapl.add("intel-rapl:0", "package-0-die-0", 40)
    mirrored = watts == 40
    counter = rapl.add("intel-rapl:1", second, 0 if mirrored else 40, start_uj=start_uj)
    if mirrored:
        # On a busy machine, two files that are written in turn would not show one value.
        counter.unlink()
        counter.symlink_to(first)
    with rapl:
        assert mean_watts(one_run("cpu", iterations=8).run("FP16")) == pytest.approx(
            watts, rel=0.08
        )


# https://github.com/hubblo-org/scaphandre/pull/349
def test_an_unreadable_counter_is_no_zero(rapl, one_run, tmp_path):
    counter = rapl.add("intel-rapl:0", "package-0")
    # Root reads a file of any mode, but nobody reads a folder.
    counter.unlink()
    counter.mkdir(mode=0)
    measured = one_run("cpu")
    assert measured.session["sensor"]["kind"] == "none"
    assert measured.run("FP16")["joules"] is None
    assert "permission" in measured.warnings
    assert "chmod" in one_run("cpu", sensor="rapl", out=tmp_path / "named", expect=4).stderr
    counter.chmod(0o700)


def test_auto_meters_where_the_engine_runs(gpu, rapl, one_run, measure, tmp_path):
    rapl.add("intel-rapl:0", "package-0", 40)
    with rapl:
        on_cpu = one_run("cpu")
        on_card = measure(precision="FP16", out=tmp_path / "card")
    assert on_cpu.session["sensor"]["kind"] == "rapl"
    assert "runs on the CPU" in on_cpu.warnings
    assert on_card.session["sensor"]["kind"] == "nvml"


# https://github.com/flightlessmango/MangoHud/issues/1202
@pytest.mark.parametrize("file", ["power1_input", "power1_average"])
def test_amd_power_comes_from_either_file(ecocompute, one_run, file):
    hwmon = add_amd_card(ecocompute.sysfs, 1, **{file: 20 * 10**6, "temp1_input": 41000})
    measured = one_run("rocm", hwmon / file, [[120 * 10**6]])
    assert mean_watts(measured.run("FP16")) == pytest.approx(120, rel=0.005)
    assert measured.session["sensor"]["source"] == f"hwmon {file}"
    report = measured.energy("FP16")
    assert report["measurement_source"] == "direct-amdgpu"
    assert report["thermal"]["temperature_peak_c"] == 41
    assert "nvml" not in report["measurement"]["method"].lower()


def test_an_idle_amd_card_fails_the_run(ecocompute, one_run):
    add_amd_card(ecocompute.sysfs, 0, power1_input=20 * 10**6)
    assert "did no work" in one_run("rocm", expect=4).run("FP16")["error"]


def test_an_amd_card_without_power_is_refused(ecocompute, one_run):
    add_amd_card(ecocompute.sysfs, 0)
    assert "no power reading" in one_run("rocm", expect=4).stderr
