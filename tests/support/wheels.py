"""A wheel for tests: the one that ECOCOMPUTE_WHEEL names, or else the existing build, packed."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from support.llama_cpp import LIBEXEC, WORKER
from support.paths import BUILD, ROOT
from support.sharing import make_once


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def pack_the_build(folder):
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    assemble = ROOT / "packaging/wheel/assemble.py"
    run(sys.executable, assemble, BUILD, folder, "auto", env=os.environ | {"PATH": path})
    (wheel,) = folder.glob("*.whl")
    # Unlike that of ./run wheel, this build has no C++ runtime inside, and needs conda-forge's.
    with zipfile.ZipFile(wheel, "a") as archive:
        for name in ("libstdc++.so.6", "libgcc_s.so.1"):
            archive.write(ROOT / ".env/build/lib" / name, f"ecocompute.libs/{name}")
    return wheel.rename(folder / (wheel.name.partition("manylinux")[0] + "linux_x86_64.whl"))


def wheel_for_tests(tmp_path_factory):
    if named := os.environ.get("ECOCOMPUTE_WHEEL"):
        return Path(named).resolve()
    native = (LIBEXEC / "converter/build/bin/libllama.so").resolve()
    if not WORKER.exists() or str(native.parent) not in run("ldd", WORKER):
        pytest.skip("the build's llama.cpp is not one for the CPU that was built in place")
    return make_once(tmp_path_factory, "wheel", pack_the_build)
