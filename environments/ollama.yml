# For the tests of the Ollama engine.
channels: [conda-forge, nodefaults]
dependencies:
  - ollama=0.24.0=cpu*
