#!/usr/bin/env bash
# build.sh [TARGET...]: brings .env/ and build/ up to date. Says nothing if they are.
source "$(dirname "$0")/common.sh"

build=$root/build

# All that decides the set-up, and is quick to read. The CPU and the driver are in it because a
# cluster's machines share one home folder.
setup_inputs() {
  cat "$root"/environments/* "$scripts"/*.sh "$root/cmake/TuneLlamaCpp.cmake"
  cat "$env"/{build,converter,llama*}/.stamp
  cat /sys/module/nvidia/version
  type -P nvidia-smi
  cpu_features
  echo "${ECOCOMPUTE_LLAMA_CPP-} ${ECOCOMPUTE_CMAKE_OPTIONS-}"
} 2>/dev/null
setup_key() { (setup_inputs || true) | digest; }

set_up() {
  local llama_cpp options
  rm -f "$build/.stamp"
  "$scripts/build-environment.sh"
  # Packages keep their files' old dates, so ninja would not notice a changed library.
  cmp -s "$env/build/.stamp" "$build/.libraries" || rm -rf "$build"

  # Mostly a download, so it runs beside the compiler. If it fails, ecocompute installs the
  # converter's packages itself when it first needs them.
  if [[ ${ECOCOMPUTE_LLAMA_CPP-} != none ]]; then "$scripts/conda-environment.sh" converter & fi
  trap wait EXIT
  llama_cpp=$("$scripts/llama-cpp.sh")
  wait

  say "configuring with llama.cpp from ${llama_cpp:-nowhere}"
  read -ra options <<<"${ECOCOMPUTE_CMAKE_OPTIONS-}"
  logged configure configure "$root" "$build" -DCMAKE_PREFIX_PATH="$env/build" \
    -DECOCOMPUTE_LLAMA_CPP="${llama_cpp:-none}" -DECOCOMPUTE_LLAMA_SOURCE="$env/llama.cpp" \
    -DECOCOMPUTE_CONVERTER_PYTHON="$env/converter/bin/python" "${options[@]}" ||
    die "cannot configure the build"
  cp "$env/build/.stamp" "$build/.libraries"
  setup_key >"$build/.stamp"
}

lock build
is_current "$build/.stamp" "$(setup_key)" || set_up
compile ecocompute "$build" "$@" || die "the build failed"
