// Power over time, as a sensor read it, and the energy that follows from it.
#pragma once

#include <map>
#include <string>
#include <vector>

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

}  // namespace ecocompute
