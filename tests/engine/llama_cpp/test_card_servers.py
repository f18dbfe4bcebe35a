"""llama.cpp on a card that the worker cannot use: choosing, installing and starting llama-server.

The servers list the devices that a test gives them, and then serve through the real one on the CPU.
"""

import shlex
import shutil
import sys

import pytest
import yaml

from support.gguf import talker, write_gguf
from support.llama_cpp import ask_worker
from support.paths import ROOT, STAND_IN, nvml_folder
from support.sysfs import add_amd_card
from support.traffic import Servers

REAL_SERVER = shutil.which("llama-server")
RTX = "NVIDIA GeForce RTX 4090 (24080 MiB, 23000 MiB free)"
RADEON = "AMD Radeon RX 580 Series (RADV POLARIS10) (8192 MiB, 8000 MiB free)"
INTEL = "Intel(R) Graphics (RPL-S) (24000 MiB, 20000 MiB free)"
BLAS = "BLAS: MKL (0 MiB, 0 MiB free)"
SERVER = """#!/bin/bash
case $1 in
  --list-devices) printf '  %s\\n' 'Available devices:' {devices}; exit ;;
  --help) {real} --help | grep -v -- {lacks}; exit ;;
esac
echo "$* $PWD ${{LLAMA_ARG_CPU_MOE-unset}}" >>{log}
[[ " $* " != *" "{lacks}" "* ]] || {{ echo "error: invalid argument:" {lacks} >&2; exit 1; }}
exec {real} $MORE_FLAGS $(sed -E 's/--device [^ ]+/--device none/' <<<"$*")
"""

pytestmark = pytest.mark.skipif(not REAL_SERVER, reason="llama-server is not on PATH")


@pytest.fixture(autouse=True)
def bare_path(ecocompute, llama, tmp_path):
    if ask_worker({"op": "describe"})[0]["backend"] != "cpu":
        pytest.skip("this llama.cpp has a card")
    (tmp_path / "bin").mkdir()
    ecocompute.env["PATH"] = f"{tmp_path}/bin:/usr/bin:/bin"


def write_program(path, text):
    path.write_text(text)
    path.chmod(0o755)


def write_server(path, *devices, lacks="--nothing"):
    """Returns the file where it logs its arguments."""
    log = path.parent.parent / "starts"
    listing = shlex.join([*devices, BLAS])
    write_program(path, SERVER.format(devices=listing, real=REAL_SERVER, lacks=lacks, log=log))
    return log


@pytest.fixture
def measure_one(llama):
    return lambda **flags: llama(
        **{"model": "synthetic:tiny", "precision": "FP16", "sensor": "none"} | flags
    )


@pytest.mark.parametrize(
    ("card", "devices", "chosen"),
    [
        ("nvidia", [f"Vulkan0: {INTEL}", f"Vulkan1: {RTX}", f"CUDA0: {RTX}"], "CUDA0"),
        ("nvidia", [f"Vulkan0: {INTEL}", f"Vulkan1: {RADEON}", f"Vulkan2: {RTX}"], "Vulkan2"),
        ("amd", [f"CUDA0: {RTX}", f"Vulkan0: {RTX}", f"Vulkan1: {RADEON}"], "Vulkan1"),
        (None, [f"SYCL0: {INTEL}"], "SYCL0"),
    ],
)
def test_a_server_on_path_runs_on_the_card_alone(
    request, ecocompute, measure_one, tmp_path, card, devices, chosen
):
    if card == "nvidia":
        request.getfixturevalue("gpu")
    if card == "amd":
        add_amd_card(ecocompute.sysfs, 0, power1_input=20 * 10**6)
    log = write_server(tmp_path / "bin/llama-server", *devices)
    measured = measure_one(batch_size=2, tokens=40, env={"LLAMA_ARG_CPU_MOE": "1"})
    assert f"--device {chosen} --gpu-layers 9999 " in log.read_text()
    assert "--parallel 2 " in log.read_text()
    assert log.read_text().endswith(f" {tmp_path}/bin unset\n")
    assert measured.session["stack"]["backend"] == chosen[:-1].lower()
    assert (measured.runs[0]["tokens"], measured.runs[0]["prompt_tokens"]) == (80, 32)
    assert "on the CPU" not in measured.warnings


@pytest.mark.parametrize("devices", [[f"Vulkan0: {INTEL}"], [], None])
def test_a_server_that_cannot_use_the_card_is_named(gpu, measure_one, tmp_path, devices):
    server = tmp_path / "bin/llama-server"
    if devices is None:
        write_program(server, "#!/bin/sh\necho libcublas.so.12 is missing >&2; exit 127")
    else:
        write_server(server, *devices)
    measured = measure_one()
    assert measured.session["stack"]["backend"] == "cpu"
    assert "The engine runs on the CPU" in measured.warnings
    assert str(server) in measured.warnings
    assert ("libcublas" in measured.warnings) == (devices is None)


def test_hidden_cards_stay_unused_under_load(measure_one, tmp_path):
    log = write_server(tmp_path / "bin/llama-server", f"Vulkan0: {RTX}")
    named = {"ECOCOMPUTE_LLAMA_SERVER": "bin/llama-server", "CUDA_VISIBLE_DEVICES": ""}
    measured = measure_one(concurrency=1, duration=1, env=named)
    assert "--device none --gpu-layers 0" in log.read_text()
    assert measured.session["stack"]["backend"] == "cpu"


@pytest.mark.parametrize("lacks", ["--nothing", "--fit"])
def test_a_build_gets_the_flags_that_it_knows_and_its_packages_number(
    gpu, measure_one, tmp_path, lacks
):
    log = write_server(tmp_path / "bin/llama-server", f"CUDA0: {RTX}", lacks=lacks)
    (tmp_path / "conda-meta").mkdir()
    (tmp_path / "conda-meta/llama.cpp-6800-cuda126_h9831804_0.json").write_text("{}")
    measured = measure_one(concurrency=2, duration=1)
    assert ("--fit off" in log.read_text()) == (lacks != "--fit")
    assert measured.session["stack"]["engine_version"] == "b6800"


def test_perplexity_is_the_workers(gpu, measure_one, tmp_path):
    model = write_gguf(tmp_path / "talker.gguf", *talker())
    (tmp_path / "text.txt").write_text("Some words to score. " * 5)
    plan = {"model": model, "quality_text": tmp_path / "text.txt", "prompt_tokens": 8}
    by_worker = measure_one(**plan)
    write_server(tmp_path / "bin/llama-server", f"CUDA0: {RTX}")
    by_server = measure_one(**plan)
    assert by_server.session["stack"]["backend"] == "cuda"
    assert by_server.result("FP16")["perplexity"] == by_worker.result("FP16")["perplexity"] > 1
    assert "KL divergence are scored on the CPU" in by_server.stderr


def test_the_end_of_text_is_banned_by_name_for_builds_that_ignore_ignore_eos(measure_one, tmp_path):
    model, log = write_gguf(tmp_path / "talker.gguf", *talker()), tmp_path / "requests"
    write_server(tmp_path / "bin/llama-server", f"CUDA0: {RTX}")
    verbose = {"MORE_FLAGS": f"--verbose --log-file {log}"}
    measure_one(model=model, prompt_tokens=8, no_quality=True, env=verbose)
    assert '"logit_bias":[[2,false]]' in log.read_text(errors="replace")


def test_a_neighbours_work_is_not_put_to_it_beside_another_server(
    ecocompute, gpu, measure_one, tmp_path
):
    gpu.set(cards=2)
    server = tmp_path / "bin/llama-server"
    write_server(server, f"CUDA0: {RTX}")
    draw = shlex.join([sys.executable, "-S", str(STAND_IN / "gpu.py"), "200"])
    both_work = f"{draw} 20 & (sleep 2; CUDA_VISIBLE_DEVICES=1 {draw} 1) &\nexec "
    write_program(server, server.read_text().replace("exec ", both_work))
    (tmp_path / "text.txt").write_text("Some words to score. " * 5)
    other = Servers(ecocompute, **{"other:FP16": {}}).flags
    measured = measure_one(
        model=write_gguf(tmp_path / "talker.gguf", *talker()),
        quality_text=tmp_path / "text.txt",
        prompt_tokens=8,
        sensor="nvml",
        cooldown=0,
        concurrency=1,
        duration=2,
        arm=other["arm"],
        arm_start=other["arm_start"][0].replace(":FP16=", "=", 1),
        arm_option="other:engine=openai",
    )
    assert [run["status"] for run in measured.runs] == ["ok", "ok"]


@pytest.fixture
def installer(ecocompute, gpu, tmp_path):
    """A micromamba that has only pinned builds, and a driver's library. Returns its log."""
    write_server(tmp_path / "bin/packaged", f"CUDA0: {RTX}")
    script = f"""#!/bin/bash
        echo "${{@: -1}}" >>{tmp_path}/installs
        [[ -z $OFFLINE && $* != *'>='* ]] || {{ echo nothing provides it >&2; exit 1; }}
        mkdir -p "$4/bin" && cp {tmp_path}/bin/packaged "$4/bin/llama-server"
    """
    write_program(tmp_path / "bin/micromamba", script)
    # Any shared library will do for the loader.
    (tmp_path / "bin/libcuda.so.1").symlink_to(nvml_folder() / "libnvidia-ml.so.1")
    ecocompute.env["LD_LIBRARY_PATH"] += f":{tmp_path}/bin"
    return tmp_path / "installs"


@pytest.mark.parametrize(
    ("card", "pin", "size"),
    [
        ({"driver": "580.65.06"}, "llama-cuda12.9", "720 MB"),
        ({"driver": "570.86", "architecture": 10}, "llama-cuda12.9", "720 MB"),
        ({"driver": "550.54.15"}, "llama-cuda12.6", "500 MB"),
        ({"architecture": 6}, "llama-cuda12.6", "500 MB"),
        ({"driver": "470.82.01"}, "llama-cpu", "200 MB"),
    ],
)
def test_the_build_that_suits_the_card_is_installed(
    ecocompute, gpu, installer, measure_one, tmp_path, card, pin, size
):
    gpu.set(**card)
    ecocompute.env["VK_DRIVER_FILES"] = str(tmp_path)
    measured = measure_one()
    pinned = yaml.safe_load((ROOT / f"environments/{pin}.yml").read_text())["dependencies"]
    assert [line for line in installer.read_text().split() if ">=" not in line] == pinned
    assert f"(about {size}, from conda-forge)" in measured.stderr
    assert measured.session["stack"]["backend"] == "cuda"


def test_it_is_installed_only_to_measure_and_again_only_after_a_failure(
    ecocompute, installer, measure_one
):
    assert "720 MB" in ecocompute("doctor").expect(0).stderr
    measure_one(model="mistyped.gguf", expect=3)
    assert not installer.exists()

    failed = measure_one(expect=4, env={"OFFLINE": "1"})
    assert "cannot install llama-server for CUDA 12.9" in failed.stderr
    assert "nothing provides it" in failed.stderr
    assert not failed.out.exists()
    assert "Installing" in measure_one().stderr
    assert measure_one(env={"OFFLINE": "1"}).session["stack"]["backend"] == "cuda"


@pytest.mark.parametrize(
    ("said", "stored"), [("b1-3c585b3", "3c585b3"), ("b9222-3c585b3", "b9222")]
)
def test_a_build_that_miscounts_itself_is_stored_by_its_commit(
    ecocompute, gpu, worker, measure, said, stored
):
    worker.set(load={"engine": {"name": "llama.cpp", "version": said}, "params_b": 1.1})
    measure()
    assert f'"llamacpp-{stored}"' in ecocompute("list", "--json").expect(0).stdout
