"""Runs the real binary as a user would, apart from the user's own files and cards."""

import json
import os
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from stand_in.gpu import Gpu
from support.paths import BINARY, nvml_folder

# Only ends a test that would otherwise never end.
PATIENCE_S = 120


def strict_json(text):
    def refuse(constant):
        raise ValueError(f"{constant} is not JSON")

    return json.loads(text, parse_constant=refuse)


def read_json(path):
    return strict_json(Path(path).read_text(encoding="utf-8"))


@dataclass
class Outcome:
    code: int
    stdout: str
    stderr: str

    @property
    def json(self):
        return strict_json(self.stdout)

    def expect(self, code):
        assert self.code == code, f"exit {self.code}, not {code}\n{self.stderr}\n{self.stdout}"
        return self


class Running:
    """A started command. Its output goes to files, so that a stray child cannot block a read."""

    def __init__(self, command, input_text, **options):
        self._files = [tempfile.TemporaryFile() for _ in range(3)]  # noqa: SIM115
        stdin, stdout, stderr = self._files
        stdin.write(input_text.encode())
        stdin.seek(0)
        self.process = subprocess.Popen(
            command, stdin=stdin, stdout=stdout, stderr=stderr, start_new_session=True, **options
        )

    def _text(self, stream):
        descriptor = self._files[stream].fileno()
        return os.pread(descriptor, os.fstat(descriptor).st_size, 0).decode(errors="replace")

    @property
    def stdout(self):
        return self._text(1)

    @property
    def stderr(self):
        return self._text(2)

    def signal(self, number):
        """Signals the process group, as a terminal does."""
        os.killpg(self.process.pid, number)

    def wait(self, timeout=PATIENCE_S):
        return Outcome(self.process.wait(timeout), self.stdout, self.stderr)

    def close(self):
        self.process.kill()
        self.process.wait()
        for file in self._files:
            file.close()


class Program:
    """The binary, with its working folder, store, locks and an empty /sys under `folder`."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self.home = self.folder / "ecocompute-home"
        self.locks = self.folder / "locks"
        self.sysfs = self.folder / "sys"
        self.locks.mkdir(parents=True, exist_ok=True)
        self.sysfs.mkdir(exist_ok=True)
        self._started = []
        self.env = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("ECOCOMPUTE_", "CUDA_", "NVML_", "SLURM_", "SBATCH_"))
        } | {
            "ECOCOMPUTE_HOME": str(self.home),
            "ECOCOMPUTE_LOCKS": str(self.locks),
            "ECOCOMPUTE_SYSFS": str(self.sysfs),
            # So that a test can look for a whole sentence. A test of layout removes this.
            "COLUMNS": "10000",
        }
        if Path("/dev/nvidiactl").exists():
            self.env["CUDA_VISIBLE_DEVICES"] = ""

    def install_gpu(self):
        """Gives this machine a stand-in card, and returns the handle that scripts it."""
        gpu = Gpu.create(self.folder / "nvml-script")
        self.env["NVML_STAND_IN"] = gpu.script
        self.env.pop("CUDA_VISIBLE_DEVICES", None)
        self.use_driver("current")
        return gpu

    def use_driver(self, variant):
        folders = [str(nvml_folder(variant)), os.environ.get("LD_LIBRARY_PATH")]
        self.env["LD_LIBRARY_PATH"] = os.pathsep.join(filter(None, folders))

    def start(self, *arguments, env=None, cwd=None, input=""):
        assert BINARY.exists(), f"{BINARY} is not built; ECOCOMPUTE_BUILD names another build"
        command = [BINARY, *map(str, arguments)]
        env = self.env | (env or {})
        # `advise` would ask the real hub about a model that is not in the table.
        if arguments[:1] == ("advise",) and env.get("HF_ENDPOINT") == os.environ.get("HF_ENDPOINT"):
            env.setdefault("HF_HUB_OFFLINE", "1")
        running = Running(command, input, env=env, cwd=cwd or self.folder)
        self._started.append(running)
        return running

    def __call__(self, *arguments, timeout=PATIENCE_S, **options):
        return self.start(*arguments, **options).wait(timeout)

    def close(self):
        for running in self._started:
            running.close()
