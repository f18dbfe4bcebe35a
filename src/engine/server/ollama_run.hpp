// The start of a run on Ollama. It checks that the right model is loaded, that no other is in
// memory, and that it is on the metered card.
#pragma once

#include "engine/server/ollama.hpp"
#include "engine/server/server_runner.hpp"

namespace ecocompute {

/// Loads the model that `request` names, with its options, and adds to `loaded` what Ollama shows
/// of it. Returns the context's length, if that is shown. Throws measurement_failed.
std::optional<int> load_into_ollama(OllamaApi& ollama, const ServerRun& run, const Json& request,
                                    LoadedModel& loaded);

}  // namespace ecocompute
