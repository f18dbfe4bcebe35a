"""The choices that ./run makes, in a copy of its scripts with stand-ins for the slow steps."""

import hashlib
import os
import re
import shutil
import subprocess
import sys

import pytest

from support.building import build_setting
from support.paths import ROOT, nvml_folder
from support.sysfs import add_amd_card, write


def write_program(path, body):
    path.write_text(f"#!/bin/bash\n{body}\n")
    path.chmod(0o755)


@pytest.fixture
def checkout(tmp_path):
    folder = tmp_path / "my checkout"
    for name in ("scripts", "environments"):
        shutil.copytree(ROOT / name, folder / name)
    (folder / "bin").mkdir()
    needed = "awk bash cat chmod cut dirname flock mkdir mktemp mv readlink rm sed sha256sum sort"
    for name in [*needed.split(), "tail", "timeout", "uname"]:
        (folder / "bin" / name).symlink_to(shutil.which(name))
    (folder / "bin/python3").symlink_to(os.path.realpath(sys.executable))
    return folder


def run_script(checkout, name, *arguments, **env):
    return subprocess.run(
        [checkout / "scripts" / name, *arguments],
        env={"PATH": str(checkout / "bin")} | env,
        capture_output=True,
        text=True,
    )


def choose_llama_cpp(checkout, native_status=0, **env):
    for step, status in [
        ("conda-environment", 0),
        ("llama-source", 0),
        ("llama-native", native_status),
    ]:
        write_program(checkout / f"scripts/{step}.sh", f"exit {status}")
    return run_script(checkout, "llama-cpp.sh", **env)


@pytest.mark.parametrize(
    ("driver", "capabilities", "folder"),
    [
        ("580.65.06", "9.0", "llama-cuda12.9"),
        ("570.86.10", "12.0", "llama-cuda12.9"),
        ("550.54.15", "9.0", "llama-cuda12.6"),
        ("580.65.06", "12.0 7.5", "llama-cuda12.6"),
        ("470.82.01", "7.0", "llama.cpp"),
    ],
)
def test_the_cuda_build_suits_the_driver_and_the_cards(checkout, driver, capabilities, folder):
    answer = f'[[ $1 == *driver* ]] && echo {driver} || printf "%s\\n" {capabilities}'
    write_program(checkout / "bin/nvidia-smi", answer)
    assert choose_llama_cpp(checkout).stdout == f"{checkout}/.env/{folder}\n"


def test_under_wsl2_the_driver_need_not_be_on_path(checkout, tmp_path):
    common, wsl = checkout / "scripts/common.sh", tmp_path / "wsl"
    common.write_text(common.read_text().replace("/usr/lib/wsl/lib", str(wsl)))
    wsl.mkdir()
    write_program(wsl / "nvidia-smi", "[[ $1 == *driver* ]] && echo 580.65 || echo 8.9")
    assert choose_llama_cpp(checkout).stdout == f"{checkout}/.env/llama-cuda12.9\n"


@pytest.mark.parametrize(("cuda", "shortened"), [("OFF", True), ("ON", False)])
def test_a_build_for_a_card_is_fully_optimized(tmp_path, cuda, shortened):
    write(tmp_path / "server.c", "int main(void) { return 0; }")
    targets = "add_library(llama server.c)\nadd_library(server-context server.c)\n"
    write(tmp_path / "ggml/src/CMakeLists.txt", "")
    heading = "cmake_minimum_required(VERSION 3.25)\nproject(llama.cpp C)\n"
    write(tmp_path / "CMakeLists.txt", heading + "add_subdirectory(ggml/src)\n" + targets)
    options = [
        f"-D{name}={build_setting(name)}" for name in ("CMAKE_C_COMPILER", "CMAKE_MAKE_PROGRAM")
    ]
    options += [f"-DCMAKE_PROJECT_llama.cpp_INCLUDE={ROOT}/cmake/TuneLlamaCpp.cmake"]
    options += ["-GNinja", "-DCMAKE_BUILD_TYPE=Release", f"-DGGML_CUDA={cuda}"]
    subprocess.run([build_setting("CMAKE_COMMAND"), ".", *options], cwd=tmp_path, check=True)
    levels = set(re.findall(r" -O\d", (tmp_path / "build.ninja").read_text()))
    assert levels == ({" -O0", " -O1", " -O3"} if shortened else {" -O3"})


@pytest.mark.skipif(os.path.exists("/sys/module/nvidia"), reason="this machine has a card")
def test_a_failed_native_build_falls_back_and_says_so(checkout):
    assert choose_llama_cpp(checkout).stdout.endswith("/llama.cpp\n")
    fallen = choose_llama_cpp(checkout, native_status=1)
    assert fallen.stdout.endswith("/llama-cpu\n")
    assert "may rank formats wrongly" in fallen.stderr


@pytest.mark.skipif(os.path.exists("/sys/module/nvidia"), reason="this machine has a card")
def test_cuda_is_chosen_only_where_its_library_is(checkout, tmp_path):
    write(tmp_path / "sys/module/nvidia/version", "580.65.06")
    machine = {"ECOCOMPUTE_SYSFS": str(tmp_path / "sys")}
    module_alone = choose_llama_cpp(checkout, **machine)
    assert module_alone.stdout.endswith("/llama.cpp\n")
    assert "no libcuda" in module_alone.stderr

    # Any shared library will do for the loader.
    (tmp_path / "libcuda.so.1").symlink_to(nvml_folder() / "libnvidia-ml.so.1")
    with_library = choose_llama_cpp(checkout, **machine, LD_LIBRARY_PATH=str(tmp_path))
    assert with_library.stdout.endswith("/llama-cuda12.9\n")

    header = "| NVIDIA-SMI 580.65.06   Driver Version: 580.65.06   CUDA Version: N/A |"
    write_program(checkout / "bin/nvidia-smi", f'[[ $1 ]] && echo 580.65 || echo "{header}"')
    assert choose_llama_cpp(checkout, **machine).stdout.endswith("/llama.cpp\n")


@pytest.mark.parametrize(
    ("driver", "fault", "least", "folder"),
    [
        ("580.65", None, 7881, "llama-cuda"),
        ("550.54", None, 11266, "llama-cuda"),
        ("580.65", "not there", 7881, "llama-cuda12.9"),
        ("550.54", "does not compile", 11266, "llama-cuda12.6"),
    ],
)
def test_the_newest_cuda_build_is_tried_before_the_pin(checkout, driver, fault, least, folder):
    log, tools = checkout / "calls", checkout / ".env/build/bin"
    tools.mkdir(parents=True)
    refuse = '[[ $* != *">="* ]] && ' if fault == "not there" else ""
    write_program(checkout / "bin/micromamba", f'echo "$*" >>"{log}"; {refuse}mkdir -p "$4"')
    write_program(checkout / "bin/nvidia-smi", f"[[ $1 == *driver* ]] && echo {driver} || echo 8.9")
    write_program(tools / "ninja", f"exit {int(fault == 'does not compile')}")
    for path in (checkout / "bin/nvcc", checkout / "scripts/llama-source.sh", tools / "cmake"):
        write_program(path, "")

    chosen = run_script(checkout, "llama-cpp.sh")
    assert chosen.stdout == f"{checkout}/.env/{folder}\n"
    newest, *pins = log.read_text().splitlines()
    assert newest.endswith(f"llama.cpp=*=cuda12* llama.cpp>={least}")
    assert len(pins) == bool(fault)
    assert ("too old" in chosen.stderr) == ("cuda-source" in chosen.stderr) == bool(fault)


def test_a_source_build_for_cuda_takes_the_nvcc_on_path(checkout):
    tools = checkout / ".env/build/bin"
    tools.mkdir(parents=True)
    write(checkout / ".env/llama.cpp/.commit", "abc")
    write(checkout / "cmake/TuneLlamaCpp.cmake", "")
    write_program(tools / "cmake", 'echo "$*"; mkdir "$6"')
    for path in ("scripts/build-environment.sh", "scripts/llama-source.sh", tools / "ninja"):
        write_program(checkout / path, "")

    def build():
        return run_script(checkout, "llama-cpp.sh", ECOCOMPUTE_LLAMA_CPP="cuda-source")

    assert (build().returncode, "nvcc on PATH" in build().stderr) == (69, True)
    write_program(checkout / "bin/nvcc", "")
    assert build().stdout == f"{checkout}/.env/llama.cpp\n"
    options = (checkout / ".env/logs/llama-configure.log").read_text()
    assert f"-DGGML_CUDA=ON -DCMAKE_CUDA_COMPILER={checkout}/bin/nvcc" in options


@pytest.mark.skipif(os.path.exists("/sys/module/nvidia"), reason="this machine has a card")
def test_an_amd_card_is_named_with_the_build_that_uses_it(checkout, tmp_path):
    add_amd_card(tmp_path / "sys", 0)
    said = choose_llama_cpp(checkout, ECOCOMPUTE_SYSFS=str(tmp_path / "sys")).stderr
    assert "not the AMD card Radeon RX 580" in said
    assert "ECOCOMPUTE_LLAMA_CPP to vulkan" in said
    assert choose_llama_cpp(checkout, ECOCOMPUTE_LLAMA_CPP="vulkan").stdout.endswith("/llama-cpu\n")


def test_a_users_own_llama_cpp_must_exist(checkout, tmp_path):
    assert choose_llama_cpp(checkout, ECOCOMPUTE_LLAMA_CPP=str(tmp_path)).stdout == f"{tmp_path}\n"
    refused = choose_llama_cpp(checkout, ECOCOMPUTE_LLAMA_CPP=str(tmp_path / "missing"))
    assert refused.returncode == 69
    assert "not a folder" in refused.stderr


def test_a_downloaded_micromamba_counts_only_with_the_pinned_checksum(checkout, tmp_path):
    script = checkout / "scripts/find-conda.sh"
    release = tmp_path / re.search(r"^version=(.*)", script.read_text(), re.MULTILINE)[1]
    release.mkdir()
    for platform in ("linux-64", "linux-aarch64"):
        (release / f"micromamba-{platform}").write_bytes(b"stand-in")
    mirror = {"ECOCOMPUTE_MICROMAMBA_MIRROR": tmp_path.as_uri()}

    assert "wrong checksum" in run_script(checkout, script.name, **mirror).stderr
    assert list((checkout / ".env/bin").iterdir()) == []

    checksum = hashlib.sha256(b"stand-in").hexdigest()
    script.write_text(re.sub("[0-9a-f]{64}", checksum, script.read_text()))
    assert run_script(checkout, script.name, **mirror).stdout == f"{checkout}/.env/bin/micromamba\n"


def test_an_environment_is_installed_once_until_its_file_changes(checkout):
    log = checkout / "calls"
    installer = f'echo "$*" >>"{log}"; [[ -z $FAIL ]] && mkdir -p "$4"'
    write_program(checkout / "bin/micromamba", installer)

    def install(**env):
        return run_script(checkout, "conda-environment.sh", "converter", **env).returncode

    assert [install(FAIL="1"), install(), install()] == [69, 0, 0]
    with open(checkout / "environments/converter.yml", "a") as file:
        file.write("  - extra=1.0  # a comment\n")
    assert install() == 0
    failed, first, changed = log.read_text().splitlines()
    assert failed == first
    assert changed == first + " extra=1.0"
