#include "derive/session_change.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "analysis/answer_results.hpp"
#include "analysis/decision.hpp"
#include "analysis/intervals.hpp"
#include "analysis/latency.hpp"
#include "analysis/missing_results.hpp"
#include "analysis/results.hpp"
#include "analysis/session_terms.hpp"
#include "analysis/statistics.hpp"
#include "base/excerpt.hpp"
#include "derive/quality_change.hpp"
#include "derive/session_differences.hpp"

namespace ecocompute {
namespace {

constexpr double kDriftsInAClearRise = 4;
/// Other programs' share of the CPUs that earns a note. A session's own warning of a loaded host
/// also needs the CPUs to be nearly full, but between two sessions a lesser load can explain a
/// change.
constexpr double kBusyHostPercent = 25;
/// Smaller changes in quality get no verdict, unless a limit is smaller still. Both are about what
/// 8 bits lose against 16.
constexpr double kDivergenceNoise = 0.001;
constexpr double kPerplexityNoisePercent = 0.1;

/// One session's side of an ArmChange: a result, and its costs in the unit that is compared.
struct Side {
  const Measurement* result = nullptr;
  std::optional<double> cost;
  std::vector<double> by_repeat;
  /// The runs that answered the user's prompts. They belong to the whole session.
  std::vector<const Run*> answered;
  /// By the limits that both sessions are held to.
  std::optional<bool> meets_limits;
  /// Why there is no `cost`, where its session can tell.
  std::optional<MissingResult> missing;

  ArmChange place() const { return {.arm = result->arm, .level = load_level(*result)}; }

  /// Under load, a doubt about the session's own baseline does not bear on this arm.
  std::optional<std::string> doubt() const {
    if (result->serving) return result->serving->doubt;
    return result->is_withheld() ? std::optional(result->withheld) : std::nullopt;
  }
};

Side make_side(const Session& session, const Measurement& result, bool in_joules) {
  Side side{.result = &result};
  if (in_joules && result.joules_per_token) side.cost = result.joules_per_token->value();
  if (!in_joules && result.tokens_per_s > 0) side.cost = 1 / *result.tokens_per_s;
  for (const auto& [repeat, cost] : token_costs(session, result.arm)) {
    if (!in_joules || cost.joules)
      side.by_repeat.push_back(in_joules ? cost.joules->value() : cost.seconds);
  }
  return side;
}

void take_cost_of_answers(const Session& session, bool in_joules, Side& side) {
  const Answers& answers = *side.result->answers;
  side.cost = in_joules ? std::nullopt : answers.seconds_per_answer;
  if (in_joules && answers.joules_per_answer) side.cost = answers.joules_per_answer->value();
  side.by_repeat.clear();
  for (const AnsweredPair& pair : answered_pairs(session, side.result->arm, side.result->arm)) {
    const RunFigures& figures = *pair.own->figures;
    if (in_joules && !figures.joules) continue;
    side.answered.push_back(pair.own);
    side.by_repeat.push_back((in_joules ? figures.joules->value() : figures.seconds) /
                             answers_in_window(session.plan, *pair.own));
  }
}

/// How far other prompts of the same kind could move the change.
LogReach reach_of_prompts(const Side& before, const Side& after) {
  std::vector<AnsweredPair> pairs;
  for (std::size_t i = 0; i < std::min(before.answered.size(), after.answered.size()); ++i) {
    if (before.answered[i]->answers.size() == after.answered[i]->answers.size())
      pairs.push_back({after.answered[i], before.answered[i]});
  }
  return prompts_reach(pairs).value_or(LogReach());
}

/// In an open loop the tokens a second are the arrivals', so a request's own pace stands in.
void take_pace_of_requests(const Session& one_level, Side& side) {
  side.cost.reset();
  side.by_repeat.clear();
  for (const Run& run : one_level.runs) {
    if (run.arm != side.result->arm || !run.traffic) continue;
    if (const auto ms = latency_percentile({run.traffic->tpot}, 50); ms > 0)
      side.by_repeat.push_back(*ms / 1000);
  }
  if (!side.by_repeat.empty()) side.cost = geometric_mean(side.by_repeat);
}

bool have_same_limits(const Plan& a, const Plan& b) {
  return a.max_ttft_ms == b.max_ttft_ms && a.max_tpot_ms == b.max_tpot_ms &&
         a.percentile == b.percentile;
}

/// A session that was measured with other limits, or none, is judged by its requests' latencies.
std::optional<bool> meets_limits_in(const Plan& limits, const Session& one_level,
                                    const Measurement& result) {
  if (!limits.has_limits()) return std::nullopt;
  if (have_same_limits(limits, one_level.plan)) return result.serving->meets_limits;
  if (result.serving->requests == 0) return std::nullopt;
  std::vector<LatencySketch> ttft;
  std::vector<LatencySketch> tpot;
  for (const Run& run : one_level.runs) {
    if (run.arm != result.arm || !run.traffic) continue;
    ttft.push_back(run.traffic->ttft);
    tpot.push_back(run.traffic->tpot);
  }
  const auto holds = [&](const std::vector<LatencySketch>& sketches, std::optional<double> limit) {
    return !limit || latency_percentile(sketches, limits.percentile).value_or(HUGE_VAL) <= *limit;
  };
  return !result.is_saturated() && holds(ttft, limits.max_ttft_ms) &&
         holds(tpot, limits.max_tpot_ms);
}

std::vector<Side> make_sides(const Session& session, bool in_joules, const Plan& limits) {
  std::vector<Side> sides;
  for (const LoadLevel& level : session.plan.levels()) {
    const Session one_level = at_level(session, level);
    for (const Measurement& result : session.results_at(level)) {
      Side& side = sides.emplace_back(make_side(one_level, result, in_joules));
      side.missing = in_joules ? why_no_energy(session, result) : why_no_figures(session, result);
      side.meets_limits = meets_limits_in(limits, one_level, result);
      if (level.rate && !in_joules) take_pace_of_requests(one_level, side);
      if (session.prompts) take_cost_of_answers(session, in_joules, side);
    }
  }
  return sides;
}

constexpr const char* kInEarlierSession = "in the earlier session";
constexpr const char* kInLaterSession = "in the later session";

std::optional<std::string> why_unjudged(const Side& side, const char* when) {
  if (!(side.cost > 0)) {
    return fmt::format("it has no figure {}{}", when,
                       side.missing ? ", because " + side.missing->cause : "");
  }
  if (const auto doubt = side.doubt()) return fmt::format("{}, {}", when, *doubt);
  if (side.by_repeat.size() < 2)
    return fmt::format(
        "it has only one run {}, which gives no confidence interval; use --repeats 2 or more",
        when);
  return std::nullopt;
}

ArmChange change_between(const Side& before, const Side& after, double drift_percent,
                         std::size_t changes) {
  ArmChange change = before.place();
  change.before = before.cost;
  change.after = after.cost;
  change.n_before = static_cast<int>(before.by_repeat.size());
  change.n_after = static_cast<int>(after.by_repeat.size());
  change.withheld = why_unjudged(after, kInLaterSession);
  if (!change.withheld) change.withheld = why_unjudged(before, kInEarlierSession);
  change.met_limits_before = before.meets_limits;
  change.met_limits_after = after.meets_limits;
  change.lost_limits = before.meets_limits == true && after.meets_limits == false && !after.doubt();
  if (!change.withheld && before.meets_limits == true && !after.meets_limits)
    change.withheld = "it met the latency limits before, and its latency after is unknown";
  if (before.result->is_saturated() != after.result->is_saturated()) {
    change.withheld =
        fmt::format("its server was saturated only {}, so the two served different loads",
                    after.result->is_saturated() ? kInLaterSession : kInEarlierSession);
    return change;
  }
  if (!(before.cost > 0) || !(after.cost > 0)) return change;
  const double ratio = *after.cost / *before.cost;
  change.change_percent = percent_change(ratio);
  if (const auto reach =
          unpaired_half_width(before.by_repeat, after.by_repeat, drift_percent / 100, changes)) {
    const Interval of_runs{ratio / std::exp(*reach), ratio * std::exp(*reach)};
    change.confidence_interval =
        percent_interval(widened({ratio, of_runs}, reach_of_prompts(before, after)).interval);
  }
  // One slow run widens the interval, and must not hide a rise that even the best runs show.
  if (!change.withheld && change.cost_verdict() == ChangeVerdict::uncertain &&
      (before.result->disturbed || after.result->disturbed) &&
      percent_change(std::ranges::min(after.by_repeat) / std::ranges::min(before.by_repeat)) >
          kDriftsInAClearRise * std::max(drift_percent, kUsualDriftPercent)) {
    change.withheld =
        "its best runs are clearly worse, but disturbed runs make the result uncertain; measure "
        "again";
  }
  return change;
}

const Side* side_like(const Side& wanted, const std::vector<Side>& sides) {
  const auto found = std::ranges::find_if(sides, [&](const Side& side) {
    return side.result->arm == wanted.result->arm &&
           load_level(*side.result) == load_level(*wanted.result);
  });
  return found == sides.end() ? nullptr : &*found;
}

void note_unmatched(const char* when, const std::vector<Side>& own, const std::vector<Side>& others,
                    std::vector<std::string>& notes) {
  std::vector<std::string> unmatched;
  for (const Side& side : own) {
    if (side_like(side, others) == nullptr) unmatched.push_back(excerpt(side.place().name()));
  }
  if (!unmatched.empty()) {
    notes.push_back(fmt::format("These are not compared, because they were only measured {}: {}.",
                                when, fmt::join(unmatched, ", ")));
  }
}

bool had_busy_cpu(const Session& session) {
  return std::ranges::any_of(session.runs, [](const Run& run) {
    return run.host_load && run.host_load->others_percent > kBusyHostPercent;
  });
}

void note_weaknesses(const Session& before, const Session& after, std::vector<std::string>& notes) {
  const auto note = [&](const auto& holds, const char* weakness) {
    const bool earlier = holds(before);
    const bool later = holds(after);
    if (!earlier && !later) return;
    const char* which = !later    ? "the earlier session"
                        : earlier ? "both sessions"
                                  : "the later session";
    notes.push_back(fmt::format("In {}, {}.", which, weakness));
  };
  note([](const Session& each) { return each.status != SessionStatus::complete; },
       "the measurement did not complete");
  note(
      [](const Session& each) {
        return std::ranges::any_of(each.results, &Measurement::disturbed);
      },
      "some runs were disturbed, as the saved warnings say");
  note(had_busy_cpu, "other programs kept the CPU busy, which slows a model");
  note([](const Session& each) { return each.synthetic(); }, "the weights are synthetic (random)");
}

/// "Qwen/Qwen2.5-3B on NVIDIA L4".
std::string measured_subject(const Session& session) {
  const bool names_card = session.sensor.present() && !session.sensor.is_command();
  return session.plan.model + (names_card ? " on " + metered_cards_text(session.sensor) : "");
}

}  // namespace

const char* name_of(ChangeVerdict verdict) {
  if (verdict == ChangeVerdict::uncertain) return "uncertain";
  return verdict == ChangeVerdict::better ? "better" : "worse";
}

const char* name_of(QualityMetric metric) {
  return metric == QualityMetric::kl_divergence ? "kl_divergence" : in_words(metric);
}

const char* in_words(QualityMetric metric) {
  if (metric == QualityMetric::kl_divergence) return "KL divergence";
  return metric == QualityMetric::perplexity ? "perplexity" : "accuracy";
}

ChangeVerdict QualityChange::verdict() const {
  if (withheld || !change) return ChangeVerdict::uncertain;
  // Scoring a text gives the same figure each time, but for the arithmetic of another kernel.
  const double noise =
      metric == QualityMetric::kl_divergence ? kDivergenceNoise : kPerplexityNoisePercent;
  const Interval range = confidence_interval.value_or(Interval{*change, *change});
  const bool is_noise = metric != QualityMetric::accuracy &&
                        std::abs(*change) <= std::min(noise, limit.value_or(noise));
  if (is_noise || (range.low <= 0 && range.high >= 0)) return ChangeVerdict::uncertain;
  const bool rose = *change > 0;
  return rose == (metric == QualityMetric::accuracy) ? ChangeVerdict::better : ChangeVerdict::worse;
}

bool QualityChange::is_regression() const {
  return limit && verdict() == ChangeVerdict::worse && std::abs(*change) > *limit;
}

ChangeVerdict ArmChange::verdict() const {
  return lost_limits ? ChangeVerdict::worse : cost_verdict();
}

ChangeVerdict ArmChange::cost_verdict() const {
  const EnergyVerdict sign = withheld ? EnergyVerdict::uncertain : verdict_of(confidence_interval);
  if (sign == EnergyVerdict::uncertain) return ChangeVerdict::uncertain;
  return sign == EnergyVerdict::saves ? ChangeVerdict::better : ChangeVerdict::worse;
}

std::string ArmChange::name() const {
  return level.is_fixed_batch() ? arm : fmt::format("{} with {}", arm, level_text(level));
}

bool SessionChange::is_regression(const ArmChange& arm) const {
  return limits.percent && (arm.lost_limits || (arm.cost_verdict() == ChangeVerdict::worse &&
                                                arm.change_percent > limits.percent));
}

bool SessionChange::is_whole() const {
  return !lost_arms &&
         std::ranges::none_of(arms, [](auto& arm) { return arm.withheld.has_value(); });
}

bool SessionChange::lacks_limited_quality() const {
  return std::ranges::any_of(quality, [&](const QualityChange& each) {
    return each.must_be_judged && (each.withheld || lost_arms);
  });
}

ExitCode SessionChange::exit_code() const {
  // No doubt about the energy weakens a figure of quality.
  if (std::ranges::any_of(quality, &QualityChange::is_regression)) return ExitCode::answer_is_no;
  // An arm that saturates has no cost to compare, but has plainly lost its limits.
  if (limits.percent && std::ranges::any_of(arms, &ArmChange::lost_limits))
    return ExitCode::answer_is_no;
  if ((limits.percent && !is_whole()) || lacks_limited_quality())
    return ExitCode::measurement_failed;
  const bool regressed = std::ranges::any_of(arms, [&](auto& arm) { return is_regression(arm); });
  return regressed ? ExitCode::answer_is_no : ExitCode::done;
}

SessionChange compare_sessions(const Session& before, const Session& after, double drift_percent,
                               const RegressionLimits& regression) {
  if (const auto reasons = why_incomparable(before, after); !reasons.empty()) {
    throw invalid_input(fmt::format("the sessions' workloads differ: {}", fmt::join(reasons, "; ")),
                        "Only sessions that did the same work can be compared, so measure both "
                        "with the same flags.");
  }
  // A runner that has lost its sensor must not pass an energy gate on its speed.
  SessionChange change{.in_joules = before.sensor.present() || after.sensor.present(),
                       .per_answer = before.prompts.has_value(),
                       .of_formats = compares_precisions(before) && compares_precisions(after),
                       .drift_percent = drift_percent,
                       .limits = regression,
                       .differences = differences_between(before, after)};
  const Plan& limits = before.plan.has_limits() ? before.plan : after.plan;
  const std::vector<Side> earlier = make_sides(before, change.in_joules, limits);
  const std::vector<Side> later = make_sides(after, change.in_joules, limits);
  const auto matched = static_cast<std::size_t>(std::ranges::count_if(
      earlier, [&](const Side& side) { return side_like(side, later) != nullptr; }));
  if (matched == 0) {
    throw invalid_input("the sessions have no format in common that was measured at the same load",
                        "Formats are matched by their labels. To give two different ones the same "
                        "label, use `measure --arm LABEL:PRECISION`.");
  }
  for (const Side& side : earlier) {
    if (const Side* other = side_like(side, later))
      change.arms.push_back(change_between(side, *other, drift_percent, matched));
  }
  change.quality = compare_arms_quality(before, after, regression);
  change.lost_arms = matched < earlier.size();
  if (!change.in_joules && !before.plan.rates.empty())
    change.notes.emplace_back("Times are the median time per output token of a request.");
  if (limits.has_limits() && !have_same_limits(before.plan, after.plan)) {
    change.notes.push_back(
        fmt::format("Their latency limits differ, so both are judged by those of the {} session.",
                    before.plan.has_limits() ? "earlier" : "later"));
  }
  note_unmatched(kInEarlierSession, earlier, later, change.notes);
  note_unmatched(kInLaterSession, later, earlier, change.notes);
  note_weaknesses(before, after, change.notes);
  change.subject_before = measured_subject(before);
  change.subject_after = measured_subject(after);
  if (before.plan.worker_cmd != after.plan.worker_cmd)
    change.notes.emplace_back("Their workers were started by different commands.");
  if (!before.id.empty() && before.id == after.id)
    change.notes.emplace_back("Both are the same session.");
  return change;
}

std::optional<SessionChange> change_within_plan(const Session& before, const Session& after) {
  const auto same_arm = [](const Arm& a, const Arm& b) {
    return a.label == b.label && a.precision == b.precision;
  };
  if (before.plan.model != after.plan.model ||
      metered_cards_text(before.sensor) != metered_cards_text(after.sensor) ||
      !std::ranges::is_permutation(before.plan.arms, after.plan.arms, same_arm)) {
    return std::nullopt;
  }
  try {
    return compare_sessions(before, after);
  } catch (const Error&) {
    return std::nullopt;
  }
}

Json change_to_json(const SessionChange& change) {
  Json differs_in = Json::array();
  Json differences = Json::object();
  for (const auto& [key, detail] : change.differences) {
    differs_in.push_back(key);
    differences[key] = detail;
  }
  Json arms = Json::array();
  for (const ArmChange& arm : change.arms) {
    arms.push_back({{"arm", arm.arm},
                    {"rate", arm.level.rate},
                    {"concurrency", arm.level.concurrency},
                    {"before", arm.before},
                    {"after", arm.after},
                    {"n_before", arm.n_before},
                    {"n_after", arm.n_after},
                    {"change_percent", arm.change_percent},
                    {"confidence_interval", arm.confidence_interval},
                    {"met_limits_before", arm.met_limits_before},
                    {"met_limits_after", arm.met_limits_after},
                    {"verdict", name_of(arm.verdict())},
                    {"regression", change.is_regression(arm)},
                    {"withheld", arm.withheld}});
  }
  Json quality = Json::array();
  for (const QualityChange& each : change.quality) {
    quality.push_back({{"arm", each.arm},
                       {"metric", name_of(each.metric)},
                       {"top_k", each.from_top_tokens},
                       {"before", each.before},
                       {"after", each.after},
                       {"change", each.change},
                       {"confidence_interval", each.confidence_interval},
                       {"limit", each.limit},
                       {"verdict", name_of(each.verdict())},
                       {"regression", each.is_regression()},
                       {"withheld", each.withheld}});
  }
  return {{"metric",
           fmt::format("{}_per_{}", change.in_joules ? "joules" : "seconds", change.cost_unit())},
          {"differs_in", std::move(differs_in)},
          {"differences", std::move(differences)},
          {"drift_percent", change.drift_percent},
          {"max_regression_percent", change.limits.percent},
          {"arms", std::move(arms)},
          {"quality", std::move(quality)},
          {"notes", change.notes}};
}

}  // namespace ecocompute
