// The model that a local engine measures when the user names none.
#pragma once

#include <string>

#include "io/env.hpp"

namespace ecocompute {

/// Returns the hub id of the model that has this shape in data/models.csv. If neither the hub nor
/// its cache can supply it, warns and returns the name of a model with random weights.
std::string default_model_of(const std::string& shape, const Env& env);

}  // namespace ecocompute
