"""The `ecocompute` command. It becomes the binary, so signals and exit codes are the binary's."""

import os
import signal
import sys

from ._program import BINARY, environment


def main() -> None:
    # Python ignores these, and an ignored signal stays so across exec.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execve(BINARY, [BINARY, *sys.argv[1:]], environment())


if __name__ == "__main__":
    main()
