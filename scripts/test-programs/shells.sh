#!/usr/bin/env bash
source "$(dirname "$0")/../common.sh"
"$scripts/conda-environment.sh" shells
# Only the shells: the environment's other programs would hide the machine's own.
mkdir -p "$env/shells/only"
ln -sf ../bin/fish ../bin/zsh "$env/shells/only"
echo "$env/shells/only"
