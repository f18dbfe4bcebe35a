// The model that a local engine measures when the user names none.
#pragma once

#include <string>

#include "io/env.hpp"

namespace ecocompute {

/// The hub model that has this shape (data/models.csv). If neither the hub nor its cache can
/// supply it, warns and gives the synthetic one.
std::string default_model_of(const std::string& shape, const Env& env);

}  // namespace ecocompute
