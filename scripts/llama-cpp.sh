#!/usr/bin/env bash
# Chooses and installs the llama.cpp that suits this machine, and prints its folder.
# ECOCOMPUTE_LLAMA_CPP overrides the choice: see docs/setup.md.
source "$(dirname "$0")/common.sh"

sysfs=${ECOCOMPUTE_SYSFS:-/sys}

# The lowest whole number that nvidia-smi gives for a field over all cards; nothing if it fails.
lowest() {
  { timeout 60 nvidia-smi --query-gpu="$1" --format=csv,noheader 2>/dev/null || true; } |
    sed -nE 's/^([0-9]+)\..*/\1/p' | sort --numeric-sort | sed -n 1p
}

# Without the driver's libcuda a CUDA build cannot start, and a container shows the host's kernel
# module without it. nvidia-smi looks for it too, and gives no CUDA version where there is none.
has_libcuda() {
  [[ $(LD_PRELOAD=libcuda.so.1 "$BASH" -c : 2>&1) != *libcuda.so.1* ]] && return
  [[ $(lowest driver_version) ]] &&
    [[ ! $(timeout 60 nvidia-smi 2>/dev/null) =~ CUDA[A-Z\ ]*Version:\ *(N/A|ERR) ]]
}

# The CUDA release whose pinned build suits the driver and the cards; nothing if there is none. The
# 12.9 build has no code for cards before Ampere, and leaves A100, H100 and B200 code for the driver
# to compile, which takes 575 or later. The older 12.6 build has finished code from Maxwell to Hopper.
suitable_cuda() {
  local driver capability
  driver=$(lowest driver_version)
  [[ $driver ]] || driver=$(cut -d . -f 1 "$sysfs/module/nvidia/version" 2>/dev/null) || return 0
  capability=$(lowest compute_cap)
  if ((driver < 525)); then
    say "NVIDIA driver $driver is too old for CUDA 12, so llama.cpp will use the CPU." \
      "Update it to 525 or later, or set ECOCOMPUTE_LLAMA_CPP to a build of your own."
  elif ! has_libcuda; then
    say "there is an NVIDIA driver but no libcuda.so.1, so llama.cpp will use the CPU. For a card," \
      "install the driver's CUDA library (in a container, add compute to" \
      "NVIDIA_DRIVER_CAPABILITIES), then delete build/."
  elif ((${capability:-8} >= 12 || (driver >= 575 && ${capability:-8} >= 8))); then
    echo 12.9
  else
    echo 12.6
  fi
}

mention_amd_cards() {
  local card name
  for card in "$sysfs"/class/drm/card*/device; do
    [[ -f $card/vendor && $(<"$card/vendor") == 0x1002 ]] || continue
    name=$(cat "$card/product_name" 2>/dev/null) || true
    say "this llama.cpp is for the CPU, and not the AMD card ${name:-at $card}, which measure will" \
      "reach through llama-server. To build for the card, set ECOCOMPUTE_LLAMA_CPP to vulkan, or" \
      "to the folder of a ROCm build of your own."
  done
}

use_installed() {
  # Only for the converter, which the packages lack; GGUF files can be measured without it.
  "$scripts/llama-source.sh" || say "going on without the converter for safetensors"
  echo "$env/$1"
}

use_conda() {
  "$scripts/conda-environment.sh" "$1"
  use_installed "$1"
}

use_native() {
  if "$scripts/llama-native.sh"; then
    echo "$env/llama.cpp"
  else
    say "falling back on conda-forge's llama.cpp, which is slow on a CPU and may rank formats wrongly." \
      "Delete build/ to try the native build again."
    use_conda llama-cpu
  fi
}

# The override lets it install where there is no driver, such as on a cluster's login node.
use_cuda() { CONDA_OVERRIDE_CUDA=$1 use_conda "llama-cuda$1"; }

# Nobody has tested a release newer than the pins, and llama.cpp's interface does change.
worker_builds_with() {
  local prefix=$env/$1 key
  [[ -f $prefix/.stamp ]] || return
  key=$(cat "$prefix/.stamp" "$root"/workers/llama_cpp/* 2>/dev/null | digest) || true
  is_current "$prefix/.tried" "$key" && return
  # If this fails the fault is not llama.cpp's, and configuring the real build will name it.
  configure "$root" "$prefix/trial" -DCMAKE_PREFIX_PATH="$env/build" -DECOCOMPUTE_TESTS=OFF \
    -DECOCOMPUTE_LLAMA_CPP="$prefix" &>/dev/null || return 0
  logged llama-trial compile "the worker" "$prefix/trial" llama-cpp-worker || return
  rm -rf "$prefix/trial"
  echo "$key" >"$prefix/.tried"
}

# use_newest_cuda RELEASE: conda-forge's newest build, else the pin of that CUDA release. Where the
# 12.9 pin does not suit, only builds from 11266 on are known to have code for every card again.
use_newest_cuda() {
  local least=7881
  [[ $1 == 12.9 ]] || least=11266
  if CONDA_OVERRIDE_CUDA=12.9 "$scripts/conda-environment.sh" llama-cuda "llama.cpp>=$least" &&
    worker_builds_with llama-cuda; then
    use_installed llama-cuda
    return
  fi
  say "conda-forge's newest CUDA build of llama.cpp is not available here, so using the pinned" \
    "one, which is too old for recent models such as Qwen3.5."
  if has nvcc; then
    say "nvcc is here: ECOCOMPUTE_LLAMA_CPP=cuda-source builds a current one from source."
  fi
  use_cuda "$1"
}

use_folder() {
  [[ -d $1 ]] ||
    die "ECOCOMPUTE_LLAMA_CPP is '$1', which is not a folder," \
      "nor native, cuda, cuda-source, cuda12.6, cuda12.9, vulkan, conda or none."
  [[ -f $1/convert_hf_to_gguf.py ]] || "$scripts/llama-source.sh" ||
    say "going on without the converter for safetensors"
  readlink -f "$1"
}

case ${ECOCOMPUTE_LLAMA_CPP:-auto} in
  auto)
    cuda=$(suitable_cuda)
    if [[ $cuda ]]; then
      use_newest_cuda "$cuda"
    else
      mention_amd_cards
      use_native
    fi
    ;;
  native | cuda-source) "$scripts/llama-native.sh" && echo "$env/llama.cpp" ;;
  cuda)
    cuda=$(suitable_cuda 2>/dev/null)
    use_newest_cuda "${cuda:-12.6}"
    ;;
  cuda12.6 | cuda12.9) use_cuda "${ECOCOMPUTE_LLAMA_CPP#cuda}" ;;
  # conda-forge's build for the CPU has the Vulkan backend too.
  conda | vulkan) use_conda llama-cpu ;;
  none) ;;
  *) use_folder "$ECOCOMPUTE_LLAMA_CPP" ;;
esac
