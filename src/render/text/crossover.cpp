#include "render/text/crossover.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "advice/crossover.hpp"
#include "advice/likeliest_engine.hpp"
#include "advice/question_command.hpp"
#include "base/text.hpp"
#include "render/text/advice_sources.hpp"

namespace ecocompute {
namespace {

/// A single size shows no trend, so there is nothing to distrust.
bool has_untrusted_trend(const Crossover& curve) {
  return curve.doubtful && curve.shape != CurveShape::one_size;
}

bool has_trusted_threshold(const Crossover& curve) { return curve.threshold_b && !curve.doubtful; }

std::string saving_sizes_cell(const Crossover& curve) {
  if (curve.threshold_b && curve.interval) {
    return fmt::format("{:.1f}B ({:.1f} to {:.1f})", *curve.threshold_b, curve.interval->low,
                       curve.interval->high);
  }
  if (curve.shape == CurveShape::always_saves) return "always";
  if (curve.shape == CurveShape::ends_in_cost) return "not at the largest";
  return curve.shape == CurveShape::one_size ? "unknown" : "never";
}

std::string measured_sizes_cell(const std::vector<CurvePoint>& points) {
  if (points.size() == 1) return fmt::format("{:.3g}B", points[0].params_b);
  return fmt::format("{:.3g}B to {:.3g}B", points.front().params_b, points.back().params_b);
}

std::string curve_runs_cell(const std::vector<CurvePoint>& points) {
  int runs = 0;
  for (const CurvePoint& point : points) runs += point.n;
  return std::to_string(runs);
}

ScreenTable curves_table(const std::vector<Crossover>& curves) {
  ScreenTable table{table_columns(
      {"format", "saves energy above", "sizes measured", "software stack"}, {"runs"})};
  table.spare_columns = {4};
  for (const Crossover& curve : curves) {
    Priority priority = curve.shape == CurveShape::one_size ? Priority::low : Priority::medium;
    if (curve.threshold_b) priority = Priority::high;
    table.rows.push_back(
        {.cells = {curve.precision,
                   saving_sizes_cell(curve) + (has_untrusted_trend(curve) ? "*" : ""),
                   measured_sizes_cell(curve.points), curve.stack_id,
                   curve_runs_cell(curve.points)},
         .priority = priority,
         .tone = has_trusted_threshold(curve) ? Tone::good : Tone::plain,
         .heading = fmt::format("{} with {}, batch {}{}:", curve.gpu_model,
                                proper_name(engine_named(curve.engine)), curve.batch_size,
                                curve.conditions.empty() ? "" : ", " + curve.conditions)});
  }
  table.name_hidden_rows = [](const std::vector<std::size_t>& hidden) {
    return more_in_verbose(hidden.size(), "row") + " --gpu and --precision narrow the list.";
  };
  return table;
}

std::string crossovers_verdict(const std::vector<Crossover>& curves) {
  std::vector<double> sizes;
  for (const Crossover& curve : curves) {
    if (has_trusted_threshold(curve)) sizes.push_back(*curve.threshold_b);
  }
  if (sizes.empty() && std::ranges::any_of(curves, has_untrusted_trend))
    return "No trusted measurements show a format that begins to save energy as models grow.";
  if (sizes.empty()) return "No format turned from costing energy to saving it as models grew.";
  const auto [least, most] = std::ranges::minmax(sizes);
  if (sizes.size() == 1)
    return fmt::format("Quantizing began to save energy at about {:.1f}B parameters.", least);
  return fmt::format(
      "Where quantizing began to save energy, it did so between {:.1f}B and {:.1f}B parameters, "
      "depending on the card and the software.",
      least, most);
}

/// Asks `advise` about the first curve that crosses, or else about the first of all.
void add_step_after_crossovers(Screen& screen, const std::vector<Crossover>& curves,
                               const Question& asked) {
  const auto crossing = std::ranges::find_if(curves, has_trusted_threshold);
  const Crossover& curve = crossing != curves.end() ? *crossing : curves.front();
  Question question = asked;
  if (question.card.name.empty()) question.card = card_named(curve.gpu_model, "");
  question.engine = engine_named(curve.engine);
  screen.next_step(
      fmt::format("To see which sizes of model are worth running in {}", curve.precision),
      ranking_command(question) + " --precision " + shell_quote(curve.precision));
}

}  // namespace

std::string crossovers_text(const std::vector<Crossover>& crossovers, const Question& asked,
                            const Terminal& terminal, Detail detail) {
  Screen screen(terminal, detail);
  if (crossovers.empty()) {
    screen.paragraph("Nothing like that was measured, so there is no crossover.", Priority::always,
                     Tone::strong);
    screen.blank_line();
    screen.next_step("To see which formats are predicted to save energy", ranking_command(asked));
    return screen.text();
  }
  screen.paragraph(crossovers_verdict(crossovers), Priority::always, Tone::strong);
  screen.blank_line();
  screen.table(curves_table(crossovers));
  screen.blank_line();
  if (std::ranges::any_of(crossovers, has_untrusted_trend))
    screen.paragraph("A * marks any result that depends on measurements which are not trusted.");
  if (std::ranges::any_of(crossovers,
                          [](const Crossover& each) { return each.threshold_b.has_value(); })) {
    screen.paragraph(
        "Sizes are interpolated from measurements, with their 95% confidence intervals.");
    screen.paragraph(fmt::format("Each size is taken {}.", kCrossoverMethod), Priority::verbose);
  }
  for (const Crossover& curve : crossovers) {
    if (!curve.threshold_b || curve.sign_changes < 2) continue;
    screen.paragraph(fmt::format("{} on the {} turned between saving and costing {} times, and its "
                                 "size is that of the last turn.",
                                 curve.precision, curve.gpu_model, curve.sign_changes),
                     Priority::high, Tone::caution);
  }
  add_credit(screen);
  screen.blank_line();
  add_step_after_crossovers(screen, crossovers, asked);
  return screen.text();
}

}  // namespace ecocompute
