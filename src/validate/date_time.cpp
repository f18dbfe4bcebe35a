#include "validate/date_time.hpp"

#include <algorithm>
#include <chrono>

#include "core/text.hpp"

namespace ecocompute {
namespace {

/// In `shape`, 0 stands for any digit.
bool has_shape(std::string_view text, std::string_view shape) {
  return std::ranges::equal(text, shape, [](char c, char wanted) {
    return wanted == '0' ? c >= '0' && c <= '9' : c == wanted;
  });
}

int two_digits(std::string_view text, std::size_t at) {
  return ((text[at] - '0') * 10) + (text[at + 1] - '0');
}

/// Minutes east of UTC.
std::optional<int> zone_offset(std::string_view zone) {
  if (zone == "Z") return 0;
  if (!has_shape(zone, "+00:00") && !has_shape(zone, "-00:00")) return std::nullopt;
  if (two_digits(zone, 1) > 23 || two_digits(zone, 4) > 59) return std::nullopt;
  return (zone[0] == '-' ? -1 : 1) * ((two_digits(zone, 1) * 60) + two_digits(zone, 4));
}

}  // namespace

bool is_date_time(std::string_view text) {
  constexpr std::string_view shape = "0000-00-00T00:00:00";
  constexpr int minutes_a_day = 24 * 60;
  const std::string capitals = upper(text);
  std::string_view rest = capitals;
  if (!has_shape(rest.substr(0, shape.size()), shape)) return false;
  rest.remove_prefix(shape.size());
  if (has_shape(rest.substr(0, 2), ".0")) {
    rest.remove_prefix(std::min(rest.find_first_not_of("0123456789", 1), rest.size()));
  }
  const auto offset = zone_offset(rest);
  const auto day = std::chrono::year((two_digits(text, 0) * 100) + two_digits(text, 2)) /
                   two_digits(text, 5) / two_digits(text, 8);
  const int hour = two_digits(text, 11);
  const int minute = two_digits(text, 14);
  const int second = two_digits(text, 17);
  if (!offset || !day.ok() || hour > 23 || minute > 59) return false;
  const int utc_minute = ((hour * 60) + minute - *offset + minutes_a_day) % minutes_a_day;
  return second < 60 || (second == 60 && utc_minute == minutes_a_day - 1);
}

}  // namespace ecocompute
