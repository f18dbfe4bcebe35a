"""The four ways to call ecocompute. Each times one call, and has an idle call as its baseline."""

import importlib
import json
import shutil
import subprocess
import sys
import time
from contextlib import chdir, closing, contextmanager, redirect_stderr
from io import StringIO
from statistics import median
from unittest import mock
from urllib.parse import urlencode

from harness.process import our_cost
from support.measuring import as_flags
from support.paths import BINARY, ROOT
from support.serving import Reply, Server


def median_seconds(call, runs, before=lambda: None):
    times = []
    for _ in range(runs):
        before()
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return median(times)


def command_line_seconds(program, command, operands, flags, runs, before=lambda: None):
    # energy_estimate keeps the MLCube's spelling of flags.
    words = [f"--{name}" for name in flags] if command == "energy_estimate" else as_flags(flags)
    with chdir(program.folder):
        # Exit 1 is an answer, such as a locked gate.
        arguments = [command, *operands, *words]
        return our_cost(program, *arguments, runs=runs, expect=(0, 1), before=before).seconds


@contextmanager
def python_package(program):
    """The wheel's package around this build, without the minutes that building a wheel takes."""
    sources, package = ROOT / "packaging/wheel", program.folder / "python/ecocompute"
    shutil.copytree(sources / "ecocompute", package)
    (package / "native/bin").mkdir(parents=True)
    (package / "native/bin/ecocompute").symlink_to(BINARY)
    with (
        mock.patch("sys.path", [str(package.parent), str(sources), *sys.path]),
        mock.patch.dict("sys.modules"),
        mock.patch.dict("os.environ", program.env),
        chdir(program.folder),
        redirect_stderr(StringIO()),
    ):
        commands = program("commands", "--json").expect(0).json
        with (package / "__init__.py").open("a") as file:
            file.write(importlib.import_module("describe_commands").functions_for(commands))
        yield importlib.import_module("ecocompute")


@contextmanager
def rest_client(program):
    """Gives `ask(path, query, body)`, on one connection that is kept alive."""
    server = Server(program)
    with closing(server.running), closing(server.client()) as client:

        def ask(path, query=None, body=None, headers=None):
            target = f"{path}?{urlencode(query or {})}"
            client.request("POST" if body else "GET", target, body, headers or {})
            reply = Reply.of(client.getresponse())
            if reply.status != 200:
                raise OSError(f"{target} answered {reply.status}: {reply.text}")

        yield ask


@contextmanager
def mcp_client(program):
    """Gives `ask(method, parameters)`."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([BINARY, "mcp"], env=program.env, text=True, **pipes) as server:

        def ask(method, parameters=None):
            request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": parameters or {}}
            print(json.dumps(request), file=server.stdin, flush=True)
            reply = json.loads(server.stdout.readline())
            if "error" in reply or reply["result"].get("isError"):
                raise OSError(f"{method} answered {reply}")

        client = {"name": "benchmark", "version": "1"}
        ask(
            "initialize",
            {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client},
        )
        yield ask
