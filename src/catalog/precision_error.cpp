// The message for a misspelt precision. It is apart from precision.cpp, which must do without fmt.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "catalog/precision.hpp"

namespace ecocompute {

void require_measurable(std::string_view typed) {
  if (Precision(typed).measurable) return;
  std::vector<std::string> names;
  for (const Precision& precision : measurable_precisions()) names.push_back(precision.name);
  const std::string plain = replace_all(upper(trim(typed)), "-", "");
  auto likely = closest_match(typed, names);
  for (const std::string& known : names) {
    if (replace_all(known, "_", "") == plain) likely = known;
  }
  // A width is no format, and the nearest spelling may have another width.
  if (plain == "INT4" || plain == "4BIT" || plain == "Q4") likely = "NF4 or Q4_0";
  if (plain == "8BIT" || plain == "Q8") likely = "INT8 or Q8_0";
  throw usage_error(fmt::format("unknown precision '{}'", typed),
                    fmt::format("{}Known: {}.", likely ? "Did you mean " + *likely + "? " : "",
                                fmt::join(names, ", ")));
}

}  // namespace ecocompute
