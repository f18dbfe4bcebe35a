#include "advice/comparisons/ratio_model.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <functional>
#include <map>
#include <numbers>
#include <tuple>
#include <unordered_set>

#include "analysis/statistics.hpp"
#include "catalog/precision.hpp"

namespace ecocompute {
namespace {

using RatioPoint = RatioModel::RatioPoint;

/// Billions of parameters in each layer at which reading them costs as much energy as waiting for
/// the host to launch that layer's kernels. On the RTX 4090, Qwen2-1.5B and -7B have 28 layers
/// each, run at the same speed, and their energies put it there.
constexpr double kBalancedLayer = 0.09;
/// Over a distance of 1.5 in log size a curve may bend.
constexpr double kBendRate = std::numbers::sqrt3 / 1.5;
constexpr double kNoiseSd = 0.015;
/// Beyond this many, cells are learnt through a third of the points, to keep an answer quick.
constexpr std::size_t kManyCells = 1000;

std::size_t label(std::string_view text, std::size_t within = 1) {
  if (text.empty() || within == 0) return 0;
  return (std::hash<std::string_view>{}(text) + (within * 1'000'003)) | 1U;
}

RatioPoint ratio_point(const Scenario& scenario) {
  const Model& model = *scenario.model;
  const double per_layer =
      (model.mixture_of_experts ? model.active_b : scenario.params_b()) / model.layers;
  const Card& card = *scenario.card;
  RatioPoint point{.memory_share = per_layer / (per_layer + kBalancedLayer),
                   .log_size = std::log(scenario.params_b() / 3),
                   .doublings_of_batch = std::log2(scenario.batch_size),
                   .precision = label(scenario.precision),
                   .model = label(scenario.model->key),
                   .memory_kind = label(card.memory_kind),
                   .arch = label(card.arch),
                   .chip = label(card.chip),
                   .stack = label(scenario.stack_id),
                   .series = label(scenario.stack_id, label(card.id)),
                   .own = scenario.own};
  point.bend = std::exp(point.log_size * kBendRate);
  // What is unknown of a row is still the same in the rows that are like it.
  if (scenario.stack_id.starts_with("unresolved-")) point.stack = point.series;
  if (point.model == 0) point.model = std::hash<double>{}(scenario.params_b()) | 1U;
  if (point.memory_kind == 0) point.memory_kind = point.chip;
  if (point.arch == 0) point.arch = point.chip;
  if (const Precision precision(scenario.precision); precision.is_gguf())
    point.squeeze = (16 - *precision.bits) / 11.5;
  return point;
}

/// The parts that a log ratio is the sum of.
enum Term : std::uint8_t {
  // Shared by the whole group.
  overall_level,
  size_trend,
  bend,
  of_precision,
  of_model,
  batch_step,
  batch_walk,
  // Shared by some cards, or by one stack on any card.
  of_memory_kind,
  of_arch,
  of_chip,
  of_stack,
  // Shared by the rows of one card and stack.
  series_level,
  series_host,
  series_memory,
  series_trend,
  own_machine,
  // Shared by the rows of one precision on that card and stack.
  curve_level,
  curve_bend,
  curve_model,
  curve_batch,
  of_session,
  kTerms
};

using Terms = std::array<double, kTerms>;

Terms prior_sds(const Spread& spread) {
  Terms sd{};
  sd[overall_level] = 0.8;
  sd[size_trend] = 0.05;
  sd[bend] = 0.05;
  sd[of_precision] = 0.3 * spread.precision;
  sd[of_model] = 0.03 * spread.model;
  sd[batch_step] = 0.6;
  sd[batch_walk] = 0.15;
  sd[of_memory_kind] = 0.2;
  sd[of_arch] = 0.04 * spread.setup;
  sd[of_chip] = 0.08 * spread.setup;
  sd[of_stack] = 0.1 * spread.setup * spread.host;
  sd[series_level] = 0.08 * spread.setup;
  sd[series_host] = 0.15 * spread.setup * spread.host;
  sd[series_memory] = 0.1 * spread.setup;
  sd[series_trend] = 0.02 * spread.size;
  sd[own_machine] = 0.04;
  sd[curve_level] = 0.04;
  sd[curve_bend] = 0.03 * spread.size;
  sd[curve_model] = 0.02 * spread.model;
  sd[curve_batch] = 0.3;
  sd[of_session] = 0.015;
  return sd;
}

/// Calls `share(term, how much)` for what two points have in common. A point has everything in
/// common with itself.
void for_each_shared(const RatioPoint& a, const RatioPoint& b, auto&& share) {
  const auto same = [&](std::size_t RatioPoint::* field) {
    return &a == &b || (a.*field != 0 && a.*field == b.*field);
  };
  const double memory = a.memory_share * b.memory_share;
  const double host = (1 - a.memory_share) * (1 - b.memory_share);
  const double distance = std::abs(a.log_size - b.log_size) * kBendRate;
  // Matern 3/2
  const double bent = (1 + distance) * std::min(a.bend, b.bend) / std::max(a.bend, b.bend);
  // A random walk from batch 1, and a step there, where engines change kernels.
  const double walk = std::min(a.doublings_of_batch, b.doublings_of_batch);
  const double step = walk > 0 ? 1 : 0;
  share(overall_level, a.squeeze * b.squeeze * (1 + memory + host));
  share(size_trend, a.log_size * b.log_size);
  share(bend, bent);
  share(batch_walk, walk);
  share(batch_step, step);
  if (same(&RatioPoint::precision)) share(of_precision, 1);
  if (same(&RatioPoint::model)) share(of_model, 1);
  if (same(&RatioPoint::memory_kind)) share(of_memory_kind, memory);
  if (same(&RatioPoint::arch)) share(of_arch, memory + host);
  if (same(&RatioPoint::chip)) share(of_chip, memory + host);
  if (same(&RatioPoint::stack)) share(of_stack, host);
  if (!same(&RatioPoint::series)) return;

  share(series_level, 1);
  share(series_host, host);
  share(series_memory, memory);
  share(series_trend, a.log_size * b.log_size);
  if (a.own && b.own) share(own_machine, 1);
  if (same(&RatioPoint::session)) share(of_session, 1);
  if (!same(&RatioPoint::precision)) return;

  share(curve_level, 1);
  share(curve_bend, bent);
  share(curve_batch, step + (walk / 4));
  if (same(&RatioPoint::model)) share(curve_model, 1);
}

RatioPoint ratio_point(const ComparisonRow& row) {
  RatioPoint point = ratio_point(row.scenario);
  point.session = label(row.seen->session_id, point.series);
  return point;
}

std::vector<RatioPoint> ratio_points(const std::vector<ComparisonRow>& rows) {
  std::vector<RatioPoint> points;
  points.reserve(rows.size());
  for (const ComparisonRow& row : rows) points.push_back(ratio_point(row));
  return points;
}

/// The variance of a row's log ratio that its own interval shows.
double stated_variance(const Measurement& row) {
  const auto& interval = row.comparison.confidence_interval;
  if (!interval || row.n < 2 || interval->low <= -100) return 0;
  const double half_width = std::log((100 + interval->high) / (100 + interval->low)) / 2;
  // Working a quantile out costs more than all else in a row.
  thread_local std::map<int, double> quantiles;
  const auto [quantile, is_new] = quantiles.try_emplace(row.n);
  if (is_new) quantile->second = t_95(row.n - 1);
  return std::pow(half_width / quantile->second, 2);
}

GaussianProcess fit(const std::vector<ComparisonRow>& rows, const std::vector<RatioPoint>& points,
                    Spread spread) {
  const std::size_t n = rows.size();
  std::vector<GaussianProcess::Term> terms;
  for (const double sd : prior_sds(spread)) terms.push_back({sd, std::vector<double>(n * n)});
  terms.push_back({kNoiseSd, std::vector<double>(n * n)});
  std::vector<double> values;
  std::vector<double> stated;
  for (std::size_t i = 0; i < n; ++i) {
    for (std::size_t j = 0; j <= i; ++j) {
      for_each_shared(points[i], points[j], [&](Term term, double share) {
        terms[term].shape[(i * n) + j] = terms[term].shape[(j * n) + i] = share;
      });
    }
    terms.back().shape[(i * n) + i] = 1 / rows[i].weight;
    values.push_back(rows[i].log_ratio);
    stated.push_back(stated_variance(*rows[i].seen));
  }
  return {terms, values, stated};
}

/// Rows at one point, each weighted by the inverse of its own variance.
struct PooledCell {
  RatioPoint point;
  double weight = 0;
  double weighted_sum = 0;
};

/// Models are kept apart where one of `points` has the model, since only those can learn of it.
std::vector<PooledCell> pool_into_cells(const ComparisonRows& rows,
                                        const std::vector<RatioPoint>& points, double noise) {
  std::unordered_set<std::size_t> models;
  for (const RatioPoint& point : points) models.insert(point.model);
  std::vector<PooledCell> cells;
  using Key = std::tuple<std::size_t, long, long, double, std::size_t, std::size_t, bool>;
  std::map<Key, std::size_t> places;
  for (const ComparisonRow* row : rows) {
    const RatioPoint point = ratio_point(row->scenario);
    const Key key{point.series,
                  std::lround(point.log_size / kSameSize),
                  std::lround(point.memory_share / kSameSize),
                  point.doublings_of_batch,
                  point.precision,
                  models.contains(point.model) ? point.model : 0,
                  point.own};
    const auto [place, is_new] = places.try_emplace(key, cells.size());
    if (is_new) cells.push_back({point});
    const double weight = 1 / (stated_variance(*row->seen) + (noise / row->weight));
    cells[place->second].weight += weight;
    cells[place->second].weighted_sum += weight * row->log_ratio;
  }
  return cells;
}

}  // namespace

RatioModel::RatioModel(const std::vector<ComparisonRow>& rows, Spread spread)
    : points_(ratio_points(rows)), process_(fit(rows, points_, spread)) {}

RatioModel::RatioModel(const std::vector<ComparisonRow>& chosen, Spread spread,
                       const ComparisonRows& all)
    : RatioModel(chosen, spread) {
  if (all.size() <= chosen.size()) return;
  const std::vector<PooledCell> cells = pool_into_cells(all, points_, process_.variances().back());
  if (cells.size() > kManyCells) {
    for (std::size_t i = 0; 3 * i < points_.size(); ++i) points_[i] = points_[3 * i];
    points_.resize((points_.size() + 2) / 3);
  }
  std::vector<double> among;
  for (const RatioPoint& a : points_) {
    for (const RatioPoint& b : points_) among.push_back(covariance(a, b));
  }
  process_.learn_through(among, cells.size(), [&](std::size_t number, std::span<double> between) {
    const PooledCell& cell = cells[number];
    std::ranges::transform(points_, between.begin(),
                           [&](const RatioPoint& other) { return covariance(cell.point, other); });
    return GaussianProcess::Datum{cell.weighted_sum / cell.weight,
                                  covariance(cell.point, cell.point) + (1 / cell.weight)};
  });
}

double RatioModel::covariance(const RatioPoint& a, const RatioPoint& b) const {
  const std::vector<double>& variances = process_.variances();
  double sum = 0;
  for_each_shared(a, b, [&](Term term, double share) { sum += variances[term] * share; });
  return sum;
}

Prediction RatioModel::predict(const Scenario& scenario) const {
  const RatioPoint asked = ratio_point(scenario);
  std::vector<double> covariances;
  covariances.reserve(points_.size());
  for (const RatioPoint& point : points_) covariances.push_back(covariance(asked, point));
  const auto [mean, explained] = process_.condition(covariances);
  const double noise = process_.variances().back();
  return {mean, std::max(covariance(asked, asked) - explained, 0.0) + noise};
}

}  // namespace ecocompute
