# llama.cpp for older cards and drivers. scripts/llama-cpp.sh chooses between the CUDA builds.
channels: [conda-forge, nodefaults]
dependencies:
  - llama.cpp=6800=cuda126*
