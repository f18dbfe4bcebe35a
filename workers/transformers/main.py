"""The transformers worker: one JSON request a line on stdin, one reply a line on stdout."""

import argparse
import json
import os
import sys
import traceback
from typing import TextIO

from torch_worker.operations import Worker
from torch_worker.request import Json, Refusal


def claim_stdout() -> TextIO:
    """Sends what libraries print to stderr, since half a line of theirs would spoil a reply."""
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    return replies


def reply_to(line: str, worker: Worker) -> Json:
    try:
        return {"ok": True, **worker.handle(json.loads(line))}
    except Refusal as refusal:
        return {"ok": False, "error": str(refusal)}
    except Exception as error:  # The libraries raise every type; the meter must hear of each.
        traceback.print_exc()
        return {"ok": False, "error": explain(error)}


def explain(error: Exception) -> str:
    if type(error).__name__ == "OutOfMemoryError":
        return "the card is out of memory; lower --batch-size or --prompt-tokens, or add a --device"
    if "trust_remote_code" in str(error):
        return "this model needs its own Python code, which is never run; try a newer transformers"
    if isinstance(error, ImportError):
        return f"{error} (pip cannot add to ecocompute's environments, so give --python your own)"
    return f"{type(error).__name__}: {error}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--compute", choices=["FP16", "BF16"], default="FP16")
    worker = Worker(parser.parse_args().compute)
    # The meter has fetched every file already, and progress bars would bury the log's last words.
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")
    replies = claim_stdout()
    for line in sys.stdin:
        if line.strip():
            print(json.dumps(reply_to(line, worker)), file=replies, flush=True)
    # Unloading torch takes seconds, and the kernel frees the card anyway.
    sys.stderr.flush()
    os._exit(0)


if __name__ == "__main__":
    main()
