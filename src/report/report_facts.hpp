// What a report of either format says, in one typed shape and in joules.
#pragma once

#include <optional>
#include <string>

#include "core/json.hpp"
#include "core/stack.hpp"

namespace ecocompute {

enum class DocumentKind { energy, flat, session, other };

/// By the keys that are there, so that a damaged report is still told what it lacks.
DocumentKind kind_of(const Json& document);

/// Whether a report of either format is marked +ext.
bool is_extended(const Json& report);

struct ReportFacts {
  DocumentKind kind = DocumentKind::other;
  bool extended = false;

  std::string gpu;
  std::string gpu_arch;
  std::optional<int> accelerator_count;
  std::optional<std::string> gpu_uuid;
  std::optional<std::string> driver;
  /// Absent where the report names neither an engine nor any software.
  std::optional<Stack> stack;

  std::string model_name;
  std::optional<double> params_b;
  bool synthetic = false;
  /// FP8_WO or FP8_DYN where a flat report says which FP8 it means.
  std::string precision;
  std::string baseline;
  std::optional<int> batch_size;
  /// In energy.json the prompt's length, in a flat report the capacity.
  std::optional<int> context_length;
  /// The capacity, where an energy.json gives it too.
  std::optional<int> context_capacity;

  /// "measured", "interpolated", ...; the official flat format does not say.
  std::optional<std::string> basis;
  std::string method;
  /// "nvml", "rapl", ...
  std::optional<std::string> sensor;
  std::optional<std::string> window;
  std::optional<std::string> thermal_mode;
  std::optional<int> tokens_per_run;
  std::optional<int> iterations;

  /// Under the window "differenced", these and the delta are those of the slope.
  std::optional<Joules> joules_per_token;
  std::optional<Joules> baseline_joules_per_token;
  /// As written; 0 for the baseline itself.
  std::optional<double> delta_percent;
  std::optional<Interval> confidence_interval;
  /// Repeats behind the figures: 1 for a measured energy.json.
  std::optional<int> n;
  std::optional<double> tokens_per_s;
  std::optional<double> watts;
  std::optional<double> perplexity_delta_percent;

  std::optional<std::string> timestamp;
  /// Only our own reports have these.
  std::optional<std::string> session_id;
  std::optional<std::string> arm;
  std::optional<int> repeat;
  /// Derived from another report's traces, so not a measurement of its own.
  bool recut = false;
};

/// From energy.json 1.0 to 1.3 or a flat report, +ext or not. It judges nothing: what is missing or
/// of the wrong type is absent, so validate first. Throws invalid_input, naming `origin`, for
/// any other document.
ReportFacts report_facts(const Json& report, const std::string& origin);

/// The dearest published FP16 figure is 22 J a token, for 7B on a T4. This allows over four times
/// that, and is still far below the 1500 and more that millijoules would show.
constexpr double most_plausible_joules(double params_b) { return 25 + (10 * params_b); }

}  // namespace ecocompute
