#include "engine/shapes.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/error.hpp"
#include "core/plan.hpp"
#include "core/text.hpp"
#include "embedded/model_shapes.hpp"

namespace ecocompute {
namespace {

const Json& all_shapes() {
  static const Json document = Json::parse(embedded::model_shapes());
  return document.at("shapes");
}

}  // namespace

std::vector<std::string> shape_names() {
  std::vector<std::string> names;
  for (const auto& [name, shape] : all_shapes().items()) names.push_back(name);
  return names;
}

SyntheticShape require_shape(std::string_view model) {
  const std::string name = lower(model.substr(kSyntheticPrefix.size()));
  if (const auto shape = all_shapes().find(name); shape != all_shapes().end()) {
    return {.name = name,
            .hub_id = find_string(*shape, "hub_id"),
            .parameters = shape->at("parameters"),
            .config = shape->at("config")};
  }
  const auto likely = closest_match(name, shape_names());
  throw usage_error(fmt::format("unknown synthetic shape '{}'", printable(name)),
                    fmt::format("{}Shapes: {}.", likely ? "Did you mean " + *likely + "? " : "",
                                fmt::join(shape_names(), ", ")));
}

}  // namespace ecocompute
