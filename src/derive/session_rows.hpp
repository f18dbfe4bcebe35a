// Sessions as rows of plain values, which pandas, polars and csv.DictWriter take as they are.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/json.hpp"

namespace ecocompute {

enum class SessionRows : std::uint8_t {
  /// A row for each arm, and under load for each level, with the measurement and the rest of its
  /// result.
  results,
  /// A row for each run, including failed ones, with the conditions of its arm.
  runs
};

/// Returns objects that all have the same keys. Each of `places` is a session's file, or a folder
/// with sessions in or under it. Throws unreadable_input for a folder that has none.
std::vector<Json> session_rows(const std::vector<std::string>& places, SessionRows kind);

}  // namespace ecocompute
