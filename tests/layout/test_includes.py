"""The arrows between the folders of src/. The linker lets a header-only use go either way."""

import re

from support.paths import ROOT

SRC = ROOT / "src"
# In the order of the top CMakeLists.txt, which is that of their dependencies.
MODULES = re.search(r"foreach\(folder(.*?)\)", (ROOT / "CMakeLists.txt").read_text(), re.S)[
    1
].split()


def includes_of(path):
    names = re.findall(r'(?m)^#include "(.+)"', path.read_text())
    return [name for name in names if not name.startswith("embedded/")]


def sources_in(folder):
    return sorted(folder.rglob("*.[ch]pp"))


def usable_from(module):
    text = (SRC / module / "CMakeLists.txt").read_text()
    named = re.search(r"ecocompute_module\(\w+(?:\s+USES([\w\s]*?))?(?:\s+LIBRARIES|\))", text)[1]
    uses = (named or "").split()
    assert set(uses) <= set(MODULES[: MODULES.index(module)]), module
    return {module}.union(*map(usable_from, uses))


def test_a_folder_includes_only_those_that_it_names():
    assert {path.name for path in SRC.iterdir() if path.is_dir()} == set(MODULES)
    strays = []
    for module in MODULES:
        usable = usable_from(module)
        for path in sources_in(SRC / module):
            strays += [(path, n) for n in includes_of(path) if n.split("/")[0] not in usable]
    # A session holds its results, and uses nothing of them but their header.
    assert strays == [(SRC / "core/session.hpp", "record/measurement.hpp")]
