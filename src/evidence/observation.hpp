// What advice learns from: a Measurement that compares energy with a baseline, laid out flat.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/precision.hpp"
#include "core/units.hpp"
#include "record/measurement.hpp"
#include "record/names.hpp"

namespace ecocompute {

/// See record::Measurement for the fields. Text that is unknown is empty.
struct Observation {
  Origin origin = Origin::published;
  std::string session_id;
  std::string arm;
  std::string timestamp;

  std::string gpu_model;
  std::string gpu_arch;
  int num_gpus = 1;
  /// As canonical_engine spells it.
  std::string engine;
  std::string stack_id;
  std::string versions;

  std::string model;
  std::optional<double> params_b;
  std::string precision;
  std::string baseline = kFp16;
  int batch_size = 1;
  std::string window;
  std::string thermal;

  int n = 1;
  Joules joules_per_token;
  double delta_percent = 0;
  std::optional<Interval> confidence_interval;
  std::optional<double> tokens_per_s;
  std::optional<double> baseline_tokens_per_s;
  std::optional<double> watts;
  std::optional<double> perplexity_delta_percent;

  std::vector<std::string> flags;
  std::string doi;
  std::string credit;

  std::optional<int> prompt_tokens;
  std::optional<int> tokens;
  std::optional<double> power_limit_w;
  std::optional<double> rate;
  std::string sensor;
  std::string options;
  std::vector<std::string> differs_in;
  /// From the store, which also holds other people's tables.
  bool stored = false;

  bool own() const { return origin != Origin::published; }
  /// From the published tables, whose rows were checked against their sources.
  bool curated() const { return !own() && !stored; }
  bool has_flag(std::string_view flag) const;
  double ratio() const { return 1 + (delta_percent / 100); }
  Joules baseline_joules_per_token() const { return joules_per_token / ratio(); }
};

/// Appends a measurement that compares energy. A large store makes a second move worth avoiding.
Observation& add_observation(std::vector<Observation>& rows, record::Measurement&& measurement);
record::Measurement measurement_of(const Observation& row);
record::Conditions conditions_of(const Observation& row);

/// The flags that cast doubt on the energy figure.
std::vector<std::string> doubts_of(const Observation& row);
/// 1 for a row without doubts, less with them.
double weight_of(const Observation& row);

/// Why these figures cannot be a measurement, if they cannot.
std::optional<std::string> implausibility(const Observation& row);
/// Says so if a typed energy can only be millijoules per token, given where joules were meant.
std::optional<std::string> unit_slip(const Observation& row);

}  // namespace ecocompute
