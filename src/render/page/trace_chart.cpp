#include "render/page/trace_chart.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "core/error.hpp"
#include "io/sharing.hpp"
#include "render/numbers.hpp"
#include "render/page/run_trace.hpp"

namespace ecocompute::page {
namespace {

constexpr double kTraceHeight = 250;

struct Phase {
  const char* name;
  const char* start;
  const char* end;
};

/// The window comes first, to have the first choice of a place for its name.
constexpr auto kPhases = std::to_array<Phase>({{"window", "measure_start_s", "measure_end_s"},
                                               {"load", "load_start_s", "model_ready_s"},
                                               {"warm-up", "model_ready_s", "warmup_end_s"},
                                               {"perplexity", "quality_start_s", "quality_end_s"}});

std::optional<Interval> seconds_of(const Phase& phase, const RunTrace& trace) {
  if (!trace.phases.contains(phase.start) || !trace.phases.contains(phase.end)) return std::nullopt;
  return Interval{trace.phases.at(phase.start), trace.phases.at(phase.end)};
}

/// The outline of what lies under the trace within the window; empty if there is no such part.
std::vector<Point> counted_area(const RunTrace& trace) {
  const auto window = seconds_of(kPhases[0], trace);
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
              .y = Axis::amounts(watts, "Watts")};
  chart.areas.push_back({counted_area(trace), "counted", "the energy that counts"});
  for (const Trace& piece : trace.pieces) {
    Line& line = chart.lines.emplace_back(Line{{}, "trace", "measured power"});
    for (const PowerSample& sample : piece) line.points.push_back({sample.t_s, sample.watts});
  }
  for (const Phase& phase : kPhases) {
    if (const auto stretch = seconds_of(phase, trace))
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
                      -run->level.value_or(LoadLevel()).amount(), &session.facts_of(run->arm));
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
  std::string summary = format_count(others.size(), "more run");
  if (runs.size() > most) summary += fmt::format(", of {} in all", runs.size());
  return std::move(first) + folded(summary, std::move(others)) + bullets(notes);
}

}  // namespace ecocompute::page
