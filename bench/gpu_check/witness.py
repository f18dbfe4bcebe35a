"""A worker that loads the card for a fixed time a token, and meters each request itself.

`witness.py PYTHON UUID RECORD` leaves its readings of the latest request in RECORD. We meter the
same request from outside, so that all figures are of one window.
"""

import json
import os
import sys
import time
from pathlib import Path
from typing import Any

from nvml import Card, advance

from load import Load

# Near a real model's speed, so that the meter's forecast of the time is not absurd.
TOKENS_PER_S = 25


def open_zeus(card: Card) -> tuple[Any, str | None]:
    """Zeus's monitor, or why there is none."""
    # Zeus reads this variable as NVML's indices. This process runs nothing on the card.
    os.environ["CUDA_VISIBLE_DEVICES"] = str(card.number("GetIndex"))
    try:
        from zeus.monitor import ZeusMonitor

        return ZeusMonitor(gpu_indices=[0], cpu_indices=[]), None
    except Exception as error:  # The plain counter still gives a comparison.
        return None, f"{type(error).__name__}: {error}"


def metered_load(card: Card, zeus: Any, load: Load, seconds: float) -> dict[str, Any]:
    if zeus:
        zeus.begin_window("load", sync_execution=False)
    first, start = card.joules(), time.monotonic()
    load.start(seconds)
    load.wait()
    return {
        "counter_joules": advance(first, card.joules()),
        "seconds": time.monotonic() - start,
        "zeus_joules": zeus.end_window("load", sync_execution=False).total_energy if zeus else None,
    }


def main(python: str, uuid: str, record: str) -> None:
    for request in map(json.loads, sys.stdin):
        reply: dict[str, Any] = {"ok": True}
        if request["op"] == "load":
            card, load = Card(uuid), Load(python, uuid)
            zeus, why_no_zeus = open_zeus(card)
            reply["engine"] = {"name": "matrix products", "version": "1"}
        elif request["op"] == "generate":
            readings = metered_load(card, zeus, load, request["tokens"] / TOKENS_PER_S)
            Path(record).write_text(json.dumps(readings | {"why_no_zeus": why_no_zeus}))
            reply["tokens"] = request["tokens"]
        else:
            reply = {"ok": False, "error": "unsupported"}
        print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
