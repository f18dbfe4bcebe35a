"""Only the catalogue knows how engines and precisions are spelt. Other code asks it."""

import re

import pytest

from support.paths import ROOT

CATALOG = ROOT / "src" / "catalog"
ENGINES = re.findall(
    r'\{"([\w.-]+)", (?:Runtime|std::nullopt)', (CATALOG / "engine.cpp").read_text()
)
PRECISIONS = re.findall(r'\{"([\w-]+)", [a-z]\w+, \d', (CATALOG / "precision.cpp").read_text())
NAME = '"(?:{})"'.format("|".join(map(re.escape, ENGINES + PRECISIONS)))
COMPARISON = re.compile(
    rf"[=!]=\s*{NAME}|{NAME}\s*[=!]="
    rf"|\b(?:starts_with|ends_with|contains|equals_ignoring_case|is_one_of|is_among|count|find)"
    rf"\((?:[^;(){{}}]*,\s*)?\{{?(?:\s*\"[^\"]*\",)*\s*{NAME}"
)


def comparisons_in(text):
    # One kind of sensor is called "command" too.
    text = re.sub(r'(?:sensor|kind) [=!]= "command"', "", text)
    return COMPARISON.findall(text)


def test_no_name_is_compared_as_a_string_outside_the_catalogue():
    sources = [*(ROOT / "src").rglob("*.[ch]pp"), *(ROOT / "workers").rglob("*.[ch]pp")]
    found = {
        str(path.relative_to(ROOT)): comparisons_in(path.read_text())
        for path in sources
        if path.parent != CATALOG
    }
    assert {path: names for path, names in found.items() if names} == {}


@pytest.mark.parametrize(
    "code",
    [
        'engine == "vllm"',
        '"Q4_K_M" != precision',
        'precision.starts_with("FP8")',
        'is_one_of(precision, {"other", "NF4"})',
        'contains(engine, "llama.cpp")',
    ],
)
def test_such_a_comparison_would_be_found(code):
    assert comparisons_in(code)
