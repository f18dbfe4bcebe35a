#include "render/page/run_trace.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/error.hpp"
#include "report/document.hpp"
#include "report/trace_reader.hpp"
#include "validate/sidecar.hpp"

namespace ecocompute::page {
namespace {

constexpr double kSlices = 240;
constexpr double kIntegralTolerance = 1e-3;

/// Keeps the extremes of each slice, so that no spike is lost however long the trace.
class Thinner {
 public:
  Thinner(double seconds, double rate_hz)
      : slice_s_(seconds / kSlices), longest_gap_s_(std::max({1.0, 2 * slice_s_, 3 / rate_hz})) {}

  void add(const PowerSample& sample) {
    const double slice = std::clamp(std::floor(sample.t_s / slice_s_), 0.0, kSlices);
    const bool gap = pieces_.empty() || (slice != slice_ && sample.t_s - last_s_ > longest_gap_s_);
    if (gap || slice != slice_) {
      flush();
      if (gap) pieces_.emplace_back();
      lowest_ = highest_ = sample;
    }
    if (sample.watts < lowest_.watts) lowest_ = sample;
    if (sample.watts >= highest_.watts) highest_ = sample;
    slice_ = slice;
    last_s_ = sample.t_s;
  }

  std::vector<Trace> finish() {
    flush();
    return std::move(pieces_);
  }

 private:
  void flush() {
    if (pieces_.empty()) return;
    const auto [first, second] = std::ranges::minmax(lowest_, highest_, {}, &PowerSample::t_s);
    pieces_.back().push_back(first);
    if (second.t_s > first.t_s) pieces_.back().push_back(second);
  }

  double slice_s_;
  double longest_gap_s_;
  double slice_ = 0;
  double last_s_ = 0;
  PowerSample lowest_;
  PowerSample highest_;
  std::vector<Trace> pieces_;
};

Json whole_run_entry(const fs::path& folder, const std::string& report_name) {
  std::string bytes;
  Sidecar(folder, report_name).stream([&](std::string_view piece) {
    // The parser refuses what is past its limit, and needs no more than that to tell.
    if (bytes.size() <= document_limits::kJsonBytes) bytes += piece;
  });
  const Json report = parse_document(bytes, report_name).value;
  for (const Json& entry : find(report, "power_trace/files")) {
    if (find(entry, "role") == "primary" && find(entry, "stream") == "whole_run") return entry;
  }
  return nullptr;
}

double required_number(const Json& entry, const char* path) {
  const auto value = find_number(entry, path);
  if (!value) throw invalid_input(fmt::format("its report lacks {}", path));
  return *value;
}

}  // namespace

std::optional<RunTrace> read_run_trace(const fs::path& folder, const Run& run) {
  if (!run.energy_json || !run.ok() || !run.figures->joules) return std::nullopt;
  const Json entry = whole_run_entry(folder, *run.energy_json);
  if (entry.is_null()) return std::nullopt;
  const double first_row = required_number(entry, "sample_window/first_sample");
  const double last_row = required_number(entry, "sample_window/last_sample");

  Thinner thinner(std::max(required_number(entry, "phases/trace_end_s"), 0.001),
                  run.figures->achieved_rate_hz.value_or(1));
  TraceCut window;
  std::size_t row = 0;
  TraceReader reader([&](std::span<const PowerSample> samples) {
    for (const PowerSample& sample : samples) {
      const auto number = static_cast<double>(row);
      if (number >= first_row && number <= last_row) window.add(row, sample);
      thinner.add(sample);
      ++row;
    }
  });
  const fs::path name =
      fs::path(*run.energy_json).parent_path() / find_string(entry, "file").value_or("");
  Sidecar(folder, name.string()).stream([&](std::string_view piece) { reader.add(piece); });
  reader.finish();
  if (reader.fault()) throw invalid_input(name.string() + ": " + *reader.fault());
  const double joules = run.figures->joules->value();
  if (!(std::abs(window.joules - joules) <= kIntegralTolerance * joules)) {
    throw invalid_input(fmt::format("{} adds up to {:.6g} J, but the run has {:.6g} J",
                                    name.string(), window.joules, joules));
  }
  RunTrace trace{.run = &run, .pieces = thinner.finish()};
  for (const auto& [phase, time] : find(entry, "phases").items()) {
    if (time.is_number()) trace.phases[phase] = time.get<double>();
  }
  return trace;
}

}  // namespace ecocompute::page
