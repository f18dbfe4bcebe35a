// The one rule that decides about formats, for every command and interface. Its functions are pure:
// a caller describes each format as a Contender, and adds no rule of its own. See docs/decision.md.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "catalog/precision.hpp"
#include "model/measurement.hpp"
#include "model/verdict.hpp"

namespace ecocompute {

/// A change in energy against the baseline, in percent.
struct EnergyChange {
  std::optional<double> percent;
  std::optional<Interval> interval;
  /// Whether a saving vanishes without single pairs, doubted runs and speeds alone.
  bool saving_is_unproven = false;
};

/// Why a contender's gate is locked if its saving is unproven.
inline constexpr const char* kRestsOnWeakRows =
    "it rests on a single pair, on speeds alone, or on doubted or undecided runs";

/// All that is known of one format and bears on the decision. Every reason here is a clause.
struct Contender {
  /// An arm's label, or else the precision's name.
  std::string name;
  Precision precision;
  std::string baseline_name;
  Precision baseline;
  /// Whether it is itself what the others are compared with.
  bool is_baseline = false;

  // Its energy.
  bool has_evidence = true;
  EnergyChange card;
  /// Present if the host's power is known, even if the change at the wall is not.
  std::optional<EnergyChange> wall;
  /// Orders contenders that stand equally otherwise. The least is the best, and a later figure
  /// counts only where the earlier ones are equal.
  std::vector<double> costs;

  // Its quality. Only a measurement on this very model belongs here.
  std::optional<double> perplexity_delta_percent;

  // Whether it fits the machine and the load.
  std::optional<std::string> cannot_run;
  std::optional<std::string> does_not_fit;
  bool keeps_up = true;

  // The doubts about it.
  /// Why its figures carry no verdict at all.
  std::optional<std::string> withheld;
  /// It is false under load, and where it differs from its baseline in more than precision.
  bool speaks_of_quantizing = true;
  /// What locks the gate, though it leaves the verdict as it is.
  std::optional<std::string> objection;
};

/// The loss of quality that the user accepts.
struct QualityLimits {
  std::optional<double> max_perplexity_increase;
};

Decision decide(const Contender& contender, const QualityLimits& limits);

/// Describes a measured result. It evidently ran and fitted.
Contender as_contender(const Measurement& result);

/// Decides about a row that is apart from its session, and so has no limits.
Decision decide(const Measurement& row);

enum class PickAim {
  /// A format replaces the baseline only if the gate lets it.
  sure_saving,
  /// The user has named what to minimize, so any format without an obstacle may win.
  least_cost,
};

/// The contenders' positions, from the best to the worst.
std::vector<std::size_t> order_by_merit(std::span<const Contender> contenders,
                                        const QualityLimits& limits, PickAim aim);

/// Whether the evidence shows that the contender at the first position costs less than the other.
using SurelyCheaper = std::function<bool(std::size_t, std::size_t)>;

/// The position of the one to use, followed by those that are tied with it, in the order in which
/// they were given. It is empty if none can be used.
std::vector<std::size_t> pick(std::span<const Contender> contenders, const QualityLimits& limits,
                              PickAim aim, const SurelyCheaper& surely_cheaper);

}  // namespace ecocompute
