// The tables of a session's results, which the terminal and the page show.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "model/session.hpp"
#include "render/table.hpp"

namespace ecocompute {

/// Where the table is read. Both get the same cells, but a few columns differ.
enum class Medium { terminal, page };

/// The share of the requests that met the latency limits. It is rounded down, so that one miss
/// never reads as 100%.
std::string attainment_text(const Serving& serving);

/// The first table has a row for each of the session's results: one for each arm or, under load,
/// one for each arm at each level. The answers and the quality follow in tables of their own where
/// the session has them, since one table of it all would be too wide to read.
std::vector<Table> arms_tables(const Session& session, Medium medium);

// What any table of a session's results is made of.

struct ArmColumn {
  std::string heading;
  std::function<std::string(const Measurement&)> cell;
  Align align = Align::right;
};

using ArmColumns = std::vector<ArmColumn>;

/// A row for each of the session's results.
Table table_of_results(const Session& session, const ArmColumns& columns);

/// "format", or "arm" if the arms differ in more than their format.
const char* arm_noun(const Session& session);

/// The size of the arm's file, or else of its weights.
std::optional<std::int64_t> stored_bytes(const ArmFacts& facts);

}  // namespace ecocompute
