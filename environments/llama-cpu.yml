# The fallback where llama.cpp cannot be built. It uses no vector instructions beyond SSE.
channels: [conda-forge, nodefaults]
dependencies:
  - llama.cpp=9222=cpu*
