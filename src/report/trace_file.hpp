// Writes and reads a power trace as the CSV file that lies beside a report.
#pragma once

#include <span>
#include <string>

#include "core/json.hpp"
#include "core/trace.hpp"

namespace ecocompute {

std::string trace_to_csv(std::span<const PowerSample> trace);

/// The keys of a `power_trace.files` item that prove the file: its name, rows, size and digest.
Json describe_trace_file(const std::string& name, std::size_t samples, const std::string& csv);

/// Adds the keys `sample_window` and `integral` to a trace's item, for the `count` rows from
/// `first`. A validator recomputes the energy from them.
void add_window_proof(Json& item, std::size_t first, std::size_t count, Joules integral);

}  // namespace ecocompute
