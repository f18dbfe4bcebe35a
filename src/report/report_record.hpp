// An energy.json or a flat report as a Measurement.
#pragma once

#include <optional>
#include <string>

#include "record/measurement.hpp"
#include "report/report_facts.hpp"

namespace ecocompute {

/// As the report states it. It judges nothing, so ask `disguise_of` first.
record::Measurement measurement_of(const Json& report, const ReportFacts& facts);

/// What a report really is, where it is no measurement.
struct Disguise {
  /// To write in place of "measured": "advice", "illustrative", "interpolated", ...
  std::string basis;
  /// As a clause.
  std::string reason;
};

std::optional<Disguise> disguise_of(const Json& report, const ReportFacts& facts);

/// Whether a description such as "interpolated from the dataset" admits to being no measurement.
bool describes_an_estimate(std::string_view text);

/// Why the report's own session would not recommend on it, if it would not.
std::optional<std::string> why_withheld(const Json& report);

}  // namespace ecocompute
