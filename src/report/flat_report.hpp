// The flat QuantizationEnergyReport 1.0.0, from a session or from anything else that knows a delta.
#pragma once

#include <optional>
#include <string>

#include "core/json.hpp"
#include "core/session.hpp"
#include "record/measurement.hpp"

namespace ecocompute {

inline constexpr const char* kFlatSchema = "QuantizationEnergyReport/1.0.0";
/// Marks a report in an official shape whose content the official schema cannot hold.
inline constexpr const char* kExtendedSuffix = "+ext";

struct FlatReport {
  std::string gpu_arch;
  std::string gpu_model;
  std::string model_name;
  std::optional<double> params_b;
  /// Our name for it; the schema's, where that differs, is chosen when writing.
  std::string precision;
  int batch_size = 1;
  std::optional<int> context_length;
  Joules joules_per_token;
  double delta_percent = 0;
  std::optional<double> crossover_threshold_b;
  std::string measurement_method;
  std::optional<Interval> confidence_interval;
  std::optional<Recommendation> recommendation;
  std::optional<bool> allow_quant;
  std::optional<std::string> timestamp;
  std::optional<std::string> dataset_version;
  /// Reasons for +ext that the fields above do not show, such as another baseline than FP16.
  std::vector<std::string> extensions;
  /// Keys of our own, written after the schema's.
  Json extra = Json::object();
};

/// Marked +ext, with the reasons, unless the official schema holds it.
Json flat_report_to_json(const FlatReport& report);

/// With all that the schema has no key for in `extra`. It has an energy; a missing delta becomes 0.
FlatReport flat_report_of(const record::Measurement& measurement);

/// Nothing for a result that has no change in energy.
std::optional<FlatReport> flat_report_of(const Session& session, const Measurement& result);

}  // namespace ecocompute
