// The unit of evidence: one arm's measured energy against its baseline, in one session.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/precision.hpp"
#include "core/units.hpp"

namespace ecocompute {

enum class Origin { published, measured, imported };

const char* name_of(Origin origin);

/// Text that is unknown is empty.
struct Observation {
  Origin origin = Origin::published;
  std::string session_id;
  /// Tells two arms of one precision apart: a label, or a GGUF file.
  std::string arm;
  /// ISO 8601, down to the day or the second.
  std::string timestamp;

  std::string gpu_model;
  std::string gpu_arch;
  int num_gpus = 1;
  /// As canonical_engine spells it.
  std::string engine;
  std::string stack_id;
  /// "PACKAGE=VERSION,...".
  std::string versions;

  std::string model;
  std::optional<double> params_b;
  std::string precision;
  std::string baseline = kFp16;
  int batch_size = 1;
  std::string window;
  std::string thermal;

  /// Separate runs; iterations within a run do not count.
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

  bool own() const { return origin != Origin::published; }
  bool has_flag(std::string_view flag) const;
  double ratio() const { return 1 + (delta_percent / 100); }
  Joules baseline_joules_per_token() const { return joules_per_token / ratio(); }
};

inline constexpr const char* kSuperseded = "superseded";
inline constexpr const char* kMixtureOfExperts = "mixture_of_experts";
/// Random weights.
inline constexpr const char* kSyntheticFlag = "synthetic";
/// The session itself would not recommend on this figure.
inline constexpr const char* kWithheld = "withheld";

/// The flags that cast doubt on the energy figure.
std::vector<std::string> doubts_of(const Observation& row);
/// 1 for a row without doubts, less with them.
double weight_of(const Observation& row);

/// Why these figures cannot be a measurement, if they cannot.
std::optional<std::string> implausibility(const Observation& row);
/// Says so if a typed energy can only be millijoules per token, given where joules were meant.
std::optional<std::string> unit_slip(const Observation& row);

/// In UTC, from ISO 8601; empty from all else.
std::string canonical_timestamp(std::string_view text);

/// FP16 and BF16, which every delta in advice is against.
bool is_16_bit(std::string_view precision);

/// "transformers" for its quantization libraries too; "llama.cpp" however it is spelt.
std::string canonical_engine(std::string_view name);
/// Upper case, under the name that `engine`'s rows use: FP8 is FP8_WO only in transformers.
std::string canonical_precision(std::string_view name, std::string_view engine);
/// The engine that a precision belongs to; nothing for one that several have, such as AWQ.
std::optional<std::string> engine_of_precision(std::string_view name);

}  // namespace ecocompute
