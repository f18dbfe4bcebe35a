#include "render/page/bar_chart.hpp"

#include <fmt/format.h>

#include <cmath>
#include <functional>

#include "analysis/decision.hpp"
#include "analysis/intervals.hpp"
#include "render/numbers.hpp"
#include "render/page/result_charts.hpp"
#include "render/quality_table.hpp"

namespace ecocompute::page {
namespace {

/// One arm's figure of one quantity.
struct BarFigure {
  std::optional<double> value;
  std::string text;
  std::optional<Interval> interval;
  bool doubted = false;
};

/// A figure with its paired change from the baseline. The interval is that of the change.
BarFigure with_change(std::optional<double> value, std::string text, std::optional<double> percent,
                      const std::optional<Interval>& percent_interval) {
  BarFigure figure{value, std::move(text)};
  if (!value || !percent) return figure;
  figure.text +=
      fmt::format(" ({})", with_minus_signs(format_percent(percent, Rounding::sentence)));
  if (percent_interval && *percent > -100) {
    const double baseline = *value / as_ratio(*percent);
    figure.interval = {baseline * as_ratio(percent_interval->low),
                       baseline * as_ratio(percent_interval->high)};
  }
  return figure;
}

/// Doubts bear on energy and time, but not on quality.
BarFigure with_doubt(BarFigure figure, const Measurement& result) {
  figure.doubted = is_in_doubt(result);
  if (figure.doubted) figure.text += ", in doubt";
  return figure;
}

BarFigure energy_bar(const Measurement& result) {
  const auto joules = result.answers ? result.answers->joules_per_answer : result.joules_per_token;
  if (!joules) return {};
  const bool compared = result.comparison.delta_percent.has_value();
  return with_doubt(with_change(joules->value(), format_figure(joules) + " J",
                                compared ? std::optional(plotted_change(result)) : std::nullopt,
                                plotted_interval(result)),
                    result);
}

BarFigure time_bar(const Measurement& result) {
  const Answers& answers = *result.answers;
  const Timing& timing = *result.comparison.timing;
  std::optional<double> time = answers.seconds_per_answer;
  if (!result.answers && result.tokens_per_s > 0) time = 1000 / *result.tokens_per_s;
  const auto ratio = result.answers ? answers.time_ratio : timing.time_ratio;
  return with_doubt(with_change(time, format_figure(time) + (result.answers ? " s" : " ms"),
                                ratio ? std::optional(percent_change(*ratio)) : std::nullopt,
                                percent_interval(result.answers ? answers.time_ratio_interval
                                                                : timing.time_ratio_interval)),
                    result);
}

BarFigure perplexity_bar(const Measurement& result) {
  return with_change(result.perplexity, format_figure(result.perplexity),
                     result.comparison.perplexity_delta_percent,
                     result.comparison.perplexity_delta_interval);
}

BarFigure correct_bar(const Measurement& result) {
  const auto& percent = result.answers->correct_percent;
  return {percent, percent ? format_points(*percent) + "%" : ""};
}

/// It has no bars unless at least two arms have the figure.
BarGroup bar_group(const Session& session, std::string title,
                   const std::function<BarFigure(const Measurement&)>& figure_of) {
  BarGroup group{std::move(title)};
  for (const Measurement& result : session.results_at(LoadLevel())) {
    const BarFigure figure = figure_of(result);
    if (!(figure.value >= 0) || !std::isfinite(*figure.value)) continue;
    const Mark end{.at = {*figure.value, 0},
                   .symbol = {figure.doubted ? Symbol::Shape::doubtful : Symbol::Shape::own},
                   .interval = figure.interval,
                   .arm = {result.arm}};
    group.bars.push_back({result.arm, figure.text, {end}});
  }
  if (group.bars.size() < 2) group.bars.clear();
  return group;
}

std::vector<BarGroup> quality_bar_groups(const Session& session) {
  const Measurement& baseline = session.results.front();
  const Loss most = most_loss(quality_limits(session.plan));
  BarGroup perplexity = bar_group(session, "Perplexity (lower is better)", perplexity_bar);
  if (most.perplexity_percent && baseline.perplexity)
    perplexity.limit = *baseline.perplexity * as_ratio(*most.perplexity_percent);
  BarGroup divergence = bar_group(
      session, fmt::format("KL divergence from {} (lower is better)", baseline.arm),
      [&](const Measurement& result) {
        const Divergence& found = *result.comparison.divergence;
        return session.is_baseline(result)
                   ? BarFigure{0, "0"}
                   : BarFigure{found.kl_divergence, divergence_cell(found), found.kl_interval};
      });
  divergence.limit = most.kl_divergence;
  perplexity.limit_meaning = divergence.limit_meaning = "the limit on lost quality";
  return {std::move(perplexity), std::move(divergence),
          bar_group(session, "Correct answers (higher is better)", correct_bar)};
}

}  // namespace

Chart side_by_side_chart(const Session& session) {
  if (session.results.empty()) return {};
  const char* unit = session.prompts ? "answer" : "token";
  const char* where = session.plan.host_watts ? " on the card alone" : "";
  Chart chart{.title = "Side by side",
              .caption = fmt::format("The percentages in brackets are changes from {}.",
                                     session.plan.baseline().label),
              .span = Span::full};
  chart.bar_groups = {
      bar_group(session, fmt::format("Energy per {}{} (lower is better)", unit, where), energy_bar),
      bar_group(session, fmt::format("Time per {} (lower is better)", unit), time_bar)};
  for (BarGroup& group : quality_bar_groups(session)) chart.bar_groups.push_back(std::move(group));
  std::erase_if(chart.bar_groups, [](const BarGroup& group) { return group.bars.empty(); });
  return chart;
}

}  // namespace ecocompute::page
