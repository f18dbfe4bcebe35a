"""Outputs stay as they are on record. After a change that is meant, record them again with

    ECOCOMPUTE_RECORD=1 ./run test tests/golden

and read the difference in git before committing it.
"""

import json
import os
import re
import shutil
from pathlib import Path

import pytest

from golden import cases
from support.pages import Page
from support.released import RELEASED, install_store

RECORDED = Path(__file__).parent / "recorded"
# The rows behind an answer are most of its bytes, and the tests of advice check them.
LEFT_OUT = {"evidence", "measurements", "sources"}


def short_numbers(text):
    """To six digits, since the last ones differ between processors and compilers."""
    return re.sub(r"\d+\.\d{7,}(e-?\d+)?", lambda number: f"{float(number[0]):.6g}", text)


def readable(output):
    if output.lower().startswith("<!doctype html>"):
        words = " ".join(Page(output).text.values()).split()
        return re.sub(r"(?<=[.:]) ", "\n", " ".join(words)) + "\n"
    if output.startswith(("{", "[")):
        value = json.loads(output)
        rows = value if isinstance(value, list) else [value]
        return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
    return output


def transcript(ecocompute, commands):
    for command in commands:
        outcome = ecocompute(*command.split())
        output = readable(outcome.stdout)
        if command.startswith("advise"):
            output = re.sub(r'"timestamp": "[^"]*"', '"timestamp": "NOW"', output)
        yield f"$ {command}\n{output}{outcome.stderr}exit {outcome.code}\n\n"


def assert_as_recorded(name, parts, ecocompute):
    text = short_numbers("".join(parts)).replace(str(ecocompute.folder), ".")
    text = re.sub(r'(ecocompute |"tool_version": ")\d+\.\d+\.\d+', r"\1VERSION", text)
    if os.environ.get("ECOCOMPUTE_RECORD"):
        (RECORDED / name).write_text(text)
    assert text.splitlines() == (RECORDED / name).read_text().splitlines()


@pytest.fixture
def released(ecocompute):
    shutil.copytree(RELEASED / "written", ecocompute.folder / "e5f4972")
    shutil.copytree(RELEASED / "b16587a/written", ecocompute.folder / "b16587a")


def test_advice_over_a_grid(ecocompute):
    def line(question):
        answer = ecocompute("advise", *question.split(), "--json").expect(0).json
        known = {key: value for key, value in answer.items() if key not in LEFT_OUT and value}
        return f"{question}\n  {json.dumps(known, ensure_ascii=False)}\n"

    assert_as_recorded("advice.txt", map(line, cases.questions()), ecocompute)


def test_answers_from_the_evidence(ecocompute):
    install_store(ecocompute, RELEASED / "b16587a/written")
    assert_as_recorded("answers.txt", transcript(ecocompute, cases.answers()), ecocompute)


def test_writers_on_released_sessions(ecocompute, released):
    assert_as_recorded("writers.txt", transcript(ecocompute, cases.writers()), ecocompute)
