#!/usr/bin/env bash
# Makes .env/build: the libraries and build tools, and a compiler if the machine's will not do.
source "$(dirname "$0")/common.sh"

has_usable_compiler() {
  has "${CC:-cc}" && "${CXX:-c++}" -std=c++20 -fsyntax-only -x c++ - 2>/dev/null <<'CPP'
#include <version>
static_assert(_GLIBCXX_RELEASE >= 12);
CPP
}

compiler=()
has_usable_compiler || compiler=(gcc=14 gxx=14)
# Only nvml.h is taken from CUDA 13, but its package would refuse a machine with an older driver.
CONDA_OVERRIDE_CUDA=13.2 "$scripts/conda-environment.sh" build "${compiler[@]}"
