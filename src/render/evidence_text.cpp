#include "render/evidence_text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "advice/next_step.hpp"
#include "core/text.hpp"
#include "render/table.hpp"

namespace ecocompute {
namespace {

std::string remarks_on(const Observation& row) {
  std::vector<std::string> remarks;
  if (const auto doubts = doubts_of(row); !doubts.empty())
    remarks.push_back(fmt::format("doubtful: {}", fmt::join(doubts, ", ")));
  if (row.has_flag(kSyntheticFlag)) remarks.emplace_back("synthetic weights");
  if (!is_16_bit(row.baseline)) remarks.push_back("against " + row.baseline);
  return fmt::to_string(fmt::join(remarks, "; "));
}

std::string size_of(const Observation& row) {
  return row.params_b ? fmt::format("{:.3g}B", *row.params_b) : "";
}

std::string crossover_cell(const Crossover& crossover) {
  if (crossover.threshold_b && crossover.interval) {
    return fmt::format("{:.1f}B ({:.1f} to {:.1f}){}", *crossover.threshold_b,
                       crossover.interval->low, crossover.interval->high,
                       crossover.sign_changes > 1
                           ? fmt::format(", the last of {} flips", crossover.sign_changes)
                           : "");
  }
  if (crossover.shape == CurveShape::always_costs) return "none: it costs at every size";
  if (crossover.shape == CurveShape::always_saves) return "none: it saves at every size";
  return crossover.shape == CurveShape::one_size ? "unknown: one size"
                                                 : "none: the largest size costs";
}

std::string sizes_cell(const std::vector<CurvePoint>& points) {
  int n = 0;
  for (const CurvePoint& point : points) n += point.n;
  if (points.size() == 1) return fmt::format("{:.3g}B, n = {}", points[0].params_b, n);
  return fmt::format("{} from {:.3g}B to {:.3g}B, n = {}", points.size(), points.front().params_b,
                     points.back().params_b, n);
}

}  // namespace

std::string signed_points(double percent) {
  return fmt::format("{:+.{}f}", percent, std::abs(percent) < 10 ? 1 : 0);
}

std::string source_of(const Observation& row) {
  if (row.own()) return row.origin == Origin::measured ? "your own measurement" : "imported by you";
  if (!row.doi.empty()) return "doi:" + row.doi;
  return row.credit.empty() ? "no DOI" : row.credit + ", no DOI";
}

std::string evidence_by_stack(const std::vector<const Observation*>& rows) {
  std::vector<TableRow> cells{TableRow(7)};
  for (const Observation* row : rows) {
    cells.push_back({row->model.empty() ? size_of(*row) : row->model,
                     fmt::format("{} batch {}", row->precision, row->batch_size),
                     fmt::format("{:+.1f}%", row->delta_percent), fmt::format("n = {}", row->n),
                     row->session_id, source_of(*row), remarks_on(*row)});
  }
  const std::vector<std::string> lines = split(format_table(cells, 7), '\n');
  std::string text;
  std::string last_heading;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const std::string heading =
        fmt::format("  {}, stack {}\n", rows[i]->gpu_model, rows[i]->stack_id);
    if (heading != last_heading) text += last_heading = heading;
    text += "    " + lines.at(i) + "\n";
  }
  return text;
}

std::string observations_text(const std::vector<Observation>& rows) {
  if (rows.empty()) return "No observations.\n";
  std::vector<TableRow> cells{{"card", "stack", "model", "precision", "session", "origin", "size",
                               "batch", "n", "J/token", "energy", "remarks"}};
  for (const Observation& row : rows) {
    cells.push_back({row.gpu_model, row.stack_id, row.model, row.precision, row.session_id,
                     name_of(row.origin), size_of(row), std::to_string(row.batch_size),
                     std::to_string(row.n), format_figure(row.joules_per_token.value()),
                     fmt::format("{:+.1f}%", row.delta_percent), remarks_on(row)});
  }
  const auto own = std::ranges::count_if(rows, &Observation::own);
  return format_table(cells, 6) +
         fmt::format("\n{} published, {} yours.\n", std::ssize(rows) - own, own);
}

std::string crossovers_text(const std::vector<Crossover>& crossovers) {
  if (crossovers.empty())
    return "Nothing like that was measured, so there is no crossover. `ecocompute advise` can "
           "predict.\n";
  std::vector<TableRow> rows{
      {"card", "precision", "engine", "stack", "crossover (95% interval)", "sizes measured"}};
  for (const Crossover& each : crossovers) {
    rows.push_back({each.gpu_model, each.precision, each.engine, each.stack_id,
                    crossover_cell(each), sizes_cell(each.points)});
  }
  return fmt::format(
      "{}\nAt batch {}. Above its crossover, quantizing saved energy. It is taken {}.\n",
      format_table(rows, 6), crossovers[0].batch_size, kCrossoverMethod);
}

std::string published_example_text(const Session& session) {
  const Observation& row =
      published_example(session.plan.arms.back().precision, session.params_b());
  return fmt::format(
      "Published by others, not measured here: on an {}, {} changed the energy of {} by {}% with "
      "{} at batch {} "
      "(n = {}; {}, doi:{}). More of that:\n  {}\n",
      row.gpu_model, row.precision, row.model, signed_points(row.delta_percent), row.engine,
      row.batch_size, row.n, row.credit, row.doi, advise_command(row));
}

}  // namespace ecocompute
