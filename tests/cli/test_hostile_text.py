"""A name stays text on the terminal, and a closed stream does no harm."""

import subprocess

import pytest

from support.measuring import SHORT_PLAN, as_flags
from support.paths import BINARY
from support.program import read_json

NAME = "acme/a\x9b2J\u202e\u2066\u2028\x1b[0m\nforged: line-1b"


def assert_harmless(outcome):
    said = outcome.stdout + outcome.stderr
    assert "forged" in said
    assert not set(said) & set("\x9b\u202e\u2066\u2028\x1b")
    assert not [line for line in said.splitlines() if line.strip().startswith("forged")]


def test_a_measured_name(ecocompute, gpu, measure):
    measured = measure(model=NAME)
    assert_harmless(measured)
    assert_harmless(ecocompute("list", "--mine").expect(0))
    listed = ecocompute("list", "--mine", "--json").expect(0)
    assert_harmless(listed)
    assert listed.json[0]["model"] == measured.session["plan"]["model"] == NAME


@pytest.mark.parametrize(
    "arguments",
    [
        ["advise", "--gpu", "4090", "--model", NAME],
        ["gate", "--gpu", "4090", "--precision", "NF4", "--model", NAME],
        ["optimize", "--gpu", "4090", "--model", NAME],
        ["advise", "--gpu", NAME, "--arch", "ada", "--model", "1B"],
        ["advise", "--gpu", NAME, "--model", "1B"],
        ["validate", NAME],
        ["import", NAME],
        ["forget", NAME],
        [NAME],
    ],
    ids=lambda arguments: arguments[0][:8],
)
def test_a_typed_name(ecocompute, arguments):
    assert_harmless(ecocompute(*arguments))


def test_closed_streams_are_not_replaced_by_our_files(ecocompute, gpu, worker):
    flags = as_flags(SHORT_PLAN | {"worker_cmd": worker.command, "out": "out"})
    command = ["sh", "-c", 'exec "$@" <&- >&- 2>&-', "sh", BINARY, "measure", *flags]
    subprocess.run(command, env=ecocompute.env, cwd=ecocompute.folder, check=True)
    assert read_json(ecocompute.folder / "out/session.json")["status"] == "complete"
    locks = [*ecocompute.locks.iterdir(), ecocompute.folder / "out/.lock"]
    assert [path.stat().st_size for path in locks] == [0, 0]
