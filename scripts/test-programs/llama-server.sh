#!/usr/bin/env bash
source "$(dirname "$0")/../common.sh"
"$scripts/conda-environment.sh" llama-cpu
echo "$env/llama-cpu/bin"
