// Power over time.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace ecocompute {

struct PowerSample {
  double t_s = 0;
  double watts = 0;
};

/// In ascending time. Failed reads are left out, never stored as zero.
using Trace = std::vector<PowerSample>;

/// The traces of one run, on a clock that starts before the model loads. Times and watts are
/// already rounded as the CSV files hold them, so that a figure recomputed from a file is the same.
struct RunTraces {
  /// Summed over the metered devices.
  Trace whole_run;
  /// The part of `whole_run` behind the energy figure.
  Trace window;
  /// Only where several devices are metered.
  std::vector<Trace> per_device;
  /// Failed reads over the whole run.
  int dropped_samples = 0;
  /// "load_start_s", "measure_end_s", ...
  std::map<std::string, double> phases;
};

}  // namespace ecocompute
