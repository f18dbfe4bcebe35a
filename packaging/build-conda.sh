#!/usr/bin/env bash
# build-conda.sh OUTPUT [cpu|cuda12.9|cuda12.6] [OPTION...]: builds the conda package into the
# channel folder OUTPUT. Options go to rattler-build.
source "$(dirname "$0")/../scripts/common.sh"

backend=${2-cpu}
[[ $# -ge 1 && $backend =~ ^(cpu|cuda12\.[69])$ ]] ||
  die "usage: packaging/build-conda.sh OUTPUT [cpu|cuda12.9|cuda12.6] [OPTION...]"
# Building needs no driver, but the packages of nvml.h and of CUDA would refuse an old or absent one.
export CONDA_OVERRIDE_CUDA=13.2

"$scripts/conda-environment.sh" packaging
# The build needs the caller's settings for proxies, pip's index and a compiler cache.
CPU_COUNT=$(job_count) exec "$env/packaging/bin/rattler-build" build \
  --recipe "$root/packaging/conda" --variant backend="$backend" --channel conda-forge \
  --env-isolation none --no-build-id --no-include-recipe --output-dir "$1" "${@:3}"
