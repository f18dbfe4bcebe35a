#!/usr/bin/env bash
# install.sh [PREFIX]: builds, and installs a copy that needs nothing from this checkout.
source "$(dirname "$0")/common.sh"

[[ $# -le 1 && ${1-} != -* ]] || die "usage: ./run install [PREFIX]; the default is ~/.local"
prefix=$(realpath --canonicalize-missing --no-symlinks "${1:-$HOME/.local}")
mkdir -p "$prefix" && [[ -w $prefix ]] || die "cannot write to $prefix. Name another folder."

"$scripts/build.sh"
say "installing into $prefix"
logged install "$tools/cmake" --install "$root/build" --prefix "$prefix" ||
  die "cannot install into $prefix"
say "installed $prefix/bin/ecocompute"
[[ :$PATH: == *:"$prefix/bin":* ]] || say "add $prefix/bin to PATH to run it by name"
