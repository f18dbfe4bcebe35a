// A span of a run, told by phase: each arm's trace has its own clock.
#pragma once

#include <string>
#include <string_view>

namespace ecocompute {

struct Moment {
  /// Such as "model_ready".
  std::string phase;
  double offset_s = 0;

  /// From "model_ready", "measure_end+2.5", or bare seconds since the trace began. Throws a usage
  /// error.
  static Moment parse(std::string_view text);
  std::string text() const;
  bool operator==(const Moment&) const = default;
};

struct RecutWindow {
  Moment from;
  Moment to;

  static RecutWindow generation() { return {{"measure_start"}, {"measure_end"}}; }
  /// `work_end` is the end of the trace, or the start of a perplexity probe after the window.
  static RecutWindow whole_process() { return {{"trace_start"}, {"work_end"}}; }
  /// "generation", "whole-process" or "custom".
  const char* name() const;
  bool operator==(const RecutWindow&) const = default;
};

}  // namespace ecocompute
