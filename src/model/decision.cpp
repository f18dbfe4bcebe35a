#include "model/decision.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>

#include "model/load.hpp"

namespace ecocompute {
namespace {

/// Below this width the loss of quality grows quickly, while the energy falls little.
constexpr double kLeastPreferredBits = 4;

/// A limit that the user gave takes the place of our own judgement of a format.
bool counts_as_ruinous(const Precision& precision, const QualityLimits& limits) {
  return precision.ruins_quality() && !limits.max_perplexity_increase;
}

/// Only a measurement meets a limit. The baseline meets any, as the limit is relative to it.
std::optional<std::string> find_quality_fault(const Contender& contender,
                                              const QualityLimits& limits) {
  if (counts_as_ruinous(contender.precision, limits)) return "it ruins most models";
  const auto& limit = limits.max_perplexity_increase;
  if (!limit || contender.is_baseline) return std::nullopt;
  const auto& rise = contender.perplexity_delta_percent;
  if (!rise) return "its quality was not measured, which fails your limit";
  if (*rise <= *limit) return std::nullopt;
  return fmt::format("perplexity rises {:.1f}%, over your limit of {:g}%", *rise, *limit);
}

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
  if (contender.does_not_fit) return Obstacle::does_not_fit;
  if (!contender.keeps_up) return Obstacle::cannot_keep_up;
  return has_quality_fault ? Obstacle::fails_quality_limit : Obstacle::none;
}

/// The gate fails closed: it opens only if none of these reasons holds.
std::optional<std::string> first_reason_to_lock(const Contender& contender,
                                                const Decision& decision) {
  if (contender.cannot_run) return contender.cannot_run;
  if (!contender.has_evidence) return "there is no evidence";
  if (contender.is_baseline) return "it is not quantized";
  if (!contender.card.percent) return "nothing is known of its energy";
  if (contender.withheld) return contender.withheld;
  if (!contender.speaks_of_quantizing) return "it is no comparison of precisions alone";
  const EnergyChange& change = contender.wall ? *contender.wall : contender.card;
  if (!change.percent) return "its speed is unknown, and so is the host's energy";
  if (const EnergyVerdict sign = verdict_of(change.interval); sign != EnergyVerdict::saves) {
    return fmt::format("it {} energy{}", sign == EnergyVerdict::costs ? "costs" : "may cost",
                       contender.wall ? " at the wall" : "");
  }
  if (contender.objection) return contender.objection;
  if (contender.does_not_fit) return contender.does_not_fit;
  if (decision.quality_fault) return decision.quality_fault;
  if (!contender.keeps_up) return "it cannot keep up with that rate";
  if (change.saving_is_unproven) return kRestsOnWeakRows;
  return std::nullopt;
}

std::string closing_sentence(const Contender& contender, const QualityLimits& limits,
                             const Decision& decision) {
  if (decision.verdict == EnergyVerdict::uncertain) return "Uncertain.";
  if (decision.verdict == EnergyVerdict::saves)
    return decision.lock ? "But " + *decision.lock + "." : "Quantize.";
  return counts_as_ruinous(contender.baseline, limits)
             ? "But " + contender.baseline_name + " ruins most models."
             : "Keep " + contender.baseline_name + ".";
}

/// How a contender stands before its costs are looked at. The least is the best.
struct Merit {
  enum class Role { may_win, fallback, locked };

  Obstacle obstacle = Obstacle::none;
  Role role = Role::may_win;
  /// Whether it has under four bits, and no limit of the user's vouches for its quality.
  bool is_narrow = false;

  auto operator<=>(const Merit&) const = default;
};

Merit weigh(const Contender& contender, const QualityLimits& limits, PickAim aim) {
  const Decision decision = decide(contender, limits);
  Merit merit{decision.obstacle};
  if (aim == PickAim::least_cost) return merit;
  if (decision.lock)
    merit.role = contender.is_baseline ? Merit::Role::fallback : Merit::Role::locked;
  const bool vouched_for = limits.max_perplexity_increase && !decision.quality_fault;
  merit.is_narrow =
      !vouched_for && contender.precision.bits.value_or(HUGE_VAL) < kLeastPreferredBits;
  return merit;
}

}  // namespace

Decision decide(const Contender& contender, const QualityLimits& limits) {
  const EnergyVerdict card = judge_energy(contender, contender.card);
  const bool advises = contender.speaks_of_quantizing && !contender.is_baseline;
  Decision decision{.card_verdict = card,
                    .verdict = contender.wall ? judge_energy(contender, *contender.wall) : card,
                    .recommendation = advises ? recommend(card) : Recommendation::uncertain,
                    .quality_fault = find_quality_fault(contender, limits),
                    .lock = std::nullopt};
  decision.obstacle = gravest_obstacle(contender, decision.quality_fault.has_value());
  decision.lock = first_reason_to_lock(contender, decision);
  decision.sentence = closing_sentence(contender, limits, decision);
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
                      .speaks_of_quantizing = result.conditions.precision != comparison.baseline &&
                                              in_precision_alone(comparison.differs_in) &&
                                              result.conditions.window != kLoadWindow};
  if (result.wall) contender.wall = {result.wall->delta_percent, result.wall->confidence_interval};
  if (result.is_withheld()) contender.withheld = result.withheld;
  return contender;
}

Decision decide(const Measurement& row) { return decide(as_contender(row), {}); }

std::vector<std::size_t> order_by_merit(std::span<const Contender> contenders,
                                        const QualityLimits& limits, PickAim aim) {
  std::vector<Merit> merits;
  for (const Contender& contender : contenders) merits.push_back(weigh(contender, limits, aim));
  std::vector<std::size_t> order(contenders.size());
  std::iota(order.begin(), order.end(), 0);
  // Between equals the baseline wins, and then the name, so that the order given does not matter.
  std::ranges::stable_sort(order, {}, [&](std::size_t at) {
    const Contender& contender = contenders[at];
    return std::make_tuple(merits[at], std::cref(contender.costs), !contender.is_baseline,
                           std::string_view(contender.name));
  });
  return order;
}

std::vector<std::size_t> pick(std::span<const Contender> contenders, const QualityLimits& limits,
                              PickAim aim, const SurelyCheaper& surely_cheaper) {
  if (contenders.empty()) return {};
  const std::size_t leader = order_by_merit(contenders, limits, aim).front();
  const Merit best = weigh(contenders[leader], limits, aim);
  if (best.obstacle != Obstacle::none || best.role == Merit::Role::locked) return {};

  const auto is_tied = [&](std::size_t other) {
    if (best.role == Merit::Role::may_win)
      return weigh(contenders[other], limits, aim) == best && !surely_cheaper(leader, other);
    // The baseline is kept for want of a sure saving, so it beats only what surely costs more.
    const Decision decision = decide(contenders[other], limits);
    return decision.is_usable() && decision.verdict != EnergyVerdict::costs;
  };
  std::vector<std::size_t> picked{leader};
  for (std::size_t other = 0; other < contenders.size(); ++other) {
    if (other != leader && is_tied(other)) picked.push_back(other);
  }
  return picked;
}

}  // namespace ecocompute
