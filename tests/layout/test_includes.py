"""Which folders of src/ may use which. They are one library, so the linker does not check it."""

import re

from support.paths import ROOT

SRC = ROOT / "src"
# A folder may include the folders that it names here, and all that those may.
USES = {
    "base": [],
    "catalog": ["base"],
    "model": ["catalog"],
    "analysis": ["model"],
    "sensor": ["analysis"],
    "engine": ["model"],
    "load": ["engine", "analysis"],
    "formats": ["analysis"],
    "validate": ["formats"],
    "derive": ["validate"],
    "evidence": ["formats"],
    "advice": ["evidence"],
    "render": ["advice", "derive"],
    "measure": ["sensor", "load", "render"],
    "sweep": ["measure"],
    "mlcube": ["measure"],
    "api": ["render"],
    "cli": ["api", "mlcube", "sweep"],
}


def included_folders(path):
    return set(re.findall(r'(?m)^#include "(\w+)/', path.read_text())) - {"embedded"}


def usable_from(folder):
    return {folder}.union(*map(usable_from, USES[folder]))


def test_a_folder_includes_only_those_that_it_may():
    assert {path.name for path in SRC.iterdir() if path.is_dir()} == set(USES)
    strays = {
        str(path.relative_to(SRC)): included_folders(path) - usable_from(folder)
        for folder in USES
        for path in (SRC / folder).rglob("*.[ch]pp")
    }
    assert {path: folders for path, folders in strays.items() if folders} == {}
