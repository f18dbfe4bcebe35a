# For the tests of shell completion.
channels: [conda-forge, nodefaults]
dependencies:
  - fish=4
  - zsh=5.9
