// Advice scaled to a day's generation, for the GPU and, if its power is given, the host. Cooling is
// not in it, and idle time is only where requests arrive at a rate.
#pragma once

#include <optional>
#include <string>

#include "advice/advice.hpp"

namespace ecocompute {

/// The day of a question whose other settings are in place, or nothing if none of the three is
/// given. A rate gives the day's tokens. Throws a usage error if they are missing, or contradict
/// the rate.
std::optional<Usage> daily_usage(const Question& question, std::optional<double> tokens_per_day,
                                 std::optional<double> price_per_kwh,
                                 std::optional<double> grams_co2_per_kwh);

struct DailyAmount {
  double baseline = 0;
  double quantized = 0;
  /// The interval of the change, from that of the change in energy. It leaves out the error of the
  /// baseline itself.
  Interval change_interval;

  double change() const { return quantized - baseline; }
};

struct Footprint {
  /// The output tokens that the totals are for. Where the format cannot keep up with the rate, they
  /// are only those that it serves.
  double tokens = 0;
  /// How many copies of the asked cards it takes to generate so many in a day, with the format and
  /// with its baseline. They are absent where the speed is unknown.
  std::optional<double> replicas;
  std::optional<double> baseline_replicas;
  DailyAmount kwh;
  std::optional<DailyAmount> money;
  std::optional<DailyAmount> kg_co2;
};

/// Returns nothing unless the question gives the daily usage and the advice has an energy figure.
std::optional<Footprint> daily_footprint(const Advice& advice);

/// Says so if the day that was asked for is more than the cards can generate.
std::optional<Note> overfull_day_note(const Advice& advice);

}  // namespace ecocompute
