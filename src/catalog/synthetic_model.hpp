// The models that `synthetic:SHAPE` can name. The workers make their random weights from a whole
// configuration, which data/shapes.json holds for these few.
#pragma once

#include <string_view>

#include "base/json.hpp"
#include "catalog/model.hpp"

namespace ecocompute {

/// For "synthetic:SHAPE", in any letter case. The result's `key` is the shape's name, and its
/// `total_b` is exact. Throws a usage error that lists the shapes.
Model synthetic_model(std::string_view name);

/// The fields of a transformers config.json that decide the shape of such a model.
const Json& synthetic_config(const Model& model);

}  // namespace ecocompute
