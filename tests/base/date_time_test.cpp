#include "base/date_time.hpp"

#include <gtest/gtest.h>

#include <map>

namespace ecocompute {

TEST(DateTime, TheStrictReaderTakesRfc3339Alone) {
  for (const char* text : {"2026-06-15T10:30:00Z", "2024-02-29t23:59:59.123456z",
                           "2026-01-01T00:00:00-09:30", "1998-12-31T15:59:60-08:00",
                           "2026-06-15T10:30:59.99999999999999999999Z", "0001-01-01T00:00:00Z"}) {
    EXPECT_TRUE(is_date_time(text)) << text;
  }
  for (const char* text :
       {"", "2026-06-15", "2026-06-15T10:30:00", "2026-06-15 10:30:00Z", "2026/06/15T10:30:00Z",
        "2026-13-01T00:00:00Z", "2026-02-29T10:30:00Z", "2026-06-15T24:00:00Z",
        "2026-06-15T10:60:00Z", "2026-06-15T10:30:60Z", "2026-06-15T23:59:61Z",
        "2026-06-15T10:30:00.Z", "2026-06-15T10:30:00+24:00", "2026-06-15T10:30:00+02:60",
        "2026-06-15T10:30:00+0200", "2026-06-15T10:30:00Z "}) {
    EXPECT_FALSE(is_date_time(text)) << text;
  }
}

TEST(DateTime, ATimestampIsInUtcAndAsDetailedAsItsText) {
  const std::map<std::string, std::string> answers{
      {" 2026-09-20 ", "2026-09-20"},
      {"2026/9/2", "2026-09-02"},
      {"2026-09-20 (second try)", "2026-09-20"},
      {"2026-09-20 14:05", "2026-09-20T14:05:00"},
      {"2026-09-20T14:05:03.999999Z", "2026-09-20T14:05:03"},
      {"2026-10-01T15:30:00.5+05:30", "2026-10-01T10:00:00"},
      {"2026-12-31 23:30:00 -0100", "2027-01-01T00:30:00"},
      {"2026-09-20 14:05:03 GMT+0200", "2026-09-20T12:05:03"},
      {"2026-09-20 14:05:03 CEST+02:00", "2026-09-20T12:05:03"},
      {"2026-09-20 12:05 am", "2026-09-20T00:05:00"},
      {"2026-09-20 2:05:03 PM", "2026-09-20T14:05:03"},
      {"2026-02-30", ""},
      {"2026-09-201", ""},
      {"20-09-26", ""},
      {"", ""}};
  for (const auto& [text, timestamp] : answers)
    EXPECT_EQ(canonical_timestamp(text), timestamp) << text;
}

TEST(DateTime, KeepsTheFractionOfASecond) {
  EXPECT_EQ(parse_date_time("2023-11-16 18:17:03.25").value().unix_seconds(), 1700158623.25);
  EXPECT_EQ(parse_date_time("2023/11/16 19:17:03,5+01:00").value().unix_seconds(), 1700158623.5);
}

TEST(DateTime, SaysWhatItDidNotRead) {
  EXPECT_EQ(parse_date_time("2023-11-16 18:17").value().detail, DateTime::Detail::minute);
  EXPECT_FALSE(parse_date_time("2023-11-16 18:17:03 UTC").value().has_remark);
  EXPECT_TRUE(parse_date_time("2023-11-16 18:17:03 or so").value().has_remark);
}

TEST(DateTime, ATypedDateHasTwoReadingsOnlyWhereItsOrderIsOpen) {
  const std::map<std::string, std::pair<std::string, std::string>> answers{
      {"01/02/2026", {"2026-02-01", "2026-01-02"}},
      {"20/09/2026", {"2026-09-20", ""}},
      {"9/20/26 2:05 PM", {"", "2026-09-20T14:05:00"}},
      {"1.2.26 14:05", {"2026-02-01T14:05:00", "2026-02-01T14:05:00"}},
      {"Sep 20, 2026, 14:05 -02:00", {"2026-09-20T16:05:00", "2026-09-20T16:05:00"}},
      {"5 January 2025", {"2025-01-05", "2025-01-05"}},
      {"05-Jan-25", {"2025-01-05", "2025-01-05"}},
      {"31/04/2026", {}},
      {"20/09/1999", {}},
      {"46285", {}},
      {"last week", {}}};
  for (const auto& [text, readings] : answers) {
    const auto [day_first, month_first] = read_typed_date(text);
    EXPECT_EQ(std::pair(day_first, month_first), readings) << text;
  }
}

}  // namespace ecocompute
