# llama.cpp for Ampere and later cards. scripts/llama-cpp.sh chooses between the CUDA builds.
channels: [conda-forge, nodefaults]
dependencies:
  - llama.cpp=7880=cuda129*
