"""What the program says of itself, and of a command line that it cannot read."""

import re
import shlex

import pytest

from support.paths import ROOT

WHOLE = ROOT / "tests/released/written/whole"


@pytest.fixture
def narrow(ecocompute):
    del ecocompute.env["COLUMNS"]
    return ecocompute


def commands_in(text):
    lines = text.replace("\\\n", "").splitlines()
    return [shlex.split(line)[1:] for line in lines if line.startswith("  ecocompute ")]


def test_a_bare_call_shows_four_jobs_whose_commands_work(narrow):
    bare = narrow().expect(0)
    lines = bare.stdout.splitlines()
    assert bare.stderr == ""
    assert len(lines) <= 24 and max(map(len, lines)) <= 80
    commands = commands_in(bare.stdout)
    assert [words[0] for words in commands] == ["advise", "measure", "optimize", "gate"]
    for words in commands:
        # The guides' tests measure for real.
        narrow(*words, *(["--help"] if words[0] == "measure" else [])).expect(0)


def test_help_has_every_command_under_a_job(narrow):
    text = narrow("--help").expect(0).stdout
    assert text == narrow("help").stdout == narrow("-h").stdout
    assert max(map(len, text.splitlines())) <= 80 and "Other commands" not in text
    names = [command["name"] for command in narrow("commands", "--json").json]
    assert sorted(re.findall(r"^  (\S+)  ", text, re.MULTILINE)) == sorted(names)


def test_each_commands_help_fits_and_has_every_flag_in_a_group(narrow):
    for command in narrow("commands", "--json").json:
        text = narrow("help", command["name"]).expect(0).stdout
        assert max(map(len, text.splitlines())) <= 80, text
        assert "Other flags" not in text
        flags = [flag["name"] for flag in command["flags"]]
        assert sorted(re.findall(r"^  --([\w-]+)", text, re.MULTILINE)) == sorted(flags)
        for words in commands_in(text):
            typed = {word[2:].split("=")[0] for word in words if word.startswith("--")}
            assert words[0] != command["name"] or typed <= set(flags), words


def test_help_follows_the_terminals_width(narrow):
    usual = narrow("measure", "--help").stdout
    assert usual == narrow("help", "measure").stdout
    tight = narrow("measure", "--help", env={"COLUMNS": "50"}).stdout
    assert max(map(len, tight.splitlines())) <= 50
    assert commands_in(tight) == commands_in(usual)


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        ("measure --batch 4", "Did you mean --batch-size?"),
        ("measure --ttft=4", "Did you mean --max-ttft-ms?"),
        ("measure --batch_size 4", "Did you mean --batch-size?"),
        ("measure --repaets 4", "Did you mean --repeats?"),
        ("measure --format Q4_0", "Did you mean --precision?"),
        ("measure -m x", "Did you mean --model?"),
        ("advise --format Q4_0", "Did you mean --precision Q4_0?"),
        ("advise --max 1", "--max-perplexity-increase or --max-kl-divergence?"),
        ("advise --gpus 4090", "Did you mean --gpu or --cards?"),
        ("measure --model", "--model needs a value"),
        ("measure --thermal", "cold, steady"),
        ("measure --tokens 1 --tokens 2", "--tokens is given more than once"),
        ("list --json=no", "--json takes no value"),
        ("doctor json", "Did you mean --json?"),
        ("schema flat session", "does not expect 'session'"),
        ("validate", "validate needs PATH"),
        ("convert energy.json", "--to csv for a table"),
        ("benchmark", "Did you mean measure?"),
        ("opt", "Did you mean optimize?"),
        ("help mesure", "Did you mean measure?"),
        ("--gpu 4090", "a command must come before --gpu"),
    ],
)
def test_a_mistake_gets_a_hint(ecocompute, typed, said):
    refused = ecocompute(*typed.split()).expect(64)
    assert said in refused.stderr and refused.stdout == ""


@pytest.mark.parametrize(
    "typed",
    [
        "compare whole whole --max-regression 5",
        "validate whole",
        "validate whole/NF4/1/energy.json",
        "recut whole/NF4/1",
        "import whole",
        "schema",
        "doctor",
    ],
)
def test_an_answer_is_one_screen(narrow, typed):
    lines = narrow(*typed.split(), cwd=WHOLE.parent).expect(0).stdout.splitlines()
    assert max(map(len, lines)) <= 80
    # A folder has a line for each of its reports besides.
    assert len([line for line in lines if not line.endswith(".json")]) <= 24


def test_a_listing_fits_and_cuts_no_name(narrow):
    text = narrow("list", "--all").expect(0).stdout
    assert [line for line in text.splitlines() if len(line) > 80 and " " in line.strip()] == []
    words = " ".join(text.split())
    rows = narrow("list", "--all", "--json").json
    names = {row[key] or "" for row in rows for key in ("model", "gpu_model", "session_id")}
    assert [name for name in names if " ".join(name.split()) not in words] == []
