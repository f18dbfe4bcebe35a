// A model's size, counted from the tensors in its files.
#pragma once

#include <optional>

#include "evidence/models.hpp"

namespace ecocompute {

/// In billions, over a folder's safetensors. Nothing if there are none, if a part is missing, or if
/// they are packed into integers and so cannot be counted.
std::optional<double> count_safetensors(const fs::path& folder);

/// Without a key. Nothing if it is no whole GGUF file.
std::optional<ModelFacts> facts_from_gguf(const fs::path& file);

}  // namespace ecocompute
