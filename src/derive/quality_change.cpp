#include "derive/quality_change.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "analysis/answer_results.hpp"
#include "analysis/intervals.hpp"
#include "analysis/quality.hpp"
#include "base/excerpt.hpp"

namespace ecocompute {
namespace {

/// A general limit is chosen with energy in mind, and may be 0. Another build's arithmetic moves
/// quality a little, so it never holds quality more tightly than this.
constexpr double kLeastGeneralLimitPercent = 2;

/// One arm in one session.
struct ScoredArm {
  const Session& session;
  const Measurement& result;

  const ArmFacts& facts() const { return session.arm_facts(result.arm); }
};

/// Why two figures do not compare, as a clause; nothing if they do.
using Mismatch = std::optional<std::string>;

Mismatch text_mismatch(const ScoredArm& before, const ScoredArm& after) {
  const auto digest = [](const Session& session) {
    return session.corpus ? session.corpus->sha256 : "";
  };
  if (digest(before.session) == digest(after.session)) return std::nullopt;
  return "it was scored on another text";
}

Mismatch baseline_mismatch(const Session& before, const Session& after) {
  const Precision was = before.plan.baseline().precision;
  const Precision is = after.plan.baseline().precision;
  if (!was.counts_as(is))
    return fmt::format("its baseline was {} before, and is {} after", excerpt(was.name),
                       excerpt(is.name));
  const auto& old_file = before.arm_facts(before.plan.baseline().label).sha256;
  const auto& new_file = after.arm_facts(after.plan.baseline().label).sha256;
  if (!is.is_unquantized() && old_file && new_file && old_file != new_file)
    return "its quantized baseline is another file";
  return std::nullopt;
}

Mismatch divergence_change(const ScoredArm& before, const ScoredArm& after, QualityChange& change) {
  const Divergence& was = *before.result.comparison.divergence;
  const Divergence& is = *after.result.comparison.divergence;
  if (auto mismatch = text_mismatch(before, after)) return mismatch;
  if (was.method != is.method)
    return fmt::format("its method was {} before, and is {} after", name_of(was.method),
                       name_of(is.method));
  if (auto mismatch = baseline_mismatch(before.session, after.session)) return mismatch;
  if (was.tokens != is.tokens) return "it was scored on other tokens";
  change.change = *change.after - *change.before;
  if (before.facts().divergence && after.facts().divergence) {
    change.confidence_interval =
        mean_change_interval(after.facts().divergence->kl, before.facts().divergence->kl);
  }
  return std::nullopt;
}

Mismatch perplexity_change(const ScoredArm& before, const ScoredArm& after, QualityChange& change) {
  if (auto mismatch = text_mismatch(before, after)) return mismatch;
  const Quality was = before.facts().quality.value_or(Quality());
  const Quality is = after.facts().quality.value_or(Quality());
  if (was.tokens != is.tokens || was.window != is.window || was.bos != is.bos)
    return "it was scored on other tokens";
  change.change = percent_change(*change.after / *change.before);
  change.confidence_interval = perplexity_change_interval(is, was);
  return std::nullopt;
}

/// The sessions have the same prompts, or they would not be compared at all.
Mismatch accuracy_change(const ScoredArm& before, const ScoredArm& after, QualityChange& change) {
  change.change = *change.after - *change.before;
  const auto first_answers = [](const ScoredArm& arm) {
    const auto pairs =
        answered_pairs(arm.session, arm.result.arm, arm.session.plan.baseline().label);
    return pairs.empty() ? std::vector<AnswerFigures>() : pairs.front().own->answers;
  };
  const std::vector<AnswerFigures> was = first_answers(before);
  const std::vector<AnswerFigures> is = first_answers(after);
  if (was.size() != is.size()) return "it answered another number of prompts";
  int graded = 0, lost = 0, gained = 0;
  for (std::size_t i = 0; i < was.size(); ++i) {
    if (!was[i].correct || !is[i].correct) continue;
    ++graded;
    if (was[i].correct != is[i].correct) ++(*is[i].correct ? gained : lost);
  }
  if (graded > 0) change.confidence_interval = paired_share_interval(lost, gained, graded);
  return std::nullopt;
}

struct MetricRule {
  QualityMetric metric;
  std::optional<double> (*figure)(const Measurement&);
  Mismatch (*compare)(const ScoredArm&, const ScoredArm&, QualityChange&);
  std::optional<double> RegressionLimits::* own_limit;
  /// The limit that a general one of so many percent comes to.
  double (*from_percent)(double);
};

constexpr std::array<MetricRule, 3> kMetricRules{{
    {QualityMetric::kl_divergence,
     [](const Measurement& of) { return of.comparison.divergence->kl_divergence; },
     divergence_change, &RegressionLimits::kl_divergence,
     // The divergence that goes with such a rise in perplexity.
     [](double percent) { return std::log(as_ratio(percent)); }},
    {QualityMetric::perplexity, [](const Measurement& of) { return of.perplexity; },
     perplexity_change, &RegressionLimits::perplexity_percent,
     [](double percent) { return percent; }},
    {QualityMetric::accuracy, [](const Measurement& of) { return of.answers->correct_percent; },
     accuracy_change, &RegressionLimits::accuracy_points, [](double percent) { return percent; }},
}};

QualityChange change_in_metric(const MetricRule& rule, const ScoredArm& before,
                               const ScoredArm& after, const RegressionLimits& limits) {
  QualityChange change{.arm = before.result.arm,
                       .metric = rule.metric,
                       .before = rule.figure(before.result),
                       .after = rule.figure(after.result),
                       .limit = limits.*rule.own_limit,
                       .must_be_judged = (limits.*rule.own_limit).has_value()};
  if (!change.limit && limits.percent)
    change.limit = rule.from_percent(std::max(*limits.percent, kLeastGeneralLimitPercent));
  if (!change.before || !change.after) {
    change.withheld = fmt::format("it was not measured {}", change.before  ? "after"
                                                            : change.after ? "before"
                                                                           : "in either session");
    return change;
  }
  change.from_top_tokens = rule.metric == QualityMetric::kl_divergence &&
                           after.result.comparison.divergence->method == DivergenceMethod::top_k;
  change.withheld = rule.compare(before, after, change);
  if (change.withheld && change.must_be_judged) {
    throw invalid_input(fmt::format("{}'s {} cannot be compared: {}", excerpt(change.arm),
                                    in_words(rule.metric), *change.withheld),
                        "Measure both with the same --quality-text, baseline and engine.");
  }
  return change;
}

}  // namespace

std::vector<QualityChange> compare_arms_quality(const Session& before, const Session& after,
                                                const RegressionLimits& limits) {
  // Quality is the same at every level of load.
  const auto earlier = before.results_at(before.plan.levels().front());
  const auto later = after.results_at(after.plan.levels().front());
  std::vector<QualityChange> changes;
  for (const MetricRule& rule : kMetricRules) {
    for (const Measurement& was : earlier) {
      const auto is = std::ranges::find(later, was.arm, &Measurement::arm);
      if (is == later.end()) continue;
      // A baseline has no divergence, so alone it leaves a limit on that nothing to judge.
      if (rule.metric == QualityMetric::kl_divergence && before.is_baseline(was) &&
          after.is_baseline(*is) && earlier.size() > 1) {
        continue;
      }
      QualityChange change = change_in_metric(rule, {before, was}, {after, *is}, limits);
      if (change.before || change.after || change.must_be_judged)
        changes.push_back(std::move(change));
    }
  }
  return changes;
}

}  // namespace ecocompute
