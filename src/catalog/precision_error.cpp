// The message for a misspelt precision. It is apart from precision.cpp, which must do without fmt.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "catalog/format_words.hpp"
#include "catalog/precision.hpp"

namespace ecocompute {

void require_measurable(std::string_view typed) {
  if (Precision(typed).measurable) return;
  std::vector<std::string> names;
  for (const Precision& precision : measurable_precisions()) names.push_back(precision.name);
  const std::string can_make = fmt::format("`measure` can make {}.", fmt::join(names, ", "));
  if (!format_meanings(typed).empty() || is_uncovered_format(typed)) {
    throw setting_error(
        {"`measure` cannot make the format '{}' itself", typed},
        {"Run it in a server, and give the address with --arm FORMAT=http://127.0.0.1:8000. {}",
         can_make});
  }
  const auto likely = closest_match(typed, names);
  throw usage_error(fmt::format("unknown format '{}'", typed),
                    (likely ? "Did you mean " + *likely + "? " : "") + can_make);
}

}  // namespace ecocompute
