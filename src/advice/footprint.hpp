// Advice scaled to a day's generation, for the GPU and, if its power is given, the host. Cooling
// and idle time are not in it.
#pragma once

#include <optional>

#include "advice/advice.hpp"

namespace ecocompute {

struct DailyAmount {
  double baseline = 0;
  double quantized = 0;
  /// The interval of the change, from that of the change in energy. It leaves out the error of the
  /// baseline itself.
  Interval change_interval;

  double change() const { return quantized - baseline; }
};

struct Footprint {
  DailyAmount kwh;
  std::optional<DailyAmount> money;
  std::optional<DailyAmount> kg_co2;
};

/// Returns nothing unless the question gives the daily usage and the advice has an energy figure.
std::optional<Footprint> daily_footprint(const Advice& advice);

}  // namespace ecocompute
