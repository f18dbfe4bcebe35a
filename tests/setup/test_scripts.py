"""The choices that ./run makes, in a copy of its scripts with stand-ins for the slow steps."""

import hashlib
import os
import re
import shutil
import subprocess
import sys

import pytest

from support.paths import ROOT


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


@pytest.mark.skipif(os.path.exists("/sys/module/nvidia"), reason="this machine has a card")
def test_a_failed_native_build_falls_back_and_says_so(checkout):
    assert choose_llama_cpp(checkout).stdout.endswith("/llama.cpp\n")
    fallen = choose_llama_cpp(checkout, native_status=1)
    assert fallen.stdout.endswith("/llama-cpu\n")
    assert "ranks formats wrongly" in fallen.stderr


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
