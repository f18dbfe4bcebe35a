# What packaging/build-conda.sh builds the package with.
channels: [conda-forge, nodefaults]
dependencies:
  - rattler-build=0.63
