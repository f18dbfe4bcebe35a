"""Waiting for other processes, with no guess at how fast the machine is."""

import time
from pathlib import Path


def wait_until(condition, what, patience_s=60):
    deadline = time.monotonic() + patience_s
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(0.05)
    return value


def is_running(pid):
    """A zombie is not: a container's first process may never collect it."""
    try:
        status = Path(f"/proc/{pid}/stat").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return False
    return status.rpartition(")")[2].split()[0] not in "ZX"


def wait_until_gone(pids):
    wait_until(lambda: not any(map(is_running, pids)), f"processes {pids} have ended", 15)
