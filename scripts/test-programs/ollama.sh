#!/usr/bin/env bash
source "$(dirname "$0")/../common.sh"
"$scripts/conda-environment.sh" ollama
echo "$env/ollama/bin"
