// The shapes that `synthetic:SHAPE` can name, from data/shapes.json.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/json.hpp"

namespace ecocompute {

struct SyntheticShape {
  std::string name;
  /// The real model that has this shape, if there is one.
  std::optional<std::string> hub_id;
  std::int64_t parameters = 0;
  /// The fields of a transformers config.json that decide the shape.
  Json config;
};

std::vector<std::string> shape_names();

/// For "synthetic:NAME", in any letter case. Throws a usage error that lists the shapes.
SyntheticShape require_shape(std::string_view model);

}  // namespace ecocompute
