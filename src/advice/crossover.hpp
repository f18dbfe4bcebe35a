// The size at which quantizing turns from a cost into a saving, on one card and stack.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/units.hpp"

namespace ecocompute {

class Regime;
struct Series;

inline constexpr const char* kCrossoverMethod =
    "where a straight line in size, between the log energy ratios of the two neighbouring measured "
    "sizes, passes zero for the last time";

struct CurvePoint {
  double params_b = 0;
  double delta_percent = 0;
  int n = 0;
};

enum class CurveShape { crosses, always_costs, always_saves, ends_in_cost, one_size };

const char* name_of(CurveShape shape);

struct Crossover {
  std::string gpu_model;
  std::string engine;
  std::string stack_id;
  std::string precision;
  int batch_size = 1;
  /// By size.
  std::vector<CurvePoint> points;
  CurveShape shape = CurveShape::one_size;
  int sign_changes = 0;
  /// Only where the shape is `crosses`.
  std::optional<double> threshold_b;
  /// The sizes around it at which advice cannot tell the sign, within the measured sizes.
  std::optional<Interval> interval;
  /// Its lengths and cards, where they are not the usual ones.
  std::string conditions;
};

/// Without engine and interval. Nothing if the series has no such rows.
std::optional<Crossover> find_crossover(const Series& series, const std::string& precision,
                                        int batch_size);

/// Adds the interval, which takes some hundred predictions.
void add_interval(Crossover& crossover, const Regime& regime, const Series& series);

}  // namespace ecocompute
