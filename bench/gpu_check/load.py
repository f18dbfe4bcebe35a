"""A known load on one card, from a process of its own so that it cannot slow the readings."""

import os
import subprocess
from pathlib import Path


class Load:
    def __init__(self, python: str, uuid: str) -> None:
        self.process = subprocess.Popen(
            [python, Path(__file__).with_name("burn.py")],
            env=os.environ | {"CUDA_VISIBLE_DEVICES": uuid},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        try:
            self.expect("ready")
        except BaseException:
            self.close()
            raise

    def start(self, seconds: float, period_s: float = 0) -> None:
        print(seconds, period_s, file=self.process.stdin, flush=True)

    def wait(self) -> None:
        self.expect("done")

    def close(self) -> None:
        self.process.kill()
        self.process.communicate()

    def expect(self, word: str) -> None:
        if not any(line.strip() == word for line in self.process.stdout or []):
            raise OSError("torch could not load the card; give --python a torch with CUDA")
