"""Stands in for `docker` under the MLCube runner: logs each call, builds nothing, and runs the
entry point on this machine with the volumes' paths put back."""

import json
import os
import subprocess
import sys


def run(arguments):
    entrypoint, volumes = None, {}
    while arguments[0].startswith("--"):
        name, _, value = arguments.pop(0).partition("=")
        if name == "--entrypoint":
            entrypoint = value
        elif name == "--volume":
            host, container = (value or arguments.pop(0)).split(":")[:2]
            volumes[container] = host
    command = [entrypoint, *arguments[1:]]
    for container, host in volumes.items():
        command = [word.replace(container, host) for word in command]
    return subprocess.call(command)


def main(arguments):
    with open(os.environ["DOCKER_STAND_IN_LOG"], "a") as log:
        print(json.dumps(arguments), file=log)
    if arguments[0] == "run":
        return run(arguments[1:])
    return 1 if arguments[0] == "inspect" else 0  # there is no image yet


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
