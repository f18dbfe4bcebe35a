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
    "its saving is shown only by a single run, by speeds alone, or by unreliable runs";

/// What a format loses in quality. A figure that is unknown is absent.
struct Loss {
  std::optional<double> perplexity_percent;
  std::optional<double> kl_divergence;
};

/// The most that a format may lose where the user has set no limit.
inline constexpr Loss kDefaultCeiling{.perplexity_percent = 15, .kl_divergence = 0.15};
/// The most points of accuracy that a format may surely lose on the user's prompts.
inline constexpr double kMostAccuracyLost = 2;
/// A rise in perplexity below this many percent cannot be told from none.
inline constexpr double kNegligibleLossPercent = 0.05;
/// Formats whose energy is within this many percent of the least are told apart by their quality.
inline constexpr double kNearlyLeastPercent = 10;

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
  /// The change for each token.
  EnergyChange card;
  /// Present if the user's prompts were answered, even if the change for each answer is unknown.
  std::optional<EnergyChange> per_answer;
  /// Present if the host's power is known, even if the change at the wall is not. It is for each
  /// answer if there are answers.
  std::optional<EnergyChange> wall;
  /// Orders contenders that stand equally otherwise. The least is the best, and a later figure
  /// counts only where the earlier ones are equal. Unless the aim is `least_cost`, the first is the
  /// energy, in any unit.
  std::vector<double> costs;

  // Its quality. Only a measurement on this very model belongs here.
  std::optional<double> perplexity_delta_percent;
  std::optional<Divergence> divergence;
  /// The 95% interval of the change in correct answers, in points.
  std::optional<Interval> accuracy_interval;
  /// Whether those figures are against a quantized baseline, and not against 16 bits.
  bool scored_against_quantized = false;
  /// What the format costs other models of this size. It never opens or locks the gate.
  Loss typical_loss;
  /// A format that typically loses less, and yet was measured to lose too much of this model. Like
  /// the typical loss, it bears on the pick alone.
  std::string finer_format_that_failed;

  // Whether it fits the machine and the load.
  std::optional<std::string> cannot_run;
  std::optional<std::string> does_not_fit;
  /// Whether what does not fit still runs, with some of its weights on the host.
  bool offloaded = false;
  /// Whether the user ran that very workload on the card alone. The gate then asks for no more
  /// room.
  bool has_run_there = false;
  bool keeps_up = true;

  // The doubts about it.
  /// Why its figures carry no verdict at all.
  std::optional<std::string> withheld;
  /// It is false under load, and where it differs from its baseline in more than precision.
  bool speaks_of_quantizing = true;
  /// What speaks against its saving. It locks the gate, though it leaves the verdict as it is.
  std::optional<std::string> objection;
  /// It locks the gate, but not the pick, since it touches every format of the model alike.
  bool shape_is_guessed = false;
  /// So does a context that is longer than the model was made for.
  bool context_is_beyond_model = false;
};

/// The loss of quality that the user accepts. Either limit replaces the whole default ceiling.
struct QualityLimits {
  std::optional<double> max_perplexity_increase;
  std::optional<double> max_kl_divergence;

  bool are_set() const { return max_perplexity_increase || max_kl_divergence; }
};

/// The user's limits if there are any, and else the default ceiling.
Loss most_loss(const QualityLimits& limits);

/// Says which measured figure of quality is beyond the limits, if one is.
std::optional<std::string> find_measured_fault(const Contender& contender,
                                               const QualityLimits& limits);

/// The change that the gate and the pick follow: at the wall, or else for each answer, or else for
/// each token.
const EnergyChange& deciding_change(const Contender& contender);

Decision decide(const Contender& contender, const QualityLimits& limits);

/// Describes a measured result. It evidently ran and fitted.
Contender as_contender(const Measurement& result);

/// Decides about a row that is apart from its session, and so under the default ceiling.
Decision decide(const Measurement& row);

enum class PickAim {
  /// The least loss of quality among those with nearly the least energy. A format replaces the
  /// baseline only if its saving is sure, since a measurement can be repeated until it is.
  sure_saving,
  /// The same for advice, where the expected energy is all that there is to go by.
  likely_saving,
  /// The user has named what to minimize, so any format without an obstacle may win.
  least_cost,
};

/// The contenders' positions, from the best to the worst. The pick, if there is one, comes first.
std::vector<std::size_t> order_by_merit(std::span<const Contender> contenders,
                                        const QualityLimits& limits, PickAim aim);

/// The contenders' positions, from the least loss of quality to the greatest.
std::vector<std::size_t> order_by_loss(std::span<const Contender> contenders);

/// Whether the evidence shows that the contender at the first position costs less than the other.
using SurelyCheaper = std::function<bool(std::size_t, std::size_t)>;

/// The position of the one to use, followed by those that are tied with it, in the order in which
/// they were given. It is empty if none can be used.
std::vector<std::size_t> pick(std::span<const Contender> contenders, const QualityLimits& limits,
                              PickAim aim, const SurelyCheaper& surely_cheaper);

}  // namespace ecocompute
