#include "model/decision.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>

#include "model/load.hpp"

namespace ecocompute {
namespace {

// Quality.

bool is_wider_than_baseline(const Contender& contender) {
  return contender.baseline.bits && contender.precision.bits > contender.baseline.bits;
}

/// Where a format is wider than a quantized baseline, their divergence is the baseline's loss, and
/// so it counts as a gain.
Loss measured_loss(const Contender& contender) {
  Loss loss{.perplexity_percent = contender.perplexity_delta_percent};
  if (contender.divergence) loss.kl_divergence = contender.divergence->kl_divergence;
  if (loss.kl_divergence && contender.scored_against_quantized && is_wider_than_baseline(contender))
    loss.kl_divergence = -*loss.kl_divergence;
  return loss;
}

/// Whether a measurement tells all that the format loses against 16 bits.
bool has_whole_loss(const Contender& contender) {
  const auto& divergence = contender.divergence;
  return !contender.scored_against_quantized &&
         (contender.perplexity_delta_percent || (divergence && divergence->kl_divergence &&
                                                 divergence->method == DivergenceMethod::exact));
}

/// A limit of the user's, or a measurement, takes the place of our own judgement of a format.
bool counts_as_ruinous(const Contender& contender, const QualityLimits& limits) {
  return contender.precision.ruins_quality() && !limits.are_set() && !has_whole_loss(contender);
}

/// Says which figure of `loss` is too high. `how` is an adverb with its space, or empty.
std::optional<std::string> find_excess(const Loss& loss, const QualityLimits& limits,
                                       const char* how) {
  const Loss most = most_loss(limits);
  const char* whose = limits.are_set() ? "your limit" : "the default limit";
  if (most.perplexity_percent && loss.perplexity_percent > most.perplexity_percent) {
    return fmt::format("it loses too much quality: perplexity {}rises {:.1f}%, over {} of {:g}%",
                       how, *loss.perplexity_percent, whose, *most.perplexity_percent);
  }
  if (most.kl_divergence && loss.kl_divergence > most.kl_divergence) {
    return fmt::format("it loses too much quality: its KL divergence is {}{:.3g}, over {} of {:g}",
                       how, *loss.kl_divergence, whose, *most.kl_divergence);
  }
  return std::nullopt;
}

/// `presumed` stands in for each figure that was not measured. The baseline needs no figure, since
/// a limit is relative to it.
std::optional<std::string> find_quality_fault(const Contender& contender,
                                              const QualityLimits& limits, Loss presumed) {
  if (auto fault = find_measured_fault(contender, limits)) return fault;
  if (counts_as_ruinous(contender, limits)) return "it ruins most models";
  const Loss measured = measured_loss(contender);
  // A measurement of either figure says more of this model than other models do.
  if (!limits.are_set() && has_whole_loss(contender)) return std::nullopt;
  if (measured.perplexity_percent) presumed.perplexity_percent.reset();
  if (measured.kl_divergence) presumed.kl_divergence.reset();
  if (auto excess = find_excess(presumed, limits, "typically ")) return excess;
  if (contender.is_baseline) return std::nullopt;
  if (limits.max_perplexity_increase && !measured.perplexity_percent &&
      !presumed.perplexity_percent)
    return "its quality was not measured, which fails your limit";
  if (limits.max_kl_divergence && !measured.kl_divergence && !presumed.kl_divergence)
    return "its KL divergence was not measured, which fails your limit";
  return std::nullopt;
}

/// A figure for each contender, by the best yardstick that all of them have. The least is the best,
/// and an unquantized baseline has the least of all.
std::vector<double> comparable_losses(const std::vector<const Contender*>& contenders) {
  using Yardstick = std::optional<double> (*)(const Contender&);
  const std::initializer_list<Yardstick> yardsticks{
      [](const Contender& each) { return measured_loss(each).kl_divergence; },
      [](const Contender& each) { return each.perplexity_delta_percent; },
      [](const Contender& each) { return each.typical_loss.perplexity_percent; },
      [](const Contender& each) { return std::optional(-each.precision.bits.value_or(0)); }};
  std::vector<double> losses;
  for (const Yardstick yardstick : yardsticks) {
    losses.clear();
    for (const Contender* each : contenders) {
      const bool is_lossless = each->is_baseline && each->precision.is_unquantized();
      if (const auto loss = is_lossless ? -HUGE_VAL : yardstick(*each)) losses.push_back(*loss);
    }
    if (losses.size() == contenders.size()) break;
  }
  return losses;
}

// The decision about one contender.

EnergyVerdict judge_energy(const Contender& contender, const EnergyChange& change) {
  if (contender.cannot_run) return EnergyVerdict::costs;
  const EnergyVerdict verdict = verdict_of(change.interval);
  const bool unproven = verdict == EnergyVerdict::saves && change.saving_is_unproven;
  return contender.withheld || unproven ? EnergyVerdict::uncertain : verdict;
}

Obstacle gravest_obstacle(const Contender& contender, bool has_quality_fault) {
  if (contender.cannot_run) return Obstacle::cannot_run;
  if (!contender.has_evidence) return Obstacle::no_evidence;
  if (has_quality_fault && contender.precision.ruins_quality()) return Obstacle::ruins_quality;
  if (contender.does_not_fit && !contender.offloaded) return Obstacle::does_not_fit;
  if (!contender.keeps_up) return Obstacle::cannot_keep_up;
  if (has_quality_fault) return Obstacle::fails_quality_limit;
  return contender.offloaded ? Obstacle::offloaded : Obstacle::none;
}

/// The gate fails closed: it opens only if none of these reasons holds.
std::optional<std::string> first_reason_to_lock(const Contender& contender,
                                                const QualityLimits& limits) {
  if (contender.cannot_run) return contender.cannot_run;
  if (!contender.has_evidence) return "there is no evidence of its energy here";
  if (contender.is_baseline)
    return contender.precision.is_unquantized() ? "it is not quantized" : "it is the baseline";
  // This comes first, since no further measurement of energy would change it.
  if (auto fault = find_measured_fault(contender, limits)) return fault;
  if (!contender.per_answer.value_or(contender.card).percent)
    return "nothing is known of its energy";
  if (contender.withheld) return contender.withheld;
  if (!contender.speaks_of_quantizing)
    return "it was measured under load, or differs from its baseline in more than the format";
  // An offloaded format's change is against a baseline that cannot run, so it is the lesser reason.
  if (contender.offloaded && !contender.has_run_there) return contender.does_not_fit;
  const EnergyChange& change = deciding_change(contender);
  if (!change.percent) return "its speed is unknown, and so is its energy at the wall";
  if (const EnergyVerdict sign = verdict_of(change.interval); sign != EnergyVerdict::saves) {
    return fmt::format("it {} energy{}{}", sign == EnergyVerdict::costs ? "costs" : "may cost",
                       contender.per_answer ? " per answer" : "",
                       contender.wall ? " at the wall" : "");
  }
  if (contender.objection) return contender.objection;
  if (contender.does_not_fit && !contender.has_run_there) return contender.does_not_fit;
  if (auto fault = find_quality_fault(contender, limits, /*presumed=*/{})) return fault;
  if (!contender.keeps_up) return "it cannot keep up with that rate";
  if (change.saving_is_unproven) return kRestsOnWeakRows;
  if (contender.context_is_beyond_model) return "the context is beyond the model's limit";
  if (contender.shape_is_guessed) return "the model's shape is only a guess";
  return std::nullopt;
}

std::string what_to_do(const Contender& contender, const QualityLimits& limits,
                       const Decision& decision) {
  if (decision.verdict == EnergyVerdict::uncertain) {
    const auto fault = find_measured_fault(contender, limits);
    return fault ? "But " + *fault + "." : "Uncertain.";
  }
  if (decision.verdict == EnergyVerdict::saves) {
    const auto& reason = decision.lock ? decision.lock : decision.quality_fault;
    return reason ? "But " + *reason + "." : "Quantize.";
  }
  return contender.baseline.ruins_quality() && !limits.are_set()
             ? "But " + contender.baseline_name + " ruins most models."
             : "Keep " + contender.baseline_name + ".";
}

// The pick among several.

using Positions = std::vector<std::size_t>;

Positions all_positions(std::size_t count) {
  Positions positions(count);
  std::iota(positions.begin(), positions.end(), 0);
  return positions;
}

/// Between equals the baseline wins, and then the name, so that the order given does not matter.
auto by_cost(const Contender& contender) {
  return std::make_tuple(std::cref(contender.costs), !contender.is_baseline,
                         std::string_view(contender.name));
}

/// Contenders with their decisions.
class Contest {
 public:
  Contest(std::span<const Contender> contenders, const QualityLimits& limits, PickAim aim)
      : contenders_(contenders), aim_(aim), order_(all_positions(contenders.size())) {
    for (const Contender& contender : contenders) decisions_.push_back(decide(contender, limits));
    std::ranges::stable_sort(order_, {}, [&](std::size_t at) {
      return std::pair(decisions_[at].obstacle, by_cost(contenders_[at]));
    });
  }

  /// From the slightest obstacle to the gravest, and then from the least cost up.
  const Positions& order() const { return order_; }

  /// Those that may be picked, with the cheapest first.
  Positions candidates() const {
    Positions found = least_hindered();
    if (aim_ != PickAim::least_cost &&
        std::ranges::any_of(found, [&](std::size_t at) { return is_baseline(at); }))
      std::erase_if(found, [&](std::size_t at) { return yields_to_baseline(at); });
    return found;
  }

  std::optional<std::size_t> winner() const {
    const Positions cheapest_first = candidates();
    if (cheapest_first.empty()) return std::nullopt;
    if (aim_ == PickAim::least_cost) return cheapest_first.front();
    const double least = energy(cheapest_first.front());
    std::vector<const Contender*> nearly_least;
    for (const std::size_t at : cheapest_first) {
      if (energy(at) <= least + (std::abs(least) * kNearlyLeastPercent / 100))
        nearly_least.push_back(&contenders_[at]);
    }
    const std::vector<double> losses = comparable_losses(nearly_least);
    return cheapest_first[std::ranges::min_element(losses) - losses.begin()];
  }

  /// Whether `other` would be as good a pick as `winner`, if it cost no more.
  bool is_otherwise_as_good(std::size_t other, std::size_t winner) const {
    if (aim_ == PickAim::least_cost) return true;
    const std::vector<double> losses =
        comparable_losses({&contenders_[other], &contenders_[winner]});
    return losses[0] <= losses[1];
  }

  /// Whether it lost to the baseline only for want of proof, and may yet save enough to win.
  bool may_yet_beat_baseline(std::size_t at) const {
    const auto& interval = deciding_change(contenders_[at]).interval;
    return aim_ == PickAim::sure_saving && decisions_[at].is_usable() && !is_baseline(at) &&
           decisions_[at].verdict == EnergyVerdict::uncertain &&
           (!interval || as_ratio(interval->low) * as_ratio(kNearlyLeastPercent) < 1);
  }

 private:
  bool is_baseline(std::size_t at) const { return contenders_[at].is_baseline; }
  double energy(std::size_t at) const { return contenders_[at].costs.at(0); }

  /// Those that fit, or else those that run offloaded.
  Positions least_hindered() const {
    Positions found = order_;
    std::erase_if(found, [&](std::size_t at) {
      const Obstacle obstacle = decisions_[at].obstacle;
      return obstacle > Obstacle::offloaded || obstacle != decisions_[order_.front()].obstacle;
    });
    return found;
  }

  /// A format that loses quality against a usable baseline must have a saving to show for it.
  bool yields_to_baseline(std::size_t at) const {
    const Contender& contender = contenders_[at];
    if (contender.is_baseline || is_wider_than_baseline(contender)) return false;
    const EnergyVerdict verdict = decisions_[at].verdict;
    if (contender.objection || contender.withheld || verdict == EnergyVerdict::costs) return true;
    if (aim_ == PickAim::likely_saving) return deciding_change(contender).saving_is_unproven;
    return verdict != EnergyVerdict::saves;
  }

  std::span<const Contender> contenders_;
  PickAim aim_;
  std::vector<Decision> decisions_;
  Positions order_;
};

}  // namespace

Loss most_loss(const QualityLimits& limits) {
  return limits.are_set() ? Loss{limits.max_perplexity_increase, limits.max_kl_divergence}
                          : kDefaultCeiling;
}

std::optional<std::string> find_measured_fault(const Contender& contender,
                                               const QualityLimits& limits) {
  Loss measured = measured_loss(contender);
  // The user's own limit is on the figure as it is reported.
  if (limits.max_kl_divergence && measured.kl_divergence)
    measured.kl_divergence = std::abs(*measured.kl_divergence);
  if (auto excess = find_excess(measured, limits, "")) return excess;
  const auto& change = contender.accuracy_interval;
  if (!change || change->high >= -kMostAccuracyLost) return std::nullopt;
  return fmt::format("it loses too much quality: it is at least {:.1f} points less accurate",
                     -change->high);
}

const EnergyChange& deciding_change(const Contender& contender) {
  if (contender.wall) return *contender.wall;
  return contender.per_answer ? *contender.per_answer : contender.card;
}

Decision decide(const Contender& contender, const QualityLimits& limits) {
  const bool advises = contender.speaks_of_quantizing && !contender.is_baseline;
  Decision decision{
      .card_verdict = judge_energy(contender, contender.per_answer.value_or(contender.card)),
      .verdict = judge_energy(contender, deciding_change(contender)),
      .recommendation =
          advises ? recommend(judge_energy(contender, contender.card)) : Recommendation::uncertain,
      .quality_fault = find_quality_fault(contender, limits, contender.typical_loss),
      .lock = first_reason_to_lock(contender, limits)};
  if (!decision.quality_fault && !contender.finer_format_that_failed.empty()) {
    decision.quality_fault =
        "even " + contender.finer_format_that_failed + " loses too much of this model's quality";
  }
  decision.obstacle = gravest_obstacle(contender, decision.quality_fault.has_value());
  decision.sentence = what_to_do(contender, limits, decision);
  return decision;
}

Contender as_contender(const Measurement& result) {
  const Comparison& comparison = result.comparison;
  Contender contender{.name = result.arm,
                      .precision = result.conditions.precision,
                      .baseline_name = comparison.baseline,
                      .baseline = comparison.baseline,
                      .card = {comparison.delta_percent, comparison.confidence_interval},
                      .perplexity_delta_percent = comparison.perplexity_delta_percent,
                      .accuracy_interval = result.answers->accuracy_interval,
                      .speaks_of_quantizing = result.conditions.precision != comparison.baseline &&
                                              in_precision_alone(comparison.differs_in) &&
                                              result.conditions.window != kLoadWindow};
  if (comparison.divergence) contender.divergence = *comparison.divergence;
  contender.scored_against_quantized =
      contender.baseline.bits && !contender.baseline.is_unquantized();
  if (result.answers || result.is_of_own_prompts())
    contender.per_answer = {result.answers->delta_percent, result.answers->confidence_interval};
  if (result.wall) contender.wall = {result.wall->delta_percent, result.wall->confidence_interval};
  if (result.is_withheld()) contender.withheld = result.withheld;
  return contender;
}

Decision decide(const Measurement& row) { return decide(as_contender(row), {}); }

std::vector<std::size_t> order_by_merit(std::span<const Contender> contenders,
                                        const QualityLimits& limits, PickAim aim) {
  const Contest contest(contenders, limits, aim);
  Positions order = contest.order();
  const auto winner = contest.winner();
  std::ranges::stable_partition(order, [&](std::size_t at) { return at == winner; });
  return order;
}

std::vector<std::size_t> order_by_loss(std::span<const Contender> contenders) {
  std::vector<const Contender*> all;
  for (const Contender& contender : contenders) all.push_back(&contender);
  const std::vector<double> losses = comparable_losses(all);
  Positions order = all_positions(contenders.size());
  std::ranges::stable_sort(
      order, {}, [&](std::size_t at) { return std::pair(losses[at], by_cost(contenders[at])); });
  return order;
}

std::vector<std::size_t> pick(std::span<const Contender> contenders, const QualityLimits& limits,
                              PickAim aim, const SurelyCheaper& surely_cheaper) {
  const Contest contest(contenders, limits, aim);
  const auto winner = contest.winner();
  if (!winner) return {};
  const Positions candidates = contest.candidates();
  const auto is_tied = [&](std::size_t other) {
    if (std::ranges::count(candidates, other) == 0)
      return contenders[*winner].is_baseline && contest.may_yet_beat_baseline(other);
    return contest.is_otherwise_as_good(other, *winner) && !surely_cheaper(*winner, other);
  };
  Positions picked{*winner};
  for (std::size_t other = 0; other < contenders.size(); ++other) {
    if (other != *winner && is_tied(other)) picked.push_back(other);
  }
  return picked;
}

}  // namespace ecocompute
