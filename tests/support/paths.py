"""Where the sources and the build are."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
STAND_IN = ROOT / "tests" / "stand_in"
BUILD = Path(os.environ.get("ECOCOMPUTE_BUILD", ROOT / "build")).resolve()
BINARY = BUILD / "bin" / "ecocompute"


def nvml_folder(variant="current"):
    """The folder of a stand-in libnvidia-ml.so.1: "current", "old" or "minimal"."""
    folder = BUILD / "tests" / "nvml" / variant
    assert (folder / "libnvidia-ml.so.1").exists(), f"build the target test_programs in {BUILD}"
    return folder
