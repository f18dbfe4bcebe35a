"""The `ecocompute` command. It becomes the binary, so signals and exit codes are the binary's."""

import os
import signal
import sys


def main() -> None:
    # Python ignores these, and an ignored signal stays so across exec.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.environ.setdefault("ECOCOMPUTE_BASE_PYTHON", sys.executable)
    binary = os.path.join(os.path.dirname(__file__), "native/bin/ecocompute")
    os.execv(binary, [binary, *sys.argv[1:]])


if __name__ == "__main__":
    main()
