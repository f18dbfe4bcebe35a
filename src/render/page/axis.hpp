// A chart as data, for every output that draws one. It begins with the axis, which maps a value to
// its position along one side of the chart.
#pragma once

#include <cmath>
#include <string>
#include <vector>

#include "core/units.hpp"

namespace ecocompute::page {

/// The span of the finite values added so far.
struct Extent {
  double low = HUGE_VAL;
  double high = -HUGE_VAL;

  void add(double value);
  void add(const Interval& interval);
};

struct Tick {
  double value = 0;
  std::string label;
};

class Axis {
 public:
  /// An axis of amounts from 0 to 1, with no title.
  Axis() = default;
  /// A linear axis from 0 to the largest of the values.
  static Axis amounts(const Extent& values, std::string title);
  /// Changes in percent, with 0 in view. Over a wide range it is logarithmic in the ratio, so that
  /// half and double lie equally far from 0, and its title says so.
  static Axis changes(Extent percent, std::string title);
  /// A logarithmic axis of model sizes, in billions of parameters.
  static Axis sizes(const Extent& params_b);

  /// The value's position along the axis, from 0 to 1. A value outside it is put at the nearer end.
  double share(double value) const;
  double value_at(double share) const;
  /// Whether the value lies between the ends, and so is drawn at its true place.
  bool shows(double value) const { return share(value) > 0 && share(value) < 1; }
  /// Ticks at round values, about `gap` pixels or more apart on an axis of `length` pixels.
  std::vector<Tick> ticks(double length, double gap) const;

  const std::string& title() const { return title_; }
  bool shows_changes() const { return kind_ == Kind::changes || kind_ == Kind::ratios; }

 private:
  enum class Kind { amounts, changes, ratios, sizes };

  Axis(Kind kind, std::string title) : kind_(kind), title_(std::move(title)) {}

  double straightened(double value) const;
  void span(double low, double high, double padding);
  std::vector<double> even_steps(double most) const;
  std::string label_of(double value) const;

  Kind kind_ = Kind::amounts;
  std::string title_;
  /// The ends of the axis; on a logarithmic axis, their logarithms.
  double low_ = 0;
  double high_ = 1;
};

}  // namespace ecocompute::page
