// What physics misses, on one chip with one engine: a sum of errors, each of which some machines,
// kernels, models or workloads share. See docs/advice.md.
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "advice/linear_model.hpp"
#include "advice/physics.hpp"

namespace ecocompute::physics {

/// A measurement or a question, by what it may share with others. Labels are hashes.
struct Case {
  Cost cost;
  std::size_t machine = 0, stack = 0, kernel = 0, precision = 0, model = 0, workload = 0;
  bool own = false;
  bool mixture = false;
  bool quantized = false;
  bool eager = false;
  /// Under arrivals that it keeps up with, whose pace is not the card's.
  bool paced = false;
  int cards = 1;
  /// Standard deviations for what nobody has measured the like of.
  double doubt = 0;
  double kernel_doubt = 0;
  double power_doubt = 0;
};

/// Measured over modelled, as natural logs for each token.
struct Residual {
  Case of;
  std::optional<double> time;
  std::optional<double> energy;
  double weight = 1;
  /// A row of the user's that the card alone cannot have given: its weights do not fit, so it tells
  /// nothing; or it outruns the bandwidth, and counts as reaching it.
  enum class Oddity : std::uint8_t { none, offloaded, too_fast } oddity = Oddity::none;
};

struct Normal {
  double mean = 0;
  double variance = 0;
};

/// Takes time in proportion to the rows. `constants` must outlive it.
class Residuals {
 public:
  /// The user's own come first in `rows`, and the newest of those first.
  Residuals(const std::vector<Residual>& rows, const Constants& constants);

  /// Of one new measurement.
  Normal time(const Case& asked) const;
  Normal energy(const Case& asked) const;
  Normal energy_ratio(const Case& arm, const Case& baseline) const;

 private:
  /// Wide terms get their weights first; an error without a weight counts as noise.
  enum Reach { wide, narrow, single };
  /// What one standard deviation of an error does to the logs of time and energy.
  struct Error {
    std::size_t id;
    Reach reach;
    double time, energy;
  };
  using Errors = std::vector<Error>;

  void measure_surprise(const std::vector<Residual>& rows);
  void choose_weights(const std::vector<Residual>& rows);
  Errors errors_of(const Case& of) const;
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
