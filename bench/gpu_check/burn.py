"""Keeps the first visible card busy. Each line is "SECONDS PERIOD", and is answered when done.

A period above 0 makes a square wave: busy for its first half, idle for its second.
"""

import sys
import time

import torch

matrix = torch.randn(4096, 4096, dtype=torch.float16, device="cuda")
product = matrix @ matrix
torch.cuda.synchronize()
print("ready", flush=True)

for line in sys.stdin:
    seconds, period = map(float, line.split())
    start = time.monotonic()
    while (elapsed := time.monotonic() - start) < seconds:
        if period and elapsed % period >= period / 2:
            time.sleep(period - elapsed % period)
        else:
            torch.matmul(matrix, matrix, out=product)
            torch.cuda.synchronize()
    print("done", flush=True)
