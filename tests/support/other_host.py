"""Builds other_host.c, for LD_PRELOAD."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from support.paths import ROOT


def preload_other_host(program):
    compiler = shutil.which("gcc", path=f"{os.environ['PATH']}:{ROOT / '.env/build/bin'}")
    if not compiler:
        pytest.skip("there is no C compiler")
    library = program.folder / "other_host.so"
    source = Path(__file__).with_suffix(".c")
    subprocess.run([compiler, "-shared", "-fPIC", "-o", library, source], check=True)
    # AddressSanitizer insists on being loaded first unless told otherwise.
    options = program.env.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
    program.env |= {"LD_PRELOAD": str(library), "ASAN_OPTIONS": options}
