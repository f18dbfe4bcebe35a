"""`plain_poller.py HZ SECONDS [--only-sleep]`: the usual pynvml loop. Prints its share of a core.

With --only-sleep it reads nothing, which shows what waking up costs on this machine.
"""

import sys
import time

import pynvml

rate_hz, seconds = map(float, sys.argv[1:3])
reads = "--only-sleep" not in sys.argv
pynvml.nvmlInit()
card = pynvml.nvmlDeviceGetHandleByIndex(0)
samples = []
start, cpu = time.monotonic(), time.process_time()
for _ in range(round(rate_hz * seconds)):
    if reads:
        samples.append((time.monotonic(), pynvml.nvmlDeviceGetPowerUsage(card)))
    time.sleep(1 / rate_hz)
print((time.process_time() - cpu) / (time.monotonic() - start))
