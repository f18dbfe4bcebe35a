// Reads a model's size and shape from its own files.
#pragma once

#include <optional>
#include <string>

#include "catalog/model.hpp"

namespace ecocompute {

/// Describes a model from a folder's config.json and safetensors, from a GGUF file's tensors, or
/// else from the name alone. `params_b` overrides the size. Throws unreadable_input for a folder
/// whose size is unknown because it has no config.json.
Model inspect_model(const std::string& name, std::optional<double> params_b = std::nullopt);

}  // namespace ecocompute
