// What a model's own files say of it.
#pragma once

#include <optional>
#include <string>

#include "catalog/model.hpp"

namespace ecocompute {

/// From a folder's config.json and safetensors, from a GGUF file's tensors, or else from the name
/// alone. `params_b` overrides the size. Throws unreadable_input for a folder that leaves the size
/// open because it has no config.json.
Model inspect_model(const std::string& name, std::optional<double> params_b = std::nullopt);

}  // namespace ecocompute
