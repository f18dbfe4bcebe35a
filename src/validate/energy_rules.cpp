#include "validate/energy_rules.hpp"

#include "catalog/engine.hpp"
#include "core/text.hpp"
#include "report/excerpt.hpp"

namespace ecocompute {

std::vector<std::string> trace_names(const Json& report) {
  std::vector<std::string> names;
  for (const char* list : {"power_trace/files", "power_trace/device_files"}) {
    if (!find(report, list).is_array()) continue;
    for (const Json& item : find(report, list)) {
      if (const auto name = find_string(item, "file")) names.push_back(*name);
    }
  }
  return names;
}

bool is_measured(const Json& report) { return find_string(report, "results/basis") == "measured"; }

bool is_blank(const Json& value) {
  return !value.is_string() || trim(value.get_ref<const std::string&>()).empty();
}

std::string engine_of(const Json& report) {
  const Json& name = find(report, "engine/name");
  return is_blank(name) ? kTransformers.name : lower(trim(name.get_ref<const std::string&>()));
}

std::string shown(const Json& value) { return value.is_null() ? "missing" : excerpt_of(value); }

std::optional<double> tokens_of(const Json& report) {
  const double tokens =
      find_number(report, "results/tokens_generated")
          .value_or(find_number(report, "measurement/tokens_per_run").value_or(0) *
                    find_number(report, "measurement/iterations").value_or(0) *
                    find_number(report, "workload/batch_size").value_or(0));
  return tokens > 0 ? std::optional(tokens) : std::nullopt;
}

}  // namespace ecocompute
