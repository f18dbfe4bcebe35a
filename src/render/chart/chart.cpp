#include "render/chart/chart.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace ecocompute::page {
namespace {

/// Keeps the arithmetic finite whatever a file says.
constexpr double kLargestDrawn = 1e12;
/// An axis of changes turns logarithmic once its largest ratio is this many times its smallest.
constexpr double kWidestLinearRange = 2.5;
/// An axis of magnitudes does so at this ratio.
constexpr double kWidestLinearMagnitudes = 12;
/// No axis of changes reaches past a thousandth or a thousand times, in percent.
constexpr Interval kDrawnChanges{-99.9, 99'900};

}  // namespace

void Extent::add(double value) {
  if (!std::isfinite(value)) return;
  low = std::min(low, value);
  high = std::max(high, value);
}

void Extent::add(const Interval& interval) {
  add(interval.low);
  add(interval.high);
}

Axis Axis::amounts(const Extent& values, std::string title) {
  Axis axis(Kind::amounts, std::move(title));
  if (values.high > 1 / kLargestDrawn) axis.high_ = axis.linearized(values.high);
  return axis;
}

Axis Axis::magnitudes(const Extent& values, std::string title) {
  if (values.low <= 0 || values.high <= kWidestLinearMagnitudes * values.low)
    return amounts({0, 1.15 * values.high}, std::move(title));
  Axis axis(Kind::magnitudes, std::move(title) + ", log scale");
  axis.span(values.low, values.high, 0.08);
  return axis;
}

Axis Axis::changes(Extent percent, std::string title) {
  percent.add({-0.5, 0.5});
  percent = {std::max(percent.low, kDrawnChanges.low), std::min(percent.high, kDrawnChanges.high)};
  const bool wide = 100 + percent.high > kWidestLinearRange * (100 + percent.low);
  Axis axis(wide ? Kind::ratios : Kind::changes, std::move(title));
  if (wide) axis.title_ += ", log scale";
  axis.span(percent.low, percent.high, wide ? 0.05 : 0.12);
  return axis;
}

Axis Axis::divergences(const Extent& nats) {
  Axis axis(Kind::roots, "KL divergence, square-root scale");
  axis.span(0, std::max(nats.high, 0.001), 0.12);
  return axis;
}

Axis Axis::sizes(const Extent& params_b) {
  Axis axis(Kind::sizes, "Parameters, log scale");
  axis.span(std::clamp(params_b.low, 1e-6, 0.5), std::clamp(params_b.high, 10.0, 1e4), 0.06);
  return axis;
}

void Axis::span(double low, double high, double padding) {
  const double margin = padding * (linearized(high) - linearized(low));
  low_ = linearized(low) - margin;
  high_ = linearized(high) + margin;
}

double Axis::linearized(double value) const {
  if (std::isnan(value)) return 0;
  if (kind_ == Kind::ratios) value = as_ratio(value);
  if (kind_ == Kind::ratios || kind_ == Kind::sizes || kind_ == Kind::magnitudes)
    return std::log(std::clamp(value, 1 / kLargestDrawn, kLargestDrawn));
  if (kind_ == Kind::roots) return std::sqrt(std::clamp(value, 0.0, kLargestDrawn));
  return std::clamp(value, -kLargestDrawn, kLargestDrawn);
}

double Axis::share(double value) const {
  if (std::isinf(value)) return value > 0 ? 1 : 0;
  return std::clamp((linearized(value) - low_) / (high_ - low_), 0.0, 1.0);
}

int Axis::beyond(double value) const {
  if (value > kLargestDrawn || linearized(value) > high_) return 1;
  return linearized(value) < low_ ? -1 : 0;
}

double Axis::value_at(double share) const {
  const double straight = std::lerp(low_, high_, share);
  if (kind_ == Kind::ratios) return percent_change(std::exp(straight));
  if (kind_ == Kind::roots) return straight * straight;
  return kind_ == Kind::sizes || kind_ == Kind::magnitudes ? std::exp(straight) : straight;
}

std::vector<double> Axis::even_steps(double most) const {
  const double least_step = std::max(least_step_, (high_ - low_) / std::max(most, 1.0));
  const double decade = std::pow(10, std::floor(std::log10(least_step)));
  double step = 10 * decade;
  for (const double factor : {5.0, 2.0, 1.0}) {
    if (factor * decade >= least_step) step = factor * decade;
  }
  std::vector<double> values;
  for (long i = std::lround(std::ceil(low_ / step)); static_cast<double>(i) * step <= high_; ++i) {
    values.push_back(static_cast<double>(i) * step);
  }
  return values;
}

std::string Axis::label(double value) const {
  if (kind_ == Kind::amounts || kind_ == Kind::magnitudes || kind_ == Kind::roots || value == 0)
    return fmt::format("{:g}", value);
  if (kind_ == Kind::sizes) return fmt::format("{:g}B", value);
  return fmt::format("{}{:g}%", value < 0 ? "−" : "+", std::abs(value));
}

std::vector<Tick> Axis::ticks(double length, double gap) const {
  // A logarithmic axis tries these values in order, and keeps those that have room.
  std::vector<double> candidates{1, 10, 100, 0.1, 1000, 0.01, 0.001, 3, 30, 0.3, 300, 0.03, 0.5};
  if (kind_ == Kind::ratios) {
    candidates = {0, -50, 100, -75, 300, -90, 900, -99, 9900, -25, 50, 200, 500, -97, 2900, 25};
  } else if (kind_ == Kind::roots) {
    candidates = {0, 1, 0.1, 0.01, 10, 0.5, 0.05, 5, 2, 0.2, 0.02, 0.001, 0.005, 0.15, 0.3, 0.0001};
  } else if (kind_ == Kind::magnitudes) {
    candidates.clear();
    for (const double factor : {1.0, 3.0}) {
      for (int power = -4; power <= 9; ++power) candidates.push_back(factor * std::pow(10, power));
    }
  } else if (kind_ != Kind::sizes) {
    candidates = even_steps(length / gap);
  }
  std::vector<Tick> chosen;
  for (const double value : candidates) {
    const auto crowds = [&](const Tick& tick) {
      return std::abs(share(tick.value) - share(value)) * length < 0.8 * gap;
    };
    const bool inside = linearized(value) >= low_ && linearized(value) <= high_;
    if (inside && std::ranges::none_of(chosen, crowds)) chosen.push_back({value, label(value)});
  }
  return chosen;
}

}  // namespace ecocompute::page
