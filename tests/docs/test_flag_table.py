"""The manual's table of the flags that a measurement can carry."""

import re

from support.paths import ROOT


def test_it_gives_every_flag_with_the_weight_and_the_sentence_of_the_code():
    code = (ROOT / "src/model/doubt.hpp").read_text()
    rows = re.findall(r'\{"(\w+)", ([\d.]+),\s+"([^"]+)"(,\s+kNotInAdvice)?\}', code)
    expected = [(name, "0" if left_out else weight, text) for name, weight, text, left_out in rows]
    page = (ROOT / "docs/evidence.md").read_text()
    assert re.findall(r"(?m)^\| `(\w+)` \| ([\d.]+) \| (.+) \|$", page) == expected
    assert len(expected) == code.count('\n    {"') > 0
