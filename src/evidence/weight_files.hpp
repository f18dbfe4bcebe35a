// What a model's own files say of it.
#pragma once

#include <optional>

#include "core/json.hpp"
#include "evidence/models.hpp"
#include "io/files.hpp"

namespace ecocompute {

/// Of a folder's config.json, the part that gives the language model's shape.
Json language_config(const fs::path& folder);

/// In billions, over a folder's safetensors. Nothing if there are none, if a part is missing, or if
/// they are packed into integers and so cannot be counted.
std::optional<double> count_safetensors(const fs::path& folder);

/// Without a key. Nothing if it is no whole GGUF file.
std::optional<ModelFacts> facts_from_gguf(const fs::path& file);

}  // namespace ecocompute
