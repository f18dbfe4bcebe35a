#include "render/page/result_charts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "advice/comparisons/averaging.hpp"
#include "analysis/intervals.hpp"
#include "base/privacy/sharing.hpp"
#include "base/text.hpp"
#include "model/decision.hpp"
#include "render/numbers.hpp"
#include "render/page/layout.hpp"

namespace ecocompute::page {
namespace {

Tone result_tone(const Measurement& result) {
  if (is_in_doubt(result) || !result.comparison.delta_percent) return Tone::plain;
  const auto interval = plotted_interval(result);
  // Other sources seldom state an interval, so the sign is all that there is to go by. Our own
  // sessions lack one only after a single pair, which decides nothing.
  if (!interval && result.source.origin != Origin::measured)
    return plotted_change(result) < 0 ? Tone::saves : Tone::costs;
  const EnergyVerdict verdict = verdict_of(interval);
  if (verdict == EnergyVerdict::uncertain) return Tone::plain;
  return verdict == EnergyVerdict::saves ? Tone::saves : Tone::costs;
}

}  // namespace

std::string quantity_title(Quantity quantity, const NamedResults& results) {
  const auto answered = std::ranges::count_if(
      results, [](const NamedResult& named) { return bool(named.result->answers); });
  const char* unit = answered == std::ssize(results) ? "answer" : "token, or per answer";
  return fmt::format("{} per {}", quantity == Quantity::energy ? "Energy" : "Time",
                     answered == 0 ? "token" : unit);
}

std::string change_axis_title(const std::string& quantity, const std::string& baseline) {
  constexpr std::size_t kLongestTitle = 44;
  const std::string title = fmt::format("{} against {}", quantity, baseline);
  return title.size() <= kLongestTitle ? title : "Change in " + lower(quantity);
}

Quantity measured_quantity(const Session& session) {
  return session.sensor.present() ? Quantity::energy : Quantity::time;
}

NamedResult named_by_conditions(const Measurement& row) {
  const Conditions& conditions = row.conditions;
  return {
      &row,
      dotted({conditions.precision, shareable_model_name(conditions.model), conditions.gpu_model,
              conditions.batch_size == 1 ? "" : fmt::format("batch {}", conditions.batch_size),
              workload_text(conditions)}),
      dotted({conditions.engine, conditions.precision})};
}

NamedResults compared_arms(const Session& session) {
  NamedResults arms;
  for (const Measurement& result : session.results_at(LoadLevel())) {
    if (has_change(session, result))
      arms.push_back({&result, result.arm, result.conditions.precision, result.arm});
  }
  return arms;
}

std::optional<double> time_ratio(const Measurement& result) {
  const Comparison& comparison = result.comparison;
  if (comparison.timing->time_ratio > 0) return comparison.timing->time_ratio;
  if (result.tokens_per_s > 0 && comparison.baseline_tokens_per_s > 0 &&
      !result.has_flag(kBaselineSpeedFromSeparateRun)) {
    return *comparison.baseline_tokens_per_s / *result.tokens_per_s;
  }
  return std::nullopt;
}

bool has_change(const Session& session, const Measurement& result) {
  if (session.sensor.present()) return result.comparison.delta_percent.has_value();
  // Where requests arrive at a set rate, the time per token is the arrivals' and not the arm's.
  return !result.conditions.rate && time_ratio(result);
}

double plotted_change(const Measurement& result) {
  const Answers& answers = *result.answers;
  if (answers.delta_percent) return *answers.delta_percent;
  const auto& energy = result.comparison.delta_percent;
  if (!energy && answers.time_ratio) return percent_change(*answers.time_ratio);
  return energy ? *energy : percent_change(time_ratio(result).value());
}

std::optional<Interval> plotted_interval(const Measurement& result) {
  const Comparison& comparison = result.comparison;
  const Answers& answers = *result.answers;
  if (answers.delta_percent) return answers.confidence_interval;
  if (!comparison.delta_percent && answers.time_ratio)
    return percent_interval(answers.time_ratio_interval);
  return comparison.delta_percent ? comparison.confidence_interval
                                  : percent_interval(comparison.timing->time_ratio_interval);
}

std::string change_summary(const Measurement& result) {
  return fmt::format(
      "{}, n = {}",
      with_minus_signs(format_change(plotted_change(result), plotted_interval(result))), result.n);
}

std::string change_tip(const NamedResult& named) {
  return named.name + ": " + change_summary(*named.result);
}

bool is_in_doubt(const Measurement& result) { return least_flag_weight(result.flags) < 1; }

Tone verdict_tone(const Measurement& result) {
  const EnergyVerdict verdict = decide(result).verdict;
  if (verdict == EnergyVerdict::uncertain) return Tone::plain;
  return verdict == EnergyVerdict::saves ? Tone::saves : Tone::costs;
}

Symbol result_symbol(const Measurement& result) {
  using enum Symbol::Shape;
  Symbol symbol{result.own() ? own : published, result_tone(result), result.n == 1};
  if (is_in_doubt(result) || result.is_saturated()) symbol.shape = doubtful;
  return symbol;
}

namespace {

constexpr std::size_t kMostLanes = 40;

Mark lane_mark(const NamedResult& named) {
  return {.at = {plotted_change(*named.result), 0},
          .symbol = result_symbol(*named.result),
          .tip = change_tip(named),
          .arm = {named.arm}};
}

Chart lane_chart(const NamedResults& results, std::vector<Lane> lanes, Quantity quantity,
                 const std::string& baseline) {
  Extent changes;
  for (const Lane& lane : lanes) {
    for (const Mark& mark : lane.marks) {
      changes.add(mark.at.x);
      if (mark.interval) changes.add(*mark.interval);
    }
  }
  const bool energy = quantity == Quantity::energy;
  const std::string title = quantity_title(quantity, results);
  Chart chart{.title = title,
              .span = Span::full,
              .x = Axis::changes(changes, change_axis_title(title, baseline)),
              .lanes = std::move(lanes),
              .below_zero = energy ? "← less energy" : "← faster",
              .above_zero = energy ? "more →" : "slower →"};
  if (energy) chart.areas.push_back({area_up_to({0, kEdge}), "saving"});
  return chart;
}

/// "saved in 3 of 4, and 2 in doubt". What is in doubt is not counted for either side.
std::string group_summary(const std::vector<Mark>& marks, Quantity quantity) {
  long trusted = 0;
  long lower = 0;
  for (const Mark& mark : marks) {
    if (mark.symbol.shape == Symbol::Shape::doubtful) continue;
    ++trusted;
    if (mark.at.x < 0) ++lower;
  }
  const long doubted = std::ssize(marks) - trusted;
  if (trusted == 0) return fmt::format("{} in doubt", doubted);
  return fmt::format("{} in {} of {}{}", quantity == Quantity::energy ? "saved" : "faster", lower,
                     trusted, doubted == 0 ? "" : fmt::format(", and {} in doubt", doubted));
}

/// A lane for each group, in ascending order of the groups' median changes.
std::vector<Lane> lanes_by_group(const NamedResults& results, Quantity quantity) {
  std::map<std::string, std::vector<Mark>> groups;
  for (const NamedResult& named : results) groups[named.group].push_back(lane_mark(named));
  std::vector<Lane> lanes;
  for (auto& [name, marks] : groups) {
    std::ranges::stable_sort(marks, {}, [](const Mark& mark) { return mark.at.x; });
    lanes.push_back({name, group_summary(marks, quantity), std::move(marks)});
  }
  std::ranges::stable_sort(lanes, {},
                           [](const Lane& lane) { return lane.marks[lane.marks.size() / 2].at.x; });
  return lanes;
}

}  // namespace

Chart interval_chart(const NamedResults& results, Quantity quantity, const std::string& baseline) {
  if (results.size() > kMostLanes) return spread_chart(results, quantity, baseline);
  std::vector<Lane> lanes;
  for (const NamedResult& named : results) {
    Mark mark = lane_mark(named);
    mark.interval = plotted_interval(*named.result);
    const char* doubt = is_in_doubt(*named.result) ? ", in doubt" : "";
    lanes.push_back({named.name, change_summary(*named.result) + doubt, {std::move(mark)}});
  }
  Chart chart = lane_chart(results, std::move(lanes), quantity, baseline);
  chart.mark_scale = kLargeMarks;
  return chart;
}

Chart spread_chart(const NamedResults& results, Quantity quantity, const std::string& baseline) {
  Chart chart = lane_chart(results, lanes_by_group(results, quantity), quantity, baseline);
  chart.mark_scale = kSmallMarks;
  chart.caption = "Each mark is one comparison, and nothing is averaged.";
  if (chart.lanes.size() > kMostLanes) {
    chart.caption +=
        fmt::format(" These are the {} lowest of {} groups.", kMostLanes, chart.lanes.size());
    chart.lanes.resize(kMostLanes);
  }
  return chart;
}

}  // namespace ecocompute::page
