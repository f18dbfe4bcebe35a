#include "analysis/load_results.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "analysis/arm_differences.hpp"
#include "analysis/latency.hpp"
#include "analysis/results.hpp"
#include "analysis/statistics.hpp"
#include "model/decision.hpp"

namespace ecocompute {
namespace {

/// A flaw in this share of the work, or mean lengths this far apart, mean that the arm did not
/// serve the load that was asked for.
constexpr double kGrossShare = 0.05;
/// A request that hangs takes its share from one arm's load alone, and more the longer it lasts.
constexpr double kMostHungShare = 0.01;

/// The traffic of one arm's successful runs.
class TrafficOfArm {
 public:
  TrafficOfArm(const Session& one_level, const std::string& arm) {
    for (const Run& run : one_level.runs) {
      if (run.arm == arm && run.ok() && run.traffic) runs.push_back(&*run.traffic);
    }
  }

  template <typename T>
  std::vector<T> each(T Traffic::* field) const {
    std::vector<T> values;
    for (const Traffic* run : runs) values.push_back(run->*field);
    return values;
  }

  std::int64_t sum(std::int64_t Traffic::* field) const {
    std::int64_t total = 0;
    for (const Traffic* run : runs) total += run->*field;
    return total;
  }

  double share(std::int64_t Traffic::* field) const {
    return static_cast<double>(sum(field)) /
           static_cast<double>(std::max<std::int64_t>(1, sum(&Traffic::requests)));
  }

  std::ptrdiff_t saturated() const { return std::ranges::count(runs, true, &Traffic::saturated); }

  std::vector<const Traffic*> runs;
};

std::string commonest_failure(const TrafficOfArm& traffic) {
  std::map<std::string, std::int64_t> counts;
  for (const Traffic* run : traffic.runs) {
    for (const auto& [cause, count] : run->failures) counts[cause] += count;
  }
  const auto most =
      std::ranges::max_element(counts, {}, [](const auto& each) { return each.second; });
  return most == counts.end() ? "no cause was recorded" : most->first;
}

/// The cause of the doubt that touches most of the work, if it touches at least `least_share`.
std::optional<std::string> worst_cause(const std::vector<Doubt>& doubts, double least_share) {
  const auto worst = std::ranges::max_element(doubts, {}, &Doubt::share);
  if (worst == doubts.end() || worst->share < least_share) return std::nullopt;
  return worst->cause;
}

bool reaches(double share, double percentile) { return 100 * share >= percentile - 1e-9; }

/// The share of an open loop's tokens that came, where more are missing than its edges explain. The
/// server was then still filling, as it is while requests outlast the ramp.
std::optional<double> short_of_rate(const Session& one_level, const std::string& arm) {
  double asked = 0;
  double served = 0;
  double edges = 0;
  for (const Run& run : one_level.runs) {
    if (run.arm != arm || !run.ok() || !run.traffic || !run.level->rate) continue;
    asked += static_cast<double>(run.traffic->requests) * run.traffic->mean_output_tokens;
    served += static_cast<double>(run.figures->tokens);
    edges += 1.5 * run.traffic->mean_output_tokens;
  }
  if (asked - served <= std::max(0.2 * asked, edges)) return std::nullopt;
  return served / asked;
}

/// A server a few percent short of its arrivals fills too slowly for one window to show. But its
/// requests wait longer than they run, and more are missing than chance leaves in flight.
bool may_fall_behind(const Plan& plan, const Measurement& result, const TrafficOfArm& traffic) {
  // Bursts leave as many waiting at a server that has room.
  const bool steady = !plan.replays_trace() && shape_of_arrivals(plan.arrivals).value_or(1) >= 1;
  if (plan.rates.empty() || !steady || !result.requests_per_s() || !result.serving->tpot_ms)
    return false;
  const double rate = plan.rates.front();
  const double reading_ms = latency_percentile(traffic.each(&Traffic::ttft), 1).value_or(0);
  const double running_ms =
      reading_ms + (result.serving->tpot_ms->p50 * *result.serving->mean_output_tokens);
  const double missing =
      static_cast<double>(result.serving->requests) * (1 - (*result.requests_per_s() / rate));
  return *result.requests_per_s() < 0.96 * rate &&
         result.serving->ttft_ms->p95 - reading_ms > running_ms &&
         missing > 3 * std::sqrt(2 * result.n * rate * running_ms / 1e3);
}

/// Random arrivals fill and empty a queue by chance, which hides a slow growth. But a server with
/// room serves faster than the mean rate while it is crowded. Returns that pace, if it did not.
std::optional<double> pace_without_room(const Plan& plan, const Measurement& result,
                                        const TrafficOfArm& traffic) {
  const bool random = plan.replays_trace() || shape_of_arrivals(plan.arrivals).has_value();
  if (plan.rates.empty() || !random || !result.serving->ttft_ms) return std::nullopt;
  std::vector<double> paces;
  for (const auto& pace : traffic.each(&Traffic::crowded_rate)) {
    if (pace) paces.push_back(*pace);
  }
  if (2 * paces.size() < traffic.runs.size() || mean(paces) >= 1.02 * plan.rates.front())
    return std::nullopt;
  const auto request_ms = [&](double percentile) {
    return latency_percentile(traffic.each(&Traffic::ttft), percentile).value_or(0) +
           (latency_percentile(traffic.each(&Traffic::tpot), percentile).value_or(0) *
            result.serving->mean_output_tokens.value_or(0));
  };
  // One pause of the host crowds a server too, but delays few of its requests.
  return request_ms(75) > 1.15 * request_ms(1) ? std::optional(mean(paces)) : std::nullopt;
}

Doubt hung_requests_doubt(const TrafficOfArm& traffic, const std::string& arm) {
  const double share = mean(traffic.each(&Traffic::hung_share));
  return {"hung",
          fmt::format("requests to {} hung, which took away {:.2g}% of its load", arm, 100 * share),
          "They are listed in requests.csv. For the cause, see the log of the server, and of any "
          "gateway.",
          arm, share};
}

bool wrote_in_window(const Session& one_level, const std::string& arm) {
  return std::ranges::any_of(one_level.runs, [&](const Run& run) {
    return run.arm == arm && run.ok() && run.figures->tokens > 0;
  });
}

/// Why the arm's own figures do not stand for this level.
std::optional<std::string> own_doubt(const Session& one_level, const Measurement& result,
                                     const TrafficOfArm& traffic) {
  for (const Run& run : one_level.runs) {
    if (run.arm == result.arm && run.doubt) return run.doubt;
  }
  if (auto cause = worst_cause(doubts_about_load(one_level, result.arm), kGrossShare)) return cause;
  if (auto cause = worst_cause({hung_requests_doubt(traffic, result.arm)}, kMostHungShare))
    return cause;
  if (result.serving->requests == 0)
    return "no request of " + result.arm + " began while it was being measured";
  if (!result.is_saturated() && !wrote_in_window(one_level, result.arm))
    return "no token of " + result.arm + " arrived while it was being measured; raise --duration";
  if (!result.is_saturated() && traffic.saturated() > 0) {
    return fmt::format("the queue of {} grew in {} of {} repeats, so it may not keep up",
                       result.arm, traffic.saturated(), traffic.runs.size());
  }
  if (const auto share = short_of_rate(one_level, result.arm); share && !result.is_saturated()) {
    return fmt::format(
        "{} wrote only {:.0f}% of the tokens that were requested while it was being measured; "
        "raise --duration",
        result.arm, 100 * *share);
  }
  if (!result.is_saturated() && may_fall_behind(one_level.plan, result, traffic)) {
    return fmt::format(
        "{} served only {:.3g} requests a second while requests queued; raise --duration",
        result.arm, *result.requests_per_s());
  }
  if (const auto pace = pace_without_room(one_level.plan, result, traffic);
      pace && !result.is_saturated()) {
    return fmt::format(
        "{} served only {:.3g} requests a second at its busiest, so it may not keep up; raise "
        "--duration",
        result.arm, *pace);
  }
  if (result.serving->meets_limits == false &&
      reaches(*result.serving->attainment + traffic.share(&Traffic::missed_by_lag),
              one_level.plan.percentile)) {
    return result.arm + " missed your latency limits only because the client sent requests late";
  }
  return std::nullopt;
}

/// Both arms were asked for the same tokens in an open loop's window. If they wrote other numbers
/// there, its edges moved the change by as much, and not by chance where requests outlast the ramp.
std::optional<std::string> uneven_window(const Plan& plan, const Measurement& baseline,
                                         const Measurement& result, double margin) {
  if (plan.rates.empty() || !result.requests_per_s() || !baseline.requests_per_s())
    return std::nullopt;
  const auto seconds = [](const Measurement& of) {
    return (of.serving->ttft_ms.value_or(Percentiles()).p50 +
            (of.serving->tpot_ms.value_or(Percentiles()).p50 * *of.serving->mean_output_tokens)) /
           1e3;
  };
  const double longest_s = std::max(seconds(result), seconds(baseline));
  const double gap = std::abs((*result.requests_per_s() / *baseline.requests_per_s()) - 1);
  if (gap < (longest_s > plan.ramp_s() ? std::min(margin, kGrossShare) : margin))
    return std::nullopt;
  return fmt::format(
      "{} served {:.3g} requests a second and {} served {:.3g}, since a request takes {:.2g} s and "
      "the load had only {:g} s to settle; raise --duration",
      result.arm, *result.requests_per_s(), baseline.arm, *baseline.requests_per_s(), longest_s,
      plan.ramp_s());
}

void find_arm_capacity(Session& session, std::size_t arm) {
  Capacity& capacity = session.capacity.emplace_back(Capacity{session.plan.arms[arm].label});
  const Measurement* last_decided = nullptr;
  EnergyVerdict last_verdict = EnergyVerdict::uncertain;
  bool held = true;
  for (const Measurement* result : session.results_for_arm(arm)) {
    const LoadLevel level = load_level(*result);
    // The next level sets the capacity too, by failing.
    if (held && !result->is_saturated() && !capacity.doubt) capacity.doubt = result->serving->doubt;
    held = !result->is_saturated() &&
           reaches(result->serving->attainment.value_or(0), session.plan.percentile);
    if (held) capacity = {result->arm, level, result->serving->doubt};
    const EnergyVerdict verdict = decide(*result).card_verdict;
    if (verdict == EnergyVerdict::uncertain) continue;
    if (last_decided != nullptr && last_verdict != verdict) {
      session.sign_changes.push_back(
          {result->arm, {load_level(*last_decided).amount(), level.amount()}});
    }
    last_decided = result;
    last_verdict = verdict;
  }
}

}  // namespace

std::optional<std::string> unequal_lengths(const Measurement& result, const Measurement& baseline) {
  const auto& own = result.serving->mean_output_tokens;
  const auto& base = baseline.serving->mean_output_tokens;
  if (!own || !base || std::abs((*own / *base) - 1) <= kGrossShare) return std::nullopt;
  return fmt::format("{} wrote {:.1f} tokens a request and {} {:.1f}, over 5% apart", result.arm,
                     *own, baseline.arm, *base);
}

std::vector<Doubt> doubts_about_load(const Session& one_level, const std::string& arm) {
  const TrafficOfArm traffic(one_level, arm);
  if (traffic.runs.empty()) return {};
  const auto of_all = [&](std::int64_t Traffic::* field) {
    return fmt::format("{} of the {} requests to {}", traffic.sum(field),
                       traffic.sum(&Traffic::requests), arm);
  };
  const double cached = mean(traffic.each(&Traffic::cached_share));
  const double stalled = mean(traffic.each(&Traffic::stalled_share));
  std::vector<Doubt> doubts{
      {"failed",
       fmt::format("{} failed ({})", of_all(&Traffic::failed), commonest_failure(traffic)),
       "They are listed in requests.csv. For the cause, see the server's log.", arm,
       traffic.share(&Traffic::failed)},
      {"too long", of_all(&Traffic::too_long) + " cannot fit the context",
       "They are listed in requests.csv, each with its place in the workload. Raise "
       "--context-length or the server's limit, as far as the model allows.",
       arm, traffic.share(&Traffic::too_long)},
      hung_requests_doubt(traffic, arm),
      {"cached",
       fmt::format("the server of {} took {:.3g}% of the prompts from its cache", arm,
                   100 * cached),
       "Start it with prefix caching off.", arm, cached},
      {"stalled",
       fmt::format(
           "the client fell behind its schedule for {:.3g}% of the time that {} was measured",
           100 * stalled, arm),
       "That delay is counted in the latencies. Leave a CPU core free for ecocompute, or lower the "
       "load.",
       arm, stalled}};
  std::erase_if(doubts, [](const Doubt& doubt) { return doubt.share <= 0; });
  return doubts;
}

void add_serving(const Session& one_level, Measurement& result) {
  const Plan& plan = one_level.plan;
  Serving& serving = result.serving.edit();
  const TrafficOfArm traffic(one_level, result.arm);
  if (traffic.runs.empty()) return;

  serving.requests = traffic.sum(&Traffic::requests);
  serving.failed = traffic.sum(&Traffic::failed);
  serving.too_long = traffic.sum(&Traffic::too_long);
  serving.unfinished = traffic.sum(&Traffic::unfinished);
  if (2 * traffic.saturated() >= std::ssize(traffic.runs)) result.add_flag(kSaturatedFlag);
  serving.ttft_ms = latency_percentiles(traffic.each(&Traffic::ttft));
  serving.tpot_ms = latency_percentiles(traffic.each(&Traffic::tpot));
  serving.ttft_at_percentile_ms = latency_percentile(traffic.each(&Traffic::ttft), plan.percentile);
  serving.tpot_at_percentile_ms = latency_percentile(traffic.each(&Traffic::tpot), plan.percentile);
  if (serving.requests > 0) {
    serving.attainment = traffic.share(&Traffic::met);
    // Also those of a repeat that seemed to have room, and judged them by what they showed.
    if (result.is_saturated())
      serving.attainment = std::min(*serving.attainment, 1 - traffic.share(&Traffic::unfinished));
    if (plan.has_limits()) serving.meets_limits = reaches(*serving.attainment, plan.percentile);
  }
  std::vector<double> lengths = traffic.each(&Traffic::mean_output_tokens);
  std::erase(lengths, 0.0);
  if (!lengths.empty()) serving.mean_output_tokens = mean(lengths);
  serving.doubt = own_doubt(one_level, result, traffic);
  withhold_verdict(result, serving.doubt);
}

void judge_pair(const Session& one_level, const Measurement& baseline, Measurement& result) {
  withhold_verdict(result, unequal_lengths(result, baseline));
  if (result.is_saturated() || baseline.is_saturated()) return;
  withhold_verdict(result, baseline.serving->doubt);
  // A workload's mean prompt also depends on which requests an arm finished.
  if (!one_level.workload) withhold_verdict(result, unequal_prompts(one_level, result.arm));
  // A smaller flaw still matters if an interval with a verdict ends as near to zero.
  double margin = HUGE_VAL;
  for (const auto& interval :
       {result.comparison.confidence_interval, result.wall->confidence_interval}) {
    if (verdict_of(interval) == EnergyVerdict::uncertain) continue;
    margin = std::min({margin, std::abs(interval->low) / 100, std::abs(interval->high) / 100});
  }
  if (margin == HUGE_VAL) return;
  for (const std::string& arm : {result.arm, baseline.arm})
    withhold_verdict(result, worst_cause(doubts_about_load(one_level, arm), margin));
  withhold_verdict(result, uneven_window(one_level.plan, baseline, result, margin));
}

void find_capacities(Session& session) {
  session.capacity.clear();
  session.sign_changes.clear();
  if (!session.plan.under_load()) return;
  for (std::size_t arm = 0; arm < session.plan.arms.size(); ++arm) find_arm_capacity(session, arm);
}

}  // namespace ecocompute
