// `ecocompute recut` makes a new report from the whole-run power traces of an old one, by
// integrating them over another window. The window's ends are given as phases of the run, because
// each arm's trace has its own clock.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/env.hpp"
#include "base/file/files.hpp"
#include "base/json.hpp"

namespace ecocompute {

struct Moment {
  /// The phase marker that the offset counts from, such as "model_ready".
  std::string phase;
  double offset_s = 0;

  /// Parses "model_ready", "measure_end+2.5", or a bare number of seconds since the trace began.
  /// Throws a usage error for any other text.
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

// Making the new report, and writing it.

struct Recut {
  /// The new energy.json. Its block `recut` holds the window and the original figures, and
  /// `provenance` names the original report.
  Json report;
  std::vector<std::string> warnings;
};

/// Throws invalid_input if the report has no sound whole-run trace or was made under load, and a
/// usage error for a window that leaves out part of the generation, whose tokens could then not be
/// counted.
Recut recut(const fs::path& report, const RecutWindow& window, const Env& env);

/// Writes `out`/energy.json beside copies of its traces. Nothing is overwritten.
void write_recut(const Recut& recut, const fs::path& source_report, const fs::path& out);

}  // namespace ecocompute
