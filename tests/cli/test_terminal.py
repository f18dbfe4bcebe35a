"""Progress, messages and colour on a real terminal, and their absence elsewhere."""

import re

import pytest

from support.measuring import SHORT_PLAN, as_flags, own_arms
from support.terminal import COLOUR, OnTerminal, width
from support.waiting import wait_until

LONG_MISTAKE = ["measure", "--resume"]


def measuring(ecocompute, worker, env=None, **flags):
    plan = SHORT_PLAN | {"worker_cmd": worker.command, "out": "out"} | flags
    return OnTerminal(ecocompute, "measure", *as_flags(plan), env=env)


def test_a_bar_advances_and_leaves_only_the_warnings_and_the_answer(ecocompute, gpu, worker):
    worker.arm("NF4", load={"warnings": ["two layers " + "really " * 20 + "stayed in FP16"]})
    with measuring(ecocompute, worker, repeats=2) as terminal:
        assert terminal.finish() == 0
        runs = [bar for bar in terminal.bars if "repeat" in bar]
        shares = [int(re.search(r"\[[=> ]+\] (\d+)%", bar)[1]) for bar in runs]
        assert shares == sorted(shares) and shares[0] < shares[-1]
        assert any(re.search(r"%, \d+ (s|min).* left", bar) for bar in runs)
        screen = "\n".join(terminal.lines)
        assert max(map(width, terminal.lines + terminal.bars)) <= 80
        assert not re.search(r"[\r\x1b]|\[\d/4\]| left", screen)
        assert re.search(r"^warning: two layers .*\n  really", screen, re.MULTILINE)
        assert "\n\nacme/tiny-1b on " in screen
        assert "\x1b[33mwarning:\x1b[0m" in terminal.raw


def test_it_moves_in_one_long_call_follows_a_resize_and_ends_on_ctrl_c(ecocompute, worker):
    worker.fault("hang", op="load")
    label = "量子化" * 8
    flags = own_arms(label) | {"baseline": label}
    with measuring(ecocompute, worker, env={"NO_COLOR": "1"}, **flags) as terminal:
        wait_until(lambda: worker.log("hanging"), "the model loads")
        seen = len(terminal.bars)
        wait_until(lambda: len(set(terminal.bars[seen:])) >= 3, "the bar has moved twice")
        assert "量子化" in terminal.bars[-1] and 70 < width(terminal.bars[-1]) < 80
        terminal.resize(41)
        seen = len(terminal.bars)
        wait_until(lambda: len(terminal.bars) >= seen + 2, "it is drawn again")
        assert width(terminal.bars[-1]) < 41 and "%" in terminal.bars[-1]
        terminal.press_ctrl_c()
        assert terminal.finish() == 130
        assert not re.search(r"\^C|%|\ufffd", "".join(terminal.lines))
        assert terminal.lines[-1].strip() == "ecocompute measure --resume --out out"
        assert not COLOUR.search(terminal.raw)


def test_a_dumb_terminal_gets_the_lines_of_a_log(ecocompute, worker):
    with measuring(ecocompute, worker, env={"TERM": "dumb"}, tokens=1) as terminal:
        assert terminal.finish() == 0
        assert "\x1b" not in terminal.raw and "[2/2]" in terminal.raw


@pytest.mark.parametrize("colour", [True, False])
def test_an_error_is_wrapped_and_its_command_stays_whole(ecocompute, colour):
    env = {} if colour else {"NO_COLOR": "1"}
    with OnTerminal(ecocompute, *LONG_MISTAKE, columns=46, env=env) as terminal:
        assert terminal.finish() == 64
        assert max(map(len, terminal.lines)) <= 46
        assert "  `ecocompute measure --resume --out FOLDER`." in terminal.lines
        assert terminal.raw.startswith("\x1b[1m\x1b[31merror:" if colour else "error:")


def test_in_a_pipe_an_error_and_its_remedy_are_a_line_each(ecocompute):
    refused = ecocompute(*LONG_MISTAKE, env={"COLUMNS": "30"}).expect(64)
    cause, remedy = refused.stderr.splitlines()
    assert cause.startswith("error: ") and remedy.startswith("  Name it")
