#include "base/date_time.hpp"

#include <fmt/chrono.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <ctime>

#include "base/text.hpp"

namespace ecocompute {
namespace {

constexpr int kSecondsInADay = 24 * 60 * 60;
constexpr const char* kDecimalDigits = "0123456789";

/// Turns "Sep 20, 2026 2:05 pm" into "SEP/20/2026 2:05 PM", so that one format of strptime's
/// serves for every way of separating the three parts of a date.
std::string with_slashes_in_date(std::string_view text) {
  constexpr const char* separators = "/.-, ";
  std::string marked = upper(trim(text));
  std::size_t at = marked.find_first_of(separators);
  for (int gap = 0; gap < 2 && at != std::string::npos; ++gap) {
    marked.replace(at, marked.find_first_not_of(separators, at) - at, "/");
    at = marked.find_first_of(separators, at + 1);
  }
  return marked;
}

/// Adds the time of day and the zone that `text` starts with, if it does. Returns what is left.
const char* add_time_of_day(const char* text, DateTime& moment) {
  std::tm time{};
  const char* rest = ::strptime(text + std::strspn(text, "T ,"), "%H:%M", &time);
  if (rest == nullptr) return text;
  moment.detail = DateTime::Detail::minute;
  if (*rest == ':') {
    const std::size_t length = std::strspn(++rest, "0123456789.,");
    const auto second = parse_number(replace_all({rest, length}, ",", "."));
    if (second && *second < 61) {
      moment.second = *second;
      moment.detail = DateTime::Detail::second;
      rest += length;
    }
  }
  rest += std::strspn(rest, " ");
  if (const std::string_view half = rest; half.starts_with("AM") || half.starts_with("PM")) {
    time.tm_hour = (time.tm_hour % 12) + (half[0] == 'P' ? 12 : 0);
    rest += 2;
  }
  // A zone's name may stand before its offset, as in "GMT+0200".
  const char* offset = rest + std::strspn(rest, " ABCDEFGHIJKLMNOPQRSTUVWXYZ");
  if (const char* after = ::strptime(offset, "%z", &time)) rest = after;
  if (const std::string_view zone = trim(rest); zone == "Z" || zone == "UTC") rest = "";
  moment.minute_start_s += (time.tm_hour * 3600) + (time.tm_min * 60) - time.tm_gmtoff;
  return rest;
}

/// `marked` comes from with_slashes_in_date, and `format` is strptime's for the date alone.
std::optional<DateTime> read_date_as(const std::string& marked, const char* format) {
  std::tm date{};
  const char* rest = ::strptime(marked.c_str(), format, &date);
  if (rest == nullptr || std::strspn(rest, kDecimalDigits) > 0) return std::nullopt;
  const auto day = std::chrono::year(date.tm_year + 1900) / (date.tm_mon + 1) / date.tm_mday;
  if (!day.ok()) return std::nullopt;
  const std::chrono::sys_seconds midnight = std::chrono::sys_days(day);
  DateTime moment{.minute_start_s = midnight.time_since_epoch().count()};
  moment.has_remark = *add_time_of_day(rest, moment) != '\0';
  return moment;
}

std::string spell_timestamp(const DateTime& moment) {
  const std::chrono::sys_seconds time{
      std::chrono::seconds(moment.minute_start_s + static_cast<int>(moment.second))};
  return moment.detail == DateTime::Detail::day ? fmt::format("{:%F}", time)
                                                : fmt::format("{:%FT%T}", time);
}

/// The first reading that falls in a year in which something may have been measured. That is how
/// "20/09/26" comes to be read with %y, though %Y takes it too.
std::string first_plausible_date(const std::string& marked,
                                 std::initializer_list<const char*> formats) {
  for (const char* format : formats) {
    const auto moment = read_date_as(marked, format);
    std::string timestamp = moment ? spell_timestamp(*moment) : "";
    if (timestamp >= "2000" && timestamp < "2201") return timestamp;
  }
  return {};
}

/// In `shape`, 0 stands for any digit.
bool has_digit_shape(std::string_view text, std::string_view shape) {
  return std::ranges::equal(text, shape, [](char c, char wanted) {
    return wanted == '0' ? c >= '0' && c <= '9' : c == wanted;
  });
}

bool is_spelt_as_rfc_3339(std::string_view text) {
  constexpr std::string_view shape = "0000-00-00T00:00:00";
  if (!has_digit_shape(text.substr(0, shape.size()), shape)) return false;
  text.remove_prefix(shape.size());
  if (has_digit_shape(text.substr(0, 2), ".0"))
    text.remove_prefix(std::min(text.find_first_not_of(kDecimalDigits, 1), text.size()));
  const bool is_offset = has_digit_shape(text, "+00:00") || has_digit_shape(text, "-00:00");
  return is_offset ? text.substr(1, 2) <= "23" : text == "Z";
}

}  // namespace

std::optional<DateTime> parse_date_time(std::string_view text) {
  const std::string marked = with_slashes_in_date(text);
  return marked.find('/') == 4 ? read_date_as(marked, "%Y/%m/%d") : std::nullopt;
}

bool is_date_time(std::string_view text) {
  const auto moment = is_spelt_as_rfc_3339(upper(text)) ? parse_date_time(text) : std::nullopt;
  if (!moment || moment->detail != DateTime::Detail::second || moment->has_remark) return false;
  // Only the last minute of a day in UTC can have a leap second.
  return text.substr(17, 2) != "60" || (moment->minute_start_s + 60) % kSecondsInADay == 0;
}

std::string canonical_timestamp(std::string_view text) {
  const auto moment = parse_date_time(text);
  return moment ? spell_timestamp(*moment) : "";
}

DateReadings read_typed_date(std::string_view text) {
  std::string sure = canonical_timestamp(text);
  if (!sure.empty() || text.empty()) return {sure, sure};
  const std::string marked = with_slashes_in_date(text);
  sure = first_plausible_date(marked, {"%d/%b/%Y", "%d/%b/%y", "%b/%d/%Y"});
  if (!sure.empty()) return {sure, sure};
  const std::string day_first = first_plausible_date(marked, {"%d/%m/%Y", "%d/%m/%y"});
  // Nobody who writes points puts the month first.
  if (contains(text.substr(0, 3), ".")) return {day_first, day_first};
  return {day_first, first_plausible_date(marked, {"%m/%d/%Y", "%m/%d/%y"})};
}

}  // namespace ecocompute
