"""What is installed for a machine and a model. Nothing here fetches a package."""

import json
import shutil

import pytest

from support.llama_cpp import LIBEXEC
from support.other_host import preload_other_host
from support.paths import BINARY
from support.sysfs import add_amd_card, add_amd_desktop
from support.torch_worker import PYTHON, measure, needs_torch, small_checkpoints


@pytest.fixture
def install(ecocompute, tmp_path):
    """The messages of a measurement whose installation, if it starts, finds an empty index."""
    if not (LIBEXEC / "uv").exists() and not shutil.which("uv"):
        pytest.skip("built without uv")
    (tmp_path / "index").mkdir()
    index = {"UV_DEFAULT_INDEX": (tmp_path / "index").as_uri(), "UV_OFFLINE": "1"}
    return lambda *flags: (
        measure(ecocompute, "--precision", "NF4", *flags, expect=4, env=index).stderr
    )


def test_the_driver_decides_the_torch_even_without_a_sensor(gpu, install):
    gpu.set(driver="550.120")
    assert "torch==2.10.0" in install("--sensor", "none")


@pytest.mark.parametrize(
    ("machine", "card", "cause"),
    [
        ("aarch64", {"driver": "570.86"}, "on Arm no wheel has CUDA"),
        ("x86_64", {"driver": "470.82"}, "it needs driver 525, and this is 470.82"),
        ("x86_64", {"architecture": 2}, "Kepler"),
    ],
)
def test_where_no_wheel_fits_nothing_is_installed(ecocompute, gpu, install, machine, card, cause):
    preload_other_host(ecocompute)
    ecocompute.env["STAND_IN_MACHINE"] = machine
    gpu.set(**card)
    refused = install()
    assert cause in refused
    assert "--python" in refused
    assert "Installing" not in refused
    warned = install("--sensor", "none")
    assert warned.index(cause) < warned.index("Installing")


def test_arm_with_a_new_driver_gets_the_default_stack(ecocompute, gpu, install):
    preload_other_host(ecocompute)
    ecocompute.env["STAND_IN_MACHINE"] = "aarch64"
    said = install()
    assert "torch==2.14.0" in said
    assert "cannot use" not in said


def test_a_named_stack_that_needs_a_newer_driver_is_warned_of(gpu, install):
    gpu.set(driver="550.120")
    said = install("--stack", "torch2.14.0-cu13.0-tf4.57.6-bnb0.50.2")
    assert said.index("it needs driver 580") < said.index("Installing")


@pytest.mark.parametrize("sensor", ["auto", "amdgpu"])
def test_no_cuda_torch_is_installed_for_an_amd_card(ecocompute, install, sensor):
    add_amd_card(ecocompute.sysfs, 0, power1_input=20 * 10**6)
    refused = install("--sensor", sensor)
    assert "cannot use Radeon RX 580" in refused
    assert "ROCm" in refused
    assert "Installing" not in refused


def test_an_integrated_gpu_alone_does_not_stand_in_the_cpus_way(ecocompute, install):
    shutil.rmtree(add_amd_desktop(ecocompute.sysfs)[1].parents[2])
    said = install()
    assert said.index("cannot use Radeon 610M") < said.index("Installing")


@pytest.fixture
def model_with(tmp_path_factory, tmp_path):
    def model_with(**changes):
        folder = shutil.copytree(small_checkpoints(tmp_path_factory) / "plain", tmp_path / "model")
        config = folder / "config.json"
        config.write_text(json.dumps(json.loads(config.read_text()) | changes))
        return folder

    return model_with


@needs_torch
def test_a_newer_model_gets_a_newer_transformers(ecocompute, model_with, tmp_path, monkeypatch):
    libexec = tmp_path / "prefix/libexec/ecocompute"
    libexec.mkdir(parents=True)
    (libexec / "transformers-worker").symlink_to(LIBEXEC / "transformers-worker")
    (tmp_path / "prefix/bin").mkdir()
    monkeypatch.setattr("support.program.BINARY", tmp_path / "prefix/bin/ecocompute")
    shutil.copy(BINARY, tmp_path / "prefix/bin")
    python = tmp_path / "python"
    python.write_text(f'#!/bin/sh\nexec "{PYTHON}" "$@"\n')
    (libexec / "uv").write_text(
        f'#!/bin/sh\necho "$@" >>"{tmp_path}/uv.log"\n'
        f'[ "$1" = pip ] || install -D "{python}" "$5/bin/python"\n'
    )
    (libexec / "uv").chmod(0o755)

    flags = ["--model", model_with(model_type="yak77"), "--precision", "NF4"]
    said = measure(ecocompute, *flags, expect=3).stderr
    _, first, _, second = (tmp_path / "uv.log").read_text().splitlines()
    assert "transformers==4.57.6" in first
    assert "transformers==5." in second
    assert (
        "does not know the model type 'yak77'. Every format therefore runs on transformers 5."
        in said
    )
    # The script's second environment is as old as its first.
    assert "Give --python an environment with a transformers that has it" in said


@needs_torch
def test_with_the_users_own_python_that_stack_is_named(ecocompute, model_with):
    flags = ["--python", PYTHON, "--model", model_with(model_type="yak77")]
    said = measure(ecocompute, *flags, expect=3).stderr
    assert "such a model gets transformers 5." in said
    assert "pip install" not in said
    assert not (ecocompute.folder / "out").exists()
