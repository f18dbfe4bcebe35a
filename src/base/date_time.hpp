// The one parser of dates and times. It is strict where a schema demands RFC 3339, and lenient
// with what programs, people and spreadsheets write. No function accepts a day that never was.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace ecocompute {

/// A moment in UTC. A time that names no zone is taken to be in UTC.
struct DateTime {
  enum class Detail : std::uint8_t { day, minute, second };

  /// The start of its minute, in seconds since 1970.
  std::int64_t minute_start_s = 0;
  /// The seconds since then. They reach 60 only in a leap second.
  double second = 0;
  /// The smallest unit that the text gave.
  Detail detail = Detail::day;
  /// Whether the text went on with something that is neither a time nor a zone.
  bool has_remark = false;

  double unix_seconds() const { return static_cast<double>(minute_start_s) + second; }
};

/// Reads a date that starts with its year, as in "2026-09-20", "2026/09/20 14:05" and
/// "2026-09-20T14:05:03.25+02:00".
std::optional<DateTime> parse_date_time(std::string_view text);

/// Whether the text is JSON Schema's date-time: a day, a time with seconds, and a zone, spelt
/// exactly as RFC 3339 spells them.
bool is_date_time(std::string_view text);

/// Turns what parse_date_time reads into the form that a Measurement keeps: "2026-09-20" or
/// "2026-09-20T12:05:03". The result is empty if the text is no date.
std::string canonical_timestamp(std::string_view text);

/// The canonical timestamps that a typed date may mean. One is empty where that order gives no
/// date. They differ only for a date that is all digits and has its year last.
struct DateReadings {
  std::string day_first;
  std::string month_first;
};

/// Reads what parse_date_time reads, and also dates that end with their year, such as "20/09/2026",
/// "20.9.26 14:05" and "Sep 20, 2026".
DateReadings read_typed_date(std::string_view text);

}  // namespace ecocompute
