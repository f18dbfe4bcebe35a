# conda-forge's newest llama.cpp for CUDA 12, which runs on every driver from 525 on.
# scripts/llama-cpp.sh adds the least version, and falls back on the pinned builds.
channels: [conda-forge, nodefaults]
dependencies:
  - llama.cpp=*=cuda12*
