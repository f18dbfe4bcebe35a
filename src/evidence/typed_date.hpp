// Dates as people and spreadsheets write them: "20/09/2026", "20.9.26 14:05", "Sep 20, 2026".
#pragma once

#include <string>
#include <string_view>

namespace ecocompute {

/// As canonical_timestamp gives them; empty where that order gives no date. Only a date that is
/// all digits with the year last can have two.
struct DateReadings {
  std::string day_first;
  std::string month_first;
};

DateReadings read_typed_date(std::string_view text);

}  // namespace ecocompute
