#!/usr/bin/env bash
source "$(dirname "$0")/../common.sh"
"$scripts/conda-environment.sh" actionlint
echo "$env/actionlint/bin"
