# What llama.cpp's converter imports. This torch is 90 MB; PyPI's brings gigabytes of CUDA.
channels: [conda-forge, nodefaults]
dependencies:
  - protobuf
  - python=3.12
  - pytorch=2.13=cpu_generic*
  - sentencepiece
  - transformers=4.57.6
