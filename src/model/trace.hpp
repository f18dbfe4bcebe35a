// Power over time, as a sensor read it, and the energy that follows from it.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "base/units.hpp"

namespace ecocompute {

struct PowerSample {
  double t_s = 0;
  double watts = 0;
};

/// Samples in ascending time. Failed reads are left out, never stored as zero.
using Trace = std::vector<PowerSample>;

/// The traces of one run, on a clock that starts before the model loads. Times and watts are
/// already rounded as the CSV files hold them, so that a figure recomputed from a file is the same.
struct RunTraces {
  /// The power throughout the run, summed over the metered devices.
  Trace whole_run;
  /// The part of `whole_run` behind the energy figure.
  Trace window;
  /// One trace for each device. It is filled only where several devices are metered.
  std::vector<Trace> per_device;
  /// The number of reads that failed over the whole run.
  int dropped_samples = 0;
  /// When each phase of the run began or ended, under keys such as "load_start_s" and
  /// "measure_end_s".
  std::map<std::string, double> phases;
};

// The energy and the mean power of a trace.

/// One step of the rule trapezoid-csv-v1. Validators recompute the sum to a microjoule, so the
/// order of the operations is part of the format.
constexpr double trapezoid(const PowerSample& from, const PowerSample& to) {
  return ((from.watts + to.watts) / 2) * (to.t_s - from.t_s);
}

/// The energy from the first sample to the last, with nothing added at either edge.
Joules integrate(std::span<const PowerSample> samples);

/// The plain mean of one sample or more, not weighted by time.
double mean_watts(std::span<const PowerSample> samples);

}  // namespace ecocompute
