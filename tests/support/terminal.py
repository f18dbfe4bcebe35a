"""Runs the binary on a real pseudo-terminal, and works out what a person would see on it."""

import fcntl
import os
import pty
import re
import select
import struct
import subprocess
import termios
import unicodedata

from support.paths import BINARY
from support.waiting import wait_until

COLOUR = re.compile(r"\x1b\[[0-9;]*m")
ERASE = "\r\x1b[J"


def width(line):
    return sum(2 if unicodedata.east_asian_width(each) in "WF" else 1 for each in line)


class OnTerminal:
    def __init__(self, program, *arguments, columns=80, env=None):
        self._keyboard, screen = pty.openpty()
        self.resize(columns)
        self._received = b""
        inherited = {k: v for k, v in program.env.items() if k not in ("COLUMNS", "NO_COLOR")}
        # setsid makes it the controlling terminal, so that Ctrl-C is a real one.
        self.process = subprocess.Popen(
            ["setsid", "--ctty", BINARY, *map(str, arguments)],
            stdin=screen,
            stdout=screen,
            stderr=screen,
            cwd=program.folder,
            env=inherited | {"TERM": "xterm"} | (env or {}),
        )
        os.close(screen)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self._keyboard)

    def resize(self, columns):
        fcntl.ioctl(self._keyboard, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))

    def press_ctrl_c(self):
        os.write(self._keyboard, b"\x03")

    @property
    def raw(self):
        """All that was written so far."""
        try:
            while select.select([self._keyboard], [], [], 0)[0]:
                self._received += os.read(self._keyboard, 65536)
        except OSError:  # the program has closed its end
            pass
        return self._received.decode(errors="replace")

    @property
    def bars(self):
        """Each drawing of the progress bar."""
        return re.findall(re.escape(ERASE) + r"( [|/\\-] [^\r\n]*)\r", COLOUR.sub("", self.raw))

    @property
    def lines(self):
        """What is left on the screen, without colours."""
        lines = COLOUR.sub("", self.raw).removesuffix("\r\n").split("\r\n")
        return [line.rpartition(ERASE)[2] for line in lines]

    def finish(self):
        """Returns the exit code. It reads meanwhile, since a terminal holds little."""
        wait_until(lambda: self.raw is not None and self.process.poll() is not None, "it ends")
        return self.process.returncode
