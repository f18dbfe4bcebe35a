#!/usr/bin/env bash
# Chooses and installs the llama.cpp that suits this machine, and prints its folder.
# ECOCOMPUTE_LLAMA_CPP overrides the choice: native, cuda12.6, cuda12.9, conda, none or a folder.
source "$(dirname "$0")/common.sh"

# The lowest whole number that nvidia-smi gives for a field over all cards; nothing if it fails.
lowest() {
  { timeout 60 nvidia-smi --query-gpu="$1" --format=csv,noheader 2>/dev/null || true; } |
    sed -nE 's/^([0-9]+)\..*/\1/p' | sort --numeric-sort | sed -n 1p
}

# The CUDA release whose build suits the driver and the cards; nothing if there is none. The 12.9
# build has no code for cards before Ampere, and leaves A100, H100 and B200 code for the driver to
# compile, which takes 575 or later. The older 12.6 build has finished code from Maxwell to Hopper.
suitable_cuda() {
  local driver capability
  driver=$(lowest driver_version)
  [[ $driver ]] || driver=$(cut -d . -f 1 /sys/module/nvidia/version 2>/dev/null) || return 0
  capability=$(lowest compute_cap)
  if ((driver < 525)); then
    say "NVIDIA driver $driver is too old for CUDA 12, so llama.cpp will use the CPU." \
      "Update it to 525 or later, or set ECOCOMPUTE_LLAMA_CPP to a build of your own."
  elif ((${capability:-8} >= 12 || (driver >= 575 && ${capability:-8} >= 8))); then
    echo 12.9
  else
    echo 12.6
  fi
}

use_conda() {
  "$scripts/conda-environment.sh" "$1"
  # Only for the converter, which the packages lack; GGUF files can be measured without it.
  "$scripts/llama-source.sh" || say "going on without the converter for safetensors"
  echo "$env/$1"
}

use_native() {
  if "$scripts/llama-native.sh"; then
    echo "$env/llama.cpp"
  else
    say "falling back on conda-forge's llama.cpp, which ranks formats wrongly on a CPU." \
      "Delete build/ to try the native build again."
    use_conda llama-cpu
  fi
}

# The override lets it install where there is no driver, such as on a cluster's login node.
use_cuda() { CONDA_OVERRIDE_CUDA=$1 use_conda "llama-cuda$1"; }

use_folder() {
  [[ -d $1 ]] ||
    die "ECOCOMPUTE_LLAMA_CPP is '$1', which is not a folder," \
      "nor native, cuda12.6, cuda12.9, conda or none."
  [[ -f $1/convert_hf_to_gguf.py ]] || "$scripts/llama-source.sh" ||
    say "going on without the converter for safetensors"
  readlink -f "$1"
}

case ${ECOCOMPUTE_LLAMA_CPP:-auto} in
  auto)
    cuda=$(suitable_cuda)
    if [[ $cuda ]]; then use_cuda "$cuda"; else use_native; fi
    ;;
  native) "$scripts/llama-native.sh" && echo "$env/llama.cpp" ;;
  cuda12.6 | cuda12.9) use_cuda "${ECOCOMPUTE_LLAMA_CPP#cuda}" ;;
  conda) use_conda llama-cpu ;;
  none) ;;
  *) use_folder "$ECOCOMPUTE_LLAMA_CPP" ;;
esac
