"""Tab completion, by typing into real shells on a terminal."""

import os
import pty
import re
import select
import shutil
import subprocess

import pytest

from support.program import PATIENCE_S

# Each case is what is typed, with a tab for the Tab key, and the arguments that then get run.
CASES = {
    "meas\t--no-q\t": "measure --no-quality",
    "measure --sensor ra\t": "measure --sensor rapl",
    "measure --sensor=ra\t": "measure --sensor=rapl",
    "measure --precision NF4,Q8\t": "measure --precision NF4,Q8_0",
    "measure --model my\t": "measure --model my model.gguf",
    "measure --tokens my\t": "measure --tokens my",
    "import --json my\t": "import --json my model.gguf",
    "advise --arch black\t": "advise --arch blackwell",
    "gate --gpu RTX-509\t": "gate --gpu RTX-5090",
    "completions fi\t": "completions fish",
}
RECORDER = 'ecocompute() { echo "ran<$*>"; }'
SHELLS = {
    "bash": (["--norc", "-i"], f"{RECORDER}; source ./_ecocompute"),
    "zsh": (["-f", "-i"], f"{RECORDER}; fpath=($PWD $fpath); autoload compinit; compinit -u -D"),
}


@pytest.fixture
def folder(ecocompute, tmp_path, shell):
    if not shutil.which(shell):
        pytest.skip(f"no {shell}")
    (tmp_path / "my model.gguf").touch()
    (tmp_path / "_ecocompute").write_text(ecocompute("completions", shell).expect(0).stdout)
    return tmp_path


def type_line(terminal, keys):
    os.write(terminal, keys.encode() + b"\n")
    shown = ""
    while not (ran := re.search(r"ran<([^$>]*)>", shown)):
        assert select.select([terminal], [], [], PATIENCE_S)[0], shown
        shown += os.read(terminal, 4096).decode(errors="replace")
    return ran[1]


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes(shell, folder):
    options, setup = SHELLS[shell]
    terminal, theirs = pty.openpty()
    process = subprocess.Popen(
        ["setsid", "--ctty", shutil.which(shell), *options],
        **dict.fromkeys(["stdin", "stdout", "stderr"], theirs),
        cwd=folder,
        env={"HOME": str(folder), "PATH": os.defpath, "TERM": "vt100"},
    )
    try:
        (folder / "setup").write_text(setup)
        type_line(terminal, "source ./setup; ecocompute")
        assert {keys: type_line(terminal, "ecocompute " + keys) for keys in CASES} == CASES
    finally:
        process.kill()
        process.wait()
        os.close(terminal)
        os.close(theirs)


@pytest.mark.parametrize("shell", ["fish"])
def test_fish_offers(shell, folder):
    expected = {
        "meas": "measure",
        "measure --no-qu": "--no-quality",
        "measure --sensor ra": "rapl",
        "measure --precision NF4,Q8": "NF4,Q8_0",
        "measure --model my": "my model.gguf",
        "measure --tokens my": "",
        "import --json my": "my model.gguf",
        "completions fi": "fish",
    }
    script = """function ecocompute; end; source _ecocompute
        for line in $argv; echo (complete -C "ecocompute $line" | string split -f 1 \\t); end"""
    command = [shell, "--no-config", "-c", script, *expected]
    env = os.environ | {"HOME": str(folder)}
    offered = subprocess.check_output(command, cwd=folder, env=env, text=True)
    assert dict(zip(expected, offered.splitlines(), strict=True)) == expected


def test_cards_are_accepted_as_offered(ecocompute):
    script = ecocompute("completions", "bash").expect(0).stdout
    cards = re.search(r"advise\\ --gpu\\ \*\) words='(.*)'", script)[1].split()
    assert len(cards) > 20
    for card in sorted(cards, key=lambda card: card.count("-"))[-5:]:
        ecocompute("crossover", "--gpu", card, "--precision", "FP4", "--json").expect(0)


def test_an_unknown_shell_is_a_usage_error(ecocompute):
    assert "bash, zsh or fish" in ecocompute("completions", "csh").expect(64).stderr
