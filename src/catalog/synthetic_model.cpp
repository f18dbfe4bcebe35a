#include "catalog/synthetic_model.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <vector>

#include "base/error.hpp"
#include "base/text.hpp"
#include "embedded/model_shapes.hpp"

namespace ecocompute {
namespace {

const Json& synthetic_shapes() {
  static const Json document = Json::parse(embedded::model_shapes());
  return document.at("shapes");
}

}  // namespace

Model synthetic_model(std::string_view name) {
  const std::string key = lower(name.substr(kSyntheticPrefix.size()));
  if (const auto shape = synthetic_shapes().find(key); shape != synthetic_shapes().end()) {
    const double total_b = shape->at("parameters").get<double>() / 1e9;
    Model model = model_named(std::string(kSyntheticPrefix) + key);
    model = model.at_size(model.params_b.value_or(total_b));
    model.total_b = model.active_b = total_b;
    return model;
  }
  std::vector<std::string> keys;
  for (const auto& [known, shape] : synthetic_shapes().items()) keys.push_back(known);
  const auto likely = closest_match(key, keys);
  throw usage_error(fmt::format("unknown synthetic shape '{}'", printable(key)),
                    fmt::format("{}Shapes: {}.", likely ? "Did you mean " + *likely + "? " : "",
                                fmt::join(keys, ", ")));
}

const Json& synthetic_config(const Model& model) {
  return synthetic_shapes().at(model.key).at("config");
}

}  // namespace ecocompute
