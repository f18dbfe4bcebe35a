// What physics misses, on one chip with one engine: a sum of errors, each of which some machines,
// kernels, models or workloads share. See docs/predictions.md.
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "advice/physics/cost_model.hpp"
#include "advice/physics/linear_model.hpp"

namespace ecocompute::physics {

/// By this factor a card may want more power than is modelled.
inline constexpr double kWantsMore = 1.25;

/// A measurement or a question, described by what it may share with others. The labels are hashes.
struct Case {
  Cost cost;
  std::size_t machine = 0, stack = 0, kernel = 0, precision = 0, model = 0, workload = 0;
  /// The power limit, and the bandwidth of the host's memory.
  std::size_t limit = 0, host = 0;
  bool own = false;
  bool mixture = false;
  bool quantized = false;
  bool eager = false;
  /// Whether requests arrive at a rate that it keeps up with, so that they set the throughput and
  /// the card does not.
  bool paced = false;
  /// Marks a measurement with weights on the host, which says too little of the card.
  bool tells_only_of_host = false;
  int cards = 1;
  /// The logarithm of how far a lowered power limit lies below what the card may want.
  double limit_depth = 0;
  /// Standard deviations to add where little like this case was measured: for its time on every
  /// such chip and on one machine, for its kernel's time, for its power, and for what it offloads.
  double chip_extra_sd = 0;
  double extra_sd = 0;
  double kernel_extra_sd = 0;
  double power_extra_sd = 0;
  double offload_extra_sd = 0;
};

/// The natural logarithms of a measured time and energy for each token over the modelled ones.
struct Residual {
  Case of;
  std::optional<double> time;
  std::optional<double> energy;
  double weight = 1;
  /// Marks a row of the user's that is faster than the bandwidth allows, and so counts as reaching
  /// that limit.
  bool too_fast = false;
};

struct Normal {
  double mean = 0;
  double variance = 0;
};

/// Learns the errors of the cost model, in time that is linear in the number of rows. `constants`
/// must outlive it.
class Residuals {
 public:
  /// The user's own come first in `rows`, and the newest of those first.
  Residuals(const std::vector<Residual>& rows, const Constants& constants);

  /// The error to expect in the logarithm of one new measurement's time, energy or energy ratio.
  Normal time(const Case& asked) const;
  Normal energy(const Case& asked) const;
  Normal energy_ratio(const Case& arm, const Case& baseline) const;
  /// The mean of the error in the time of one phase of `asked`, which has these shares.
  double phase_time(Case asked, const TimeShares& shares) const;

 private:
  /// How many rows share an error. The linear model has a limited number of weights, which go to
  /// the widely shared errors first. An error without a weight counts as noise.
  enum Reach { wide, narrow, single };
  /// What one standard deviation of an error does to the logs of time and energy.
  struct Error {
    std::size_t id;
    Reach reach;
    double time, energy;
  };
  using Errors = std::vector<Error>;
  class ErrorList;

  void measure_surprise(const std::vector<Residual>& rows);
  void choose_weights(const std::vector<Residual>& rows);
  Errors error_terms(const Case& of) const;
  /// The known weights of `of_time` times the time plus `of_energy` times the energy, and the
  /// variance of the rest.
  std::pair<LinearModel::Sparse, double> split(const Errors& errors, double of_time,
                                               double of_energy) const;
  Normal predict(const Errors& errors, double of_time, double of_energy) const;

  std::vector<double> spreads_;
  /// How much further off than is usual the user's machine is: in time, in power, and by kernel.
  double surprise_ = 0;
  double power_surprise_ = 0;
  std::unordered_map<std::size_t, double> kernel_surprise_;
  std::unordered_map<std::size_t, std::size_t> places_;
  LinearModel model_;
};

}  // namespace ecocompute::physics
