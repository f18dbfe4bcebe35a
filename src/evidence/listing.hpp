// Measurements as `list` exports them. `import` reads the table back.
#pragma once

#include <string>
#include <vector>

#include "base/file/files.hpp"
#include "base/json.hpp"
#include "model/measurement.hpp"

namespace ecocompute {

/// The row as JSON, with the key names of a session's `results`.
Json listed_json(const Measurement& row);

std::string listed_csv_header();
std::string listed_csv_line(const Measurement& row);

/// One row for each card, engine and precision in the store, since a filter may name any of them.
std::vector<Measurement> stored_setups(const fs::path& path);

}  // namespace ecocompute
