"""Plain answers through the binary. one_screen_test.cpp asks hundreds of questions."""

import fcntl
import json
import os
import pty
import re
import struct
import subprocess
import termios
from contextlib import suppress

import pytest

from support.paths import BINARY

RANKING = ("advise", "--gpu=3060", "--model=Qwen3-14B")
SERVED = ("advise", "--gpu=H100", "--cards=2", "--model=Llama-3.1-70B", "--rate=4")


@pytest.fixture(autouse=True)
def usual_width(ecocompute):
    for name in ("COLUMNS", "NO_COLOR"):
        ecocompute.env.pop(name, None)
    ecocompute.env |= {"TERM": "xterm", "HF_HUB_OFFLINE": "1"}


def one_screen(text):
    lines = text.splitlines()
    assert len(lines) <= 24 and max(map(len, lines)) <= 80, text
    return text


def pasted(text):
    """The words that a shell makes of the text's command."""
    command = re.search(r"^  ecocompute (.*\\\n)*.*", text, re.MULTILINE)[0]
    script = 'ecocompute() { printf "%s\\0" "$@"; }\n' + command
    return subprocess.check_output(["sh", "-c", script], text=True).split("\0")[:-1]


def on_terminal(ecocompute, columns, *arguments, **variables):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    process = subprocess.Popen([BINARY, *arguments], stdout=theirs, env=ecocompute.env | variables)
    os.close(theirs)
    shown = b""
    # Reading fails once the other end is closed.
    with suppress(OSError):
        while more := os.read(ours, 4096):
            shown += more
    os.close(ours)
    assert process.wait() == 0
    return shown.decode().replace("\r\n", "\n")


@pytest.mark.parametrize(
    "command",
    [
        RANKING,
        SERVED,
        ("advise", "--gpu=M4 Max"),
        ("gate", "--gpu=4090", "--model=8B", "--precision=Q4_0"),
        ("optimize", "--gpu=4090", "--model=8B"),
        ("optimize", "--demand=20", "--gpu=H100,A100", "--model=Qwen3-32B"),
        ("crossover",),
    ],
    ids=" ".join,
)
def test_an_answer_is_one_screen_and_verbose_changes_no_json(ecocompute, command):
    plain = one_screen(ecocompute(*command).expect(0).stdout)
    assert "\x1b" not in plain and len(re.findall("^Data from ", plain, re.MULTILINE)) == 1
    assert len(ecocompute(*command, "--verbose").expect(0).stdout) > len(plain)
    assert ecocompute(*command, "--json", "--verbose").json == ecocompute(*command, "--json").json


def test_verbose_has_the_other_engines_and_the_sources(ecocompute):
    plain, verbose = (ecocompute(*RANKING, *more).stdout for more in ([], ["--verbose"]))
    assert "--engine ollama, vllm or transformers" in plain
    for words in ("\nIQ1_M ", "With vLLM:", "\nNF4 ", "runtime", "github.com/"):
        assert words in verbose and words not in plain


def test_a_terminal_gets_its_width_and_colour_unless_that_is_refused(ecocompute):
    piped = ecocompute(*RANKING).stdout
    coloured = on_terminal(ecocompute, 80, *RANKING)
    assert re.search(r"\x1b\[1m\x1b\[32mUse Q4_K_M", coloured)
    assert re.sub(r"\x1b\[\d+m", "", coloured) == piped
    assert on_terminal(ecocompute, 80, *RANKING, NO_COLOR="1") == piped
    for columns in (60, 120):
        lines = on_terminal(ecocompute, columns, *RANKING, NO_COLOR="1").splitlines()
        assert columns - 20 < max(map(len, lines)) <= columns


def test_a_long_command_can_be_pasted(ecocompute):
    words = pasted(ecocompute(*SERVED).stdout)
    assert words == pasted("  " + ecocompute(*SERVED, "--json").json[0]["measure_command"])


def test_a_folder_that_is_wider_than_the_screen_is_not_cut(ecocompute):
    folder = ecocompute.folder / "it's a model" / ("é" * 90) / ("x" * 90)
    folder.mkdir(parents=True)
    config = {"model_type": "llama", "hidden_size": 2048, "intermediate_size": 5632}
    config |= {"num_hidden_layers": 22, "num_attention_heads": 32, "vocab_size": 32000}
    (folder / "config.json").write_text(json.dumps(config))
    text = ecocompute("advise", "--gpu=3090", "--model", folder).expect(0).stdout
    assert str(folder) in pasted(one_screen(text))


@pytest.mark.parametrize("card", ["5090", "3060"])
def test_the_step_after_crossover_can_be_run(ecocompute, card):
    step = pasted(one_screen(ecocompute("crossover", "--gpu", card).expect(0).stdout))
    assert step[0] == "advise" and card in ecocompute(*step).expect(0).stdout


def test_the_step_after_a_list_asks_about_one_of_its_rows(ecocompute):
    asked = ("advise", "--gpu=3090", "--context-length=16k", "--host-watts=90")
    rows = ecocompute(*asked, "--json").json
    first = ecocompute(*pasted(ecocompute(*asked).stdout), "--json").expect(0).json[0]
    assert first["pick"] and first in rows
