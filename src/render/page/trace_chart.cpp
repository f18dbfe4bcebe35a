#include "render/page/trace_chart.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "base/error.hpp"
#include "base/privacy/sharing.hpp"
#include "formats/document.hpp"
#include "formats/trace_file.hpp"
#include "render/numbers.hpp"
#include "validate/sidecar.hpp"

namespace ecocompute::page {
namespace {

constexpr double kTraceHeight = 250;
constexpr double kShortestPhaseSeconds = 0.002;

struct TracePhase {
  const char* name;
  const char* start;
  const char* end;
};

/// The window comes first, to have the first choice of a place for its name.
constexpr auto kPhases =
    std::to_array<TracePhase>({{"window", "measure_start_s", "measure_end_s"},
                               {"loading", "load_start_s", "model_ready_s"},
                               {"warm-up", "model_ready_s", "warmup_end_s"},
                               {"perplexity", "quality_start_s", "quality_end_s"}});

std::optional<Interval> phase_seconds(const TracePhase& phase, const RunTrace& trace) {
  if (!trace.phases.contains(phase.start) || !trace.phases.contains(phase.end)) return std::nullopt;
  return Interval{trace.phases.at(phase.start), trace.phases.at(phase.end)};
}

/// The outline of what lies under the trace within the window; empty if there is no such part.
std::vector<Point> counted_area(const RunTrace& trace) {
  const auto window = phase_seconds(kPhases[0], trace);
  if (!window) return {};
  std::vector<Point> outline;
  for (const Trace& piece : trace.pieces) {
    for (const auto& [t_s, watts] : piece) {
      if (t_s >= window->low && t_s <= window->high) outline.push_back({t_s, watts});
    }
  }
  if (outline.empty()) return {};
  const auto [start, end] = *window;
  outline.insert(outline.end(),
                 {{end, outline.back().y}, {end, 0}, {start, 0}, {start, outline[0].y}});
  return outline;
}

Chart trace_chart(const RunTrace& trace, const Extent& seconds, const Extent& watts) {
  const Run& run = *trace.run;
  const RunFigures& figures = run.figures.value();
  const double joules = figures.joules.value().value();
  Chart chart{.title = fmt::format("{}{}, repeat {}", run.arm, run_variant(run), run.repeat),
              .caption = fmt::format("{} J for {} tokens: {} W for {} s", format_figure(joules),
                                     figures.tokens, format_figure(joules / figures.seconds),
                                     format_figure(figures.seconds)),
              .height = kTraceHeight,
              .x = Axis::amounts(seconds, "Seconds since the run began"),
              .y = Axis::amounts(watts, "Power in watts")};
  chart.areas.push_back({counted_area(trace), "counted", "the energy that is counted"});
  for (const Trace& piece : trace.pieces) {
    Line& line =
        chart.lines.emplace_back(Line{.style = "trace", .meaning = run.arm, .arm = {run.arm}});
    for (const PowerSample& sample : piece) line.points.push_back({sample.t_s, sample.watts});
  }
  for (const TracePhase& phase : kPhases) {
    // A phase that a run skips still has a start and an end.
    if (const auto stretch = phase_seconds(phase, trace);
        stretch && stretch->high - stretch->low > kShortestPhaseSeconds)
      chart.periods.push_back({phase.name, *stretch, &phase == kPhases.data()});
  }
  return chart;
}

/// By repeat, then from the longest output or the highest load down, then in the plan's order of
/// arms.
std::vector<const Run*> reported_runs(const Session& session) {
  std::vector<const Run*> runs;
  for (const Run& run : session.runs) {
    if (run.energy_json) runs.push_back(&run);
  }
  std::ranges::stable_sort(runs, {}, [&](const Run* run) {
    return std::tuple(run->repeat, run->prompt_length, -static_cast<long>(run->length),
                      -run->level.value_or(LoadLevel()).amount(), &session.arm_facts(run->arm));
  });
  return runs;
}

}  // namespace

Blocks trace_charts(const fs::path& folder, const Session& session, std::size_t most,
                    const Env& env) {
  const std::vector<const Run*> runs = reported_runs(session);
  std::vector<RunTrace> traces;
  std::vector<std::string> notes;
  Extent seconds;
  Extent watts;
  for (const Run* run : std::span(runs).first(std::min(runs.size(), most))) {
    try {
      if (auto trace = read_run_trace(folder, *run)) traces.push_back(std::move(*trace));
    } catch (const Error& error) {
      notes.push_back(fmt::format("The trace of {}, repeat {}, is left out: {}.", run->arm,
                                  run->repeat, shareable_text(error.what())));
      env.warn(folder.string() + ": " + notes.back());
    }
  }
  for (const RunTrace& trace : traces) {
    for (const Trace& piece : trace.pieces) {
      seconds.add(piece.back().t_s);
      for (const PowerSample& sample : piece) watts.add(1.08 * sample.watts);
    }
  }
  std::set<std::string> arms_shown;
  std::vector<Chart> first;
  std::vector<Chart> others;
  for (const RunTrace& trace : traces) {
    (arms_shown.insert(trace.run->arm).second ? first : others)
        .push_back(trace_chart(trace, seconds, watts));
  }
  std::string summary = "Show " + format_count(others.size(), "more run");
  if (runs.size() > most) summary += fmt::format(", of {} in all", runs.size());
  return std::move(first) + folded(summary, std::move(others)) + bullets(notes);
}

namespace {

constexpr double kSlices = 240;
constexpr double kIntegralTolerance = 1e-3;

/// Keeps the extremes of each slice, so that no spike is lost however long the trace.
class TraceDownsampler {
 public:
  TraceDownsampler(double seconds, double rate_hz)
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

  TraceDownsampler downsampler(std::max(required_number(entry, "phases/trace_end_s"), 0.001),
                               run.figures->achieved_rate_hz.value_or(1));
  TraceCut window;
  std::size_t row = 0;
  TraceReader reader([&](std::span<const PowerSample> samples) {
    for (const PowerSample& sample : samples) {
      const auto number = static_cast<double>(row);
      if (number >= first_row && number <= last_row) window.add(row, sample);
      downsampler.add(sample);
      ++row;
    }
  });
  const fs::path name = fs::path(*run.energy_json).parent_path() / string_or_empty(entry, "file");
  Sidecar(folder, name.string()).stream([&](std::string_view piece) { reader.add(piece); });
  reader.finish();
  if (reader.fault()) throw invalid_input(name.string() + ": " + *reader.fault());
  const double joules = run.figures->joules->value();
  if (!(std::abs(window.joules - joules) <= kIntegralTolerance * joules)) {
    throw invalid_input(fmt::format("{} adds up to {:.6g} J, but the run has {:.6g} J",
                                    name.string(), window.joules, joules));
  }
  RunTrace trace{.run = &run, .pieces = downsampler.finish()};
  for (const auto& [phase, time] : find(entry, "phases").items()) {
    if (time.is_number()) trace.phases[phase] = time.get<double>();
  }
  return trace;
}

}  // namespace ecocompute::page
