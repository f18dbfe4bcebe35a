"""What a process costs: a whole command from start to end, or a running one from outside."""

import ctypes
import re
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from support.paths import BINARY

BASELINES = Path(__file__).resolve().parents[1] / "baselines"

# A child's peak memory starts at its parent's, so a bare interpreter does the starting.
STARTER = """
import os, sys, time
quiet = [(os.POSIX_SPAWN_OPEN, fd, os.devnull, os.O_WRONLY, 0) for fd in (1, 2)]
start = time.perf_counter()
pid = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet)
_, status, usage = os.wait4(pid, 0)
cpu = usage.ru_utime + usage.ru_stime
print(time.perf_counter() - start, cpu, usage.ru_maxrss, os.waitstatus_to_exitcode(status))
"""


@dataclass(order=True)
class Cost:
    seconds: float
    cpu_seconds: float
    megabytes: float


def output_of(command, env):
    done = subprocess.run(list(map(str, command)), env=env, capture_output=True, text=True)
    if done.returncode != 0:
        raise OSError(f"{command} exited with {done.returncode}\n{done.stderr}")
    return done.stdout


def cost_of(command, env, runs, expect=(0,), before=lambda: None):
    """That of the run with the median time."""
    costs = []
    for _ in range(runs):
        before()
        line = output_of([sys.executable, "-SE", "-c", STARTER, *command], env)
        seconds, cpu, kibibytes, code = map(float, line.split())
        if code not in expect:
            raise OSError(f"{command} exited with {code:.0f}")
        costs.append(Cost(seconds, cpu, kibibytes * 1024 / 1e6))
    return sorted(costs)[runs // 2]


def our_cost(program, *arguments, **options):
    return cost_of([BINARY, *arguments], program.env, **options)


def cpu_seconds(pid):
    """Of all its threads. /proc counts only whole ticks, too coarse for a sampler."""
    clock = ctypes.c_int()
    if ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock)) != 0:
        raise ProcessLookupError(f"process {pid} has ended")
    return time.clock_gettime(clock.value)


def megabytes(pid, kind="VmRSS"):
    """Resident memory, or its peak for VmHWM. None once the process has ended."""
    with suppress(OSError):
        if found := re.search(rf"{kind}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text()):
            return int(found[1]) * 1024 / 1e6
    return None


def count_entries(pid, folder):
    """Its descriptors for "fd", its threads for "task"."""
    return len(list(Path(f"/proc/{pid}/{folder}").iterdir()))


def each_process(file):
    """That file of every process that we may read."""
    for path in Path("/proc").glob(f"[0-9]*/{file}"):
        with suppress(OSError):
            yield path.read_bytes()


def count_children(pid):
    """Zombies too."""
    return sum(int(stat.rpartition(b")")[2].split()[1]) == pid for stat in each_process("stat"))


def count_started_by(program):
    """Its live descendants, however they were orphaned: they inherit its home."""
    mark = f"ECOCOMPUTE_HOME={program.home}".encode()
    return sum(mark in variables.split(b"\0") for variables in each_process("environ"))
