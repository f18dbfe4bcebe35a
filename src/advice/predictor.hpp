// Physics, corrected by every measurement on the asked chip and engine, the user's own above all.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "advice/cases.hpp"
#include "advice/setting.hpp"
#include "catalog/name_cache.hpp"
#include "catalog/precision.hpp"
#include "evidence/evidence.hpp"

namespace ecocompute::physics {

/// The asked workload in one format.
struct Estimate {
  Kernel kernel;
  Case of;
  /// For each output token, within the card's bandwidth and power limit.
  double seconds = 0;
  double joules = 0;
  Interval seconds_interval;
  Interval joules_interval;
  /// Between two tokens of one sequence.
  double step_seconds = 0;
  /// Whether the asked rate is more than it can serve.
  bool saturated = false;
  /// How far the energy's log may be off, 95 times in 100.
  double energy_half_width = 0;
  double time_half_width = 0;
  /// False for a device of which only the user's speeds are known.
  bool knows_energy = true;
  /// How many of the user's rows with a speed and no energy it learnt from.
  int own_speeds = 0;
  /// Whether any of the user's rows was so; see Residual::Oddity.
  bool own_offloaded = false;
  bool own_too_fast = false;
  const Residuals* learnt = nullptr;
};

/// The same for the log of their energies' ratio. Both are from one question.
double ratio_half_width(const Estimate& arm, const Estimate& baseline);

/// Safe to share between threads. It reads and learns what a question needs, and keeps that.
class Predictor {
 public:
  /// Learns from the `chosen` rows of `evidence`, which must outlive this.
  Predictor(const Evidence& evidence, MeasurementList chosen);

  /// Whether it has the measurements to compare formats by. Tables of comparisons alone do not.
  bool compares() const { return compares_; }
  const Constants& constants() const { return constants_ ? *constants_ : Constants::bundled(); }

  /// `stack_id` is the stack that the answer is for, or empty.
  std::optional<Estimate> estimate(const Question& question, const Precision& precision,
                                   std::string_view stack_id) const;

  /// A few of those without a comparison, the user's own first.
  std::vector<record::Measurement> nearest(const Question& question, bool own_only) const;
  /// Whether the user has a speed without an energy for the asked card, engine and precision.
  bool has_own_speed(const Question& question) const;

 private:
  struct Group;
  /// Stored energies count only for workloads like their own.
  using Workload = std::pair<Band, bool>;
  struct Known {
    MeasurementList comparisons;
    MeasurementList measurements;
    /// By the id of each card that has stored rows.
    std::map<std::string, std::set<Workload>> stored;
  };
  using ChipKey = std::pair<std::string, std::string>;

  Known known_of(const ChipKey& chip) const;
  const Group& group_for(const Question& question) const;
  std::shared_ptr<const Group> learn(const ChipKey& chip, const std::string& card_id,
                                     const std::optional<Workload>& workload) const;
  const std::vector<record::Measurement>& published_like(const Question& question) const;

  const Evidence& evidence_;
  MeasurementList chosen_;
  bool compares_;
  std::unique_ptr<const Constants> constants_;

  /// Guards the rest.
  mutable std::mutex mutex_;
  mutable NameCache names_;
  mutable std::map<ChipKey, Known> by_chip_;
  mutable std::map<std::tuple<ChipKey, std::string, std::optional<Workload>>,
                   std::shared_ptr<const Group>>
      groups_;
  mutable std::map<std::pair<std::string, std::string>, std::vector<record::Measurement>>
      by_format_;
};

}  // namespace ecocompute::physics
