# For the tests of the GitHub Action.
channels: [conda-forge, nodefaults]
dependencies:
  - actionlint=1.7
