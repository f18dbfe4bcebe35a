"""The arrows between the folders of src/. The linker lets a header-only use go either way."""

import re

from support.paths import ROOT

SRC = ROOT / "src"
COMPAT = SRC / "compat"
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
    assert {path.name for path in SRC.iterdir() if path.is_dir()} - {"compat"} == set(MODULES)
    strays = []
    for module in MODULES:
        usable = usable_from(module)
        for path in sources_in(SRC / module) + sources_in(COMPAT / module):
            strays += [(path, n) for n in includes_of(path) if n.split("/")[0] not in usable]
    assert strays == []


def test_the_product_includes_nothing_from_compat():
    product = [path for module in MODULES for path in sources_in(SRC / module)]
    assert [(p, n) for p in product for n in includes_of(p) if (COMPAT / n).exists()] == []


def test_an_installed_header_includes_only_installed_ones():
    lists = "".join(path.read_text() for path in (ROOT / "cmake").glob("*Headers.cmake"))
    listed = set(re.findall(r"(?m)^ +(\S+\.hpp)$", lists))
    assert {str(path.relative_to(COMPAT)) for path in COMPAT.rglob("*.hpp")} <= listed
    for name in listed:
        (path,) = [folder / name for folder in (SRC, COMPAT) if (folder / name).exists()]
        assert set(includes_of(path)) <= listed | {"core/version.hpp"}, name
