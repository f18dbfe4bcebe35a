// A power trace as the CSV sidecar of a report.
#pragma once

#include <span>
#include <string>

#include "core/json.hpp"
#include "core/trace.hpp"

namespace ecocompute {

std::string trace_to_csv(std::span<const PowerSample> trace);

/// The keys of a `power_trace.files` item that prove the file: its name, rows, size and digest.
Json describe_trace_file(const std::string& name, std::size_t samples, const std::string& csv);

/// Adds `sample_window` and `integral` for `count` rows from `first`.
void add_window_proof(Json& item, std::size_t first, std::size_t count, Joules integral);

}  // namespace ecocompute
