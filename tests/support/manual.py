"""Reads the commands of the manual's pages, and the output that is shown for them."""

import re
import shlex
from dataclasses import dataclass

from support.paths import ROOT

BLOCK = re.compile(r"(?ms)^```(\w*)\n(.*?)^```\n")


@dataclass
class Section:
    """What a page has under one heading."""

    commands: list[list[str]]
    samples: list[str]


def commands_in(script):
    """The arguments of each `ecocompute`, without its comment or its redirection."""
    lines = [shlex.split(line, comments=True) for line in script.replace("\\\n", "").splitlines()]
    assert {words[0] for words in lines} <= {"ecocompute", "./run"}, "mark other scripts as bash"
    return [words[1 : words.index(">") if ">" in words else None] for words in lines]


def sections_of(page):
    """The sections that have commands or output, by heading. The page's opening has its title."""
    _, *parts = re.split(r"(?m)^##? (.*)\n", (ROOT / page).read_text())
    sections = {}
    for heading, text in zip(parts[::2], parts[1::2], strict=True):
        blocks = BLOCK.findall(text)
        commands = commands_in("".join(body for language, body in blocks if language == "sh"))
        samples = [body for language, body in blocks if not language]
        if commands or samples:
            sections[heading] = Section(commands, samples)
    return sections


def blocks_of(page, language):
    return [body for found, body in BLOCK.findall((ROOT / page).read_text()) if found == language]


def predictions_of(page):
    """Each command whose output follows it with no words between, and that output.

    A measurement differs each time, so a page always says first where its output came from.
    """
    pairs = re.findall(r"```sh\n([^`]*)```\n\n```\n((?s:.*?))```\n", (ROOT / page).read_text())
    return [(commands_in(script)[-1], output) for script, output in pairs]
