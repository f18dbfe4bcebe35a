#!/usr/bin/env bash
# The MLCube runner, which reads mlcube.yaml.
source "$(dirname "$0")/../common.sh"

"$scripts/python-environment.sh" mlcube "$root/environments/mlcube-test.txt"
echo "$env/mlcube/bin"
