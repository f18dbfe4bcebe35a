"""Ends a step in time to save what it has."""

import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager

# The rest is for stopping a measurement and writing the archive.
WORKING_SHARE = 0.94


class OutOfTimeError(Exception):
    pass


@contextmanager
def deadline(start: float, minutes: float | None) -> Iterator[None]:
    def expire(*_: object) -> None:
        raise OutOfTimeError(f"stopped to stay within {minutes:g} minutes; run it again to go on")

    signal.signal(signal.SIGALRM, expire)
    try:
        if minutes:
            left_s = start + 60 * WORKING_SHARE * minutes - time.monotonic()
            signal.setitimer(signal.ITIMER_REAL, max(left_s, 0.001))
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
