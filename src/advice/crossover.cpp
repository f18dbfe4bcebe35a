#include "advice/crossover.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "advice/comparisons/averaging.hpp"
#include "advice/predictors.hpp"
#include "catalog/engine.hpp"
#include "model/doubt.hpp"

namespace ecocompute {
namespace {

constexpr int kLongestStride = 16;

std::vector<CurvePoint> curve_points(const ComparisonRows& curve) {
  std::vector<CurvePoint> points;
  for (auto first = curve.begin(); first != curve.end();) {
    const double size = (*first)->scenario.params_b();
    const auto last = std::find_if(first, curve.end(), [&](const ComparisonRow* row) {
      return size_distance(row->scenario.params_b(), size) > kSameSize;
    });
    const ComparisonRows rows = comparable_rows({first, last});
    points.push_back({rows[0]->scenario.params_b(), percent_change(std::exp(mean_log_ratio(rows))),
                      count_runs(rows)});
    first = last;
  }
  return points;
}

/// The rows of a curve that may be joined by a line. They are those measured under the conditions
/// of the user's newest row, or else of the newest of all. If that leaves a single size, the
/// conditions of older rows are tried.
ComparisonRows joinable_rows(const ComparisonRows& curve) {
  ComparisonRows left = curve;
  ComparisonRows first;
  constexpr int most_tries = 8;
  for (int tries = 0; tries < most_tries && !left.empty(); ++tries) {
    const ComparisonRow& newest =
        *std::ranges::max(left, [](const ComparisonRow* a, const ComparisonRow* b) {
          return a->scenario.own == b->scenario.own ? is_older(a, b) : b->scenario.own;
        });
    ComparisonRows alike;
    std::erase_if(left, [&](const ComparisonRow* row) {
      if (row != &newest && !may_join(*row, newest)) return false;
      alike.push_back(row);
      return true;
    });
    if (!has_size(*alike.front(), alike.back()->scenario.params_b())) return alike;
    if (first.empty()) first = std::move(alike);
  }
  return first;
}

bool saves(const CurvePoint& point) { return point.delta_percent < 0; }

double zero_between(const CurvePoint& cost, const CurvePoint& saving) {
  const double above = std::log1p(cost.delta_percent / 100);
  const double below = std::log1p(saving.delta_percent / 100);
  return std::lerp(cost.params_b, saving.params_b, above / (above - below));
}

/// Sets the shape and the threshold that follow from the points.
void find_shape(Crossover& found) {
  const std::vector<CurvePoint>& points = found.points;
  for (std::size_t i = 1; i < points.size(); ++i) {
    if (saves(points[i - 1]) == saves(points[i])) continue;
    ++found.sign_changes;
    found.threshold_b.reset();
    if (saves(points[i])) found.threshold_b = zero_between(points[i - 1], points[i]);
  }
  if (found.sign_changes > 0) {
    found.shape = found.threshold_b ? CurveShape::crosses : CurveShape::ends_in_cost;
  } else if (points.size() > 1) {
    found.shape = saves(points[0]) ? CurveShape::always_saves : CurveShape::always_costs;
  }
}

bool shape_needs_doubted_rows(const Crossover& crossover, const Series& series) {
  ComparisonRows rows =
      joinable_rows(curve_rows(series, crossover.precision, crossover.batch_size));
  std::erase_if(rows,
                [](const ComparisonRow* row) { return least_flag_weight(row->seen->flags) < 1; });
  Crossover trusted{.points = curve_points(rows)};
  find_shape(trusted);
  return rows.empty() || trusted.shape != crossover.shape;
}

}  // namespace

const char* name_of(CurveShape shape) {
  switch (shape) {
    case CurveShape::crosses:
      return "crosses";
    case CurveShape::always_costs:
      return "always_costs";
    case CurveShape::always_saves:
      return "always_saves";
    case CurveShape::ends_in_cost:
      return "ends_in_cost";
    case CurveShape::one_size:
      break;
  }
  return "one_size";
}

std::optional<Crossover> find_crossover(const Series& series, const std::string& precision,
                                        int batch_size) {
  const ComparisonRows curve = curve_rows(series, precision, batch_size);
  const ComparisonRows joined = joinable_rows(curve);
  Crossover found{.gpu_model = series.card->name,
                  .stack_id = std::string(series.stack_id),
                  .precision = precision,
                  .batch_size = batch_size,
                  .points = curve_points(joined)};
  if (found.points.empty()) return std::nullopt;
  if (joined.size() < curve.size()) {
    found.conditions = conditions_text(joined.back()->seen->conditions);
  } else if (const ComparisonRow& row = series.rows[0]; row.scenario.band != WorkloadBand()) {
    found.conditions = workload_text(row.seen->conditions);
  }
  find_shape(found);
  return found;
}

std::optional<double> common_threshold_b(std::span<const Crossover> curves) {
  std::optional<double> largest;
  for (const Crossover& curve : curves) {
    if (curve.shape == CurveShape::always_costs || curve.shape == CurveShape::ends_in_cost)
      return std::nullopt;
    largest = std::max(largest, curve.threshold_b);
  }
  return largest;
}

Advice predict_on_curve(const Crossover& curve, const Series& series, double params_b,
                        const EvidenceIndex& index) {
  Question question{.card = *series.card,
                    .params_b = params_b,
                    .precision = curve.precision,
                    .engine = engine_named(curve.engine),
                    .stack = curve.stack_id,
                    .batch_size = curve.batch_size};
  const ComparisonRow& any = series.rows[0];
  const WorkloadBand& band = any.scenario.band;
  if (band.prompt != 0) question.prompt_tokens = any.seen->conditions.prompt_tokens.value();
  if (band.output != 0) question.tokens = any.seen->conditions.tokens.value();
  question.cards = band.cards;
  return predict(Inquiry(std::move(question), index, SameSize::is_another_model));
}

void add_uncertainty(Crossover& crossover, const Series& series, const EvidenceIndex& index) {
  crossover.doubtful = shape_needs_doubted_rows(crossover, series);
  if (!crossover.threshold_b) return;
  const double threshold = *crossover.threshold_b;
  // Moves away from the threshold in steps of 1%, down if `sign` is 1, until the change surely has
  // that sign. The prediction is smooth, so it takes long strides first and then halves them.
  const auto reach = [&](double sign, double limit) {
    const auto size_at = [&](int step) { return threshold * std::pow(1.01, -sign * step); };
    const auto is_within = [&](int step) { return sign * (size_at(step) - limit) > 0; };
    const auto is_unsure = [&](int step) {
      return is_within(step) &&
             verdict_of(
                 predict_on_curve(crossover, series, size_at(step), index).confidence_interval) !=
                 (sign > 0 ? EnergyVerdict::costs : EnergyVerdict::saves);
    };
    int unsure = 0;
    for (int stride = kLongestStride; stride > 0; stride /= 2) {
      while (is_unsure(unsure + stride)) unsure += stride;
    }
    return is_within(unsure + 1) ? size_at(unsure + 1) : limit;
  };
  crossover.interval = {reach(1, crossover.points.front().params_b),
                        reach(-1, crossover.points.back().params_b)};
}

}  // namespace ecocompute
