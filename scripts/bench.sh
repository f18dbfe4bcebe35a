#!/usr/bin/env bash
# bench.sh [NAME...] [--json]: prepares what those benchmarks need, by default all, and runs them.
source "$(dirname "$0")/common.sh"

names=()
for argument in "$@"; do [[ $argument == -* ]] || names+=("$argument"); done
wanted() { [[ ${#names[@]} == 0 || " ${names[*]} " == *" $1 "* ]]; }

prepare() {
  "$scripts/build.sh" all nvml_stand_in_current
  "$scripts/python-environment.sh" bench "$root/bench/requirements.txt"
  if wanted llama && [[ -z ${LLAMA_BENCH-} ]]; then "$scripts/llama-native.sh" llama-bench; fi
  if wanted transformers && [[ -z ${TRANSFORMERS_PYTHON-} ]]; then
    bash "$scripts/test-programs/transformers.sh"
  fi
}

[[ " $* " == *" --help "* ]] && names=(none)
prepare </dev/null >&2
ECOCOMPUTE_BUILD=$root/build exec "$env/bench/bin/python" "$root/bench/main.py" "$@"
