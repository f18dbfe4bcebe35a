"""The public API stays small, and a program that uses it needs no other library's headers."""

import re

from support.paths import ROOT

LISTED = re.search(
    r"set\(ECOCOMPUTE_PUBLIC_HEADERS\s([^)]*)\)", (ROOT / "cmake/Install.cmake").read_text()
)
HEADERS = LISTED[1].split() if LISTED else []
DOCUMENTED = {"advice/advisor.hpp", "evidence/evidence.hpp", "evidence/result_store.hpp"}


def includes(header, opening):
    return re.findall(rf'(?m)^#include {opening}(.*)[">]', (ROOT / "src" / header).read_text())


def test_at_most_15_headers_are_installed():
    assert len(DOCUMENTED) <= len(HEADERS) <= 15


def test_they_are_the_documented_headers_and_all_that_those_include():
    included = {other for header in HEADERS for other in includes(header, '"')}
    assert set(HEADERS) == DOCUMENTED | included


def test_they_need_only_the_standard_library():
    libraries = {library for header in HEADERS for library in includes(header, "<")}
    # The headers of JSON, Eigen, fmt and the like have a folder or an extension in their names.
    assert "optional" in libraries
    assert [name for name in libraries if not re.fullmatch(r"[a-z_]+", name)] == []
