#include "render/page/trace_chart.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "core/error.hpp"
#include "io/sharing.hpp"
#include "render/numbers.hpp"
#include "render/page/layout.hpp"
#include "render/page/plot.hpp"
#include "render/page/run_trace.hpp"

namespace ecocompute::page {
namespace {

constexpr double kTraceHeight = 250;
constexpr double kPhaseRoom = 26;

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

/// A bar over each phase, and its name above that or, where names would meet, a line higher.
void draw_phases(Plot& plot, const RunTrace& trace) {
  const Box& area = plot.area();
  std::vector<Box> names;
  for (const Phase& phase : kPhases) {
    const auto seconds = seconds_of(phase, trace);
    if (!seconds) continue;
    const double left = plot.at(seconds->low, 0).x;
    const double right = plot.at(seconds->high, 0).x;
    const bool window = &phase == kPhases.data();
    plot.add(draw_box({left + 0.5, area.top - 4, std::max(right - 0.5, left + 1.5), area.top},
                      window ? "phase chief" : "phase"));
    for (const double x : {left, right})
      plot.shade(draw_line({{x, area.top}, {x, area.bottom}}, "grid"));
    const double half = (text_width(phase.name) / 2) + 2;
    const double x = std::min((left + right) / 2, area.right - half + 4);
    for (const double y : {area.top - 9, area.top - 23}) {
      const Box box{x - half, y - kTextHeight, x + half, y};
      if (std::ranges::any_of(names, [&](const Box& other) { return other.overlaps(box); }))
        continue;
      plot.add(draw_text({x, y}, phase.name, window ? "name middle" : "tick middle"));
      names.push_back(box);
      break;
    }
  }
}

void draw_window(Plot& plot, const RunTrace& trace) {
  const auto window = seconds_of(kPhases[0], trace);
  if (!window) return;
  std::vector<Point> outline;
  for (const Trace& piece : trace.pieces) {
    for (const auto& [t_s, watts] : piece) {
      if (t_s >= window->low && t_s <= window->high) outline.push_back(plot.at(t_s, watts));
    }
  }
  if (outline.empty()) return;
  const Point start = plot.at(window->low, 0);
  const Point end = plot.at(window->high, 0);
  outline.insert(outline.end(), {{end.x, outline.back().y}, end, start, {start.x, outline[0].y}});
  plot.shade(draw_line(outline, "counted"));
}

Markup trace_figure(const RunTrace& trace, const Axis& seconds, const Axis& watts) {
  const Run& run = *trace.run;
  const RunFigures& figures = run.figures.value();
  const double joules = figures.joules.value().value();
  const Caption caption{
      fmt::format("{}{}, repeat {}", run.arm, run_variant(run), run.repeat),
      fmt::format("{} J for {} tokens: {} W for {} s", format_figure(joules), figures.tokens,
                  format_figure(joules / figures.seconds), format_figure(figures.seconds))};
  return figure(caption, Span::half, [&](double width) {
    Plot plot(width, kTraceHeight, seconds, watts, kPhaseRoom);
    draw_window(plot, trace);
    draw_phases(plot, trace);
    for (const Trace& piece : trace.pieces) {
      std::vector<Point> points;
      for (const PowerSample& sample : piece) points.push_back(plot.at(sample.t_s, sample.watts));
      plot.add(draw_line(points, "trace"));
    }
    return plot.finish();
  });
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

Markup trace_charts(const fs::path& folder, const Session& session, std::size_t most,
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
  Markup first;
  Markup others;
  for (const RunTrace& trace : traces) {
    (arms_shown.insert(trace.run->arm).second ? first : others) +=
        trace_figure(trace, Axis::amounts(seconds, "Seconds since the run began"),
                     Axis::amounts(watts, "Watts"));
  }
  Key key;
  key.add_line("trace", "measured power");
  key.add_area("counted", "the energy that counts");
  const std::string more = format_count(traces.size() - arms_shown.size(), "more run");
  return html("{}{}{}", charts(Span::half, first, key),
              folded(runs.size() > most ? fmt::format("{}, of {} in all", more, runs.size()) : more,
                     charts(Span::half, others, key)),
              bullets(notes));
}

}  // namespace ecocompute::page
