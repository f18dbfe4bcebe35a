// The tables of a session's results, which the terminal and the page show.
#pragma once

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

}  // namespace ecocompute
