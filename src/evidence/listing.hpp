// Measurements as `list` exports them. `import` reads the table back.
#pragma once

#include <string>

#include "core/json.hpp"
#include "record/measurement.hpp"

namespace ecocompute {

/// With the key names of a session's `results`.
Json listed_json(const record::Measurement& row);

std::string listed_csv_header();
std::string listed_csv_line(const record::Measurement& row);

}  // namespace ecocompute
