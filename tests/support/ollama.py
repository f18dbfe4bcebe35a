"""The real Ollama on loopback, with a home and models of its own. It never calls home."""

import json
import os
import shutil
import signal
import subprocess
from http.client import HTTPConnection
from pathlib import Path

import pytest

from support.fake_server import free_port
from support.gguf import talker, write_gguf
from support.program import PATIENCE_S
from support.waiting import wait_until


class Ollama:
    """Keywords are variables for the server, such as OLLAMA_NUM_PARALLEL="4"."""

    def __init__(self, folder, **variables):
        if not shutil.which("ollama"):
            pytest.skip("ollama is not on PATH")
        self.folder = Path(folder) / "ollama"
        self.folder.mkdir(exist_ok=True)
        self.host = f"127.0.0.1:{free_port()}"
        self.url = f"http://{self.host}"
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.folder),
            "OLLAMA_HOST": self.host,
            "OLLAMA_MODELS": str(self.folder / "models"),
            "OLLAMA_NO_CLOUD": "1",
        } | variables
        self.log = self.folder / "log"
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                ["ollama", "serve"], env=self.env, stdout=log, stderr=log, start_new_session=True
            )
        wait_until(self._answers, "Ollama answers")

    def _answers(self):
        assert self.process.poll() is None, self.log.read_text()
        try:
            return self.ask("/api/version")
        except ConnectionError:
            return False

    def ask(self, path, body=None):
        connection = HTTPConnection(self.host, timeout=PATIENCE_S)
        try:
            connection.request("POST" if body else "GET", path, body and json.dumps(body))
            return json.load(connection.getresponse())
        finally:
            connection.close()

    def create(self, tag, quantize=None, file=None, **parameters):
        """Installs a GGUF file, by default the FP16 `talker`, quantized to q8_0 or q4_K_M if asked.

        Keywords are the model's parameters, such as num_ctx=256.
        """
        file = file or write_gguf(self.folder / "talker.gguf", *talker())
        # One thread, because several wait on each other for ages on a busy machine.
        lines = [
            f"PARAMETER {key} {value}" for key, value in ({"num_thread": 1} | parameters).items()
        ]
        (self.folder / "Modelfile").write_text("\n".join([f"FROM {file}", *lines, ""]))
        command = ["ollama", "create", tag, *(["--quantize", quantize] if quantize else [])]
        done = subprocess.run(
            command, env=self.env, cwd=self.folder, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return tag

    def loaded(self):
        return [model["name"] for model in self.ask("/api/ps")["models"]]

    def close(self):
        self.process.send_signal(signal.SIGINT)  # it stops its runners first
        self.process.wait(PATIENCE_S)
