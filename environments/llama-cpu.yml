# For Vulkan cards, and where llama.cpp cannot be built. On a CPU it uses nothing beyond SSE.
channels: [conda-forge, nodefaults]
dependencies:
  - llama.cpp=9222=cpu*
