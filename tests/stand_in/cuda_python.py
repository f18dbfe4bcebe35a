"""`cuda_python.py PYTHON ARGUMENT...`: a Python whose torch seems to run on the stand-in card.

The real transformers worker runs on the CPU behind it. Its replies are rewritten to name the card,
which draws power for as long as the worker generates.
"""

import json
import os
import subprocess
import sys
import time

from gpu import Gpu

WATTS = 200


def relay_worker(command, gpu, cards):
    uuids = os.environ["CUDA_VISIBLE_DEVICES"].split(",")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=os.environ | {"CUDA_VISIBLE_DEVICES": ""}, **pipes) as real:
        for line in sys.stdin:
            operation = json.loads(line)["op"]
            if operation == "generate":
                gpu.draw(WATTS, 3600, cards)
            print(line.strip(), file=real.stdin, flush=True)
            reply = json.loads(real.stdout.readline())
            gpu.draw(0, 0, cards)
            if reply["ok"] and operation in ("describe", "load"):
                reply |= {"backend": "cuda", "why_no_card": None, "devices": uuids}
                reply["engine"]["backend"] = "cuda"
            print(json.dumps(reply), flush=True)


def burn(gpu, cards):
    """In place of bench/gpu_check/burn.py, which is nothing but work for a card."""
    print("ready", flush=True)
    for line in sys.stdin:
        seconds, period = map(float, line.split())
        start = time.monotonic()
        step, busy = (period, period / 2) if period else (seconds, seconds)
        for index in range(round(seconds / step)):
            gpu.set(card=cards[0], at=start + index * step, watts=WATTS)
            gpu.set(card=cards[0], at=start + index * step + busy, watts=0)
        time.sleep(max(0, start + seconds - time.monotonic()))
        print("done", flush=True)


if __name__ == "__main__":
    command = sys.argv[1:]
    stand_in = Gpu(os.environ["NVML_STAND_IN"])
    if command[1].endswith("burn.py"):
        burn(stand_in, stand_in.visible_cards())
    elif command[1].endswith("transformers-worker/main.py"):
        relay_worker(command, stand_in, stand_in.visible_cards())
    else:
        os.execv(command[0], command)
