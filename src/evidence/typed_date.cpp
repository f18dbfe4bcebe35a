#include "evidence/typed_date.hpp"

#include <fmt/chrono.h>

#include <algorithm>
#include <ctime>

#include "core/text.hpp"
#include "record/names.hpp"

namespace ecocompute {
namespace {

/// A time of day may follow the date.
std::string read_as(const std::string& text, std::initializer_list<const char*> formats) {
  for (const char* format : formats) {
    std::tm date{};
    const char* rest = ::strptime(text.c_str(), format, &date);
    const int year = date.tm_year + 1900;
    if (rest == nullptr || (*rest != 0 && *rest != ' ') || year < 2000 || year > 2200) continue;
    for (const char* clock : {" %I:%M:%S %p", " %I:%M %p", " %H:%M:%S", " %H:%M"}) {
      if (std::tm time = date; ::strptime(rest, clock, &time) != nullptr)
        return fmt::format("{:%FT%T}", time);
    }
    return fmt::format("{:%F}", date);
  }
  return {};
}

}  // namespace

DateReadings read_typed_date(std::string_view text) {
  std::string sure = canonical_timestamp(text);
  if (!sure.empty() || text.empty()) return {sure, sure};
  // A space in strptime's format also matches nothing, so the parts get a mark between them.
  std::string marked(text.substr(0, 64));
  std::ranges::replace_if(marked, [](char c) { return contains("/.-,", {&c, 1}); }, ' ');
  const std::vector<std::string> parts = split(marked, ' ');
  marked.clear();
  for (std::size_t i = 0; i < parts.size(); ++i) marked += parts[i] + (i < 2 ? '/' : ' ');
  sure = read_as(marked, {"%Y/%m/%d", "%d/%b/%Y", "%d/%b/%y", "%b/%d/%Y"});
  if (!sure.empty()) return {sure, sure};
  const std::string day_first = read_as(marked, {"%d/%m/%Y", "%d/%m/%y"});
  // Nobody who writes points puts the month first.
  if (contains(text.substr(0, 3), ".")) return {day_first, day_first};
  return {day_first, read_as(marked, {"%m/%d/%Y", "%m/%d/%y"})};
}

}  // namespace ecocompute
