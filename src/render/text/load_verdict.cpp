#include "render/text/load_verdict.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

#include "analysis/decision.hpp"
#include "analysis/demand.hpp"
#include "base/text.hpp"

namespace ecocompute {
namespace {

constexpr double kExampleDemand = 100;

Provision provision_at(const Session& session, double rate) {
  return provision(session, {.requests_per_s = rate, .host_watts = session.plan.host_watts});
}

const Fleet& fleet_of_arm(const Provision& answer, const std::string& arm) {
  return *std::ranges::find(answer.fleets, arm, &Fleet::arm);
}

bool any_arm_coped(const Session& session) {
  return std::ranges::any_of(session.capacity,
                             [](const Capacity& capacity) { return capacity.level.has_value(); });
}

/// Whether the baseline and some other arm both ran at that level.
bool has_pair_of_results(const Session& session, const LoadLevel& level) {
  const auto ran = [](const Measurement& result) { return result.serving->requests > 0; };
  const auto results = session.results_at(level);
  return ran(results.front()) && std::ranges::any_of(results.subspan(1), ran);
}

/// Why one arm might win at that rate only because the figures of another could not be used.
std::optional<std::string> doubt_at_rate(const Session& session, const Provision& answer) {
  const double rate = answer.demand.requests_per_s;
  for (const Measurement& result : session.results_at({.rate = rate})) {
    if (result.is_withheld() && !result.is_saturated()) return "some figures are not trusted";
  }
  for (const Capacity& measured : session.capacity) {
    const Fleet& fleet = fleet_of_arm(answer, measured.arm);
    if (fleet.capacity.value_or(0) >= rate) continue;
    if (fleet.passed_over) return fleet.passed_over;
    // It coped with that rate, but with too few requests for that to count.
    if (measured.level && measured.level->amount() >= rate) return fleet.ruled_out;
  }
  return std::nullopt;
}

/// The arm to use at a measured rate, and those that are tied with it. It is empty unless one
/// server is enough, and the table's own row says the same.
std::vector<std::string> picks_at_rate(const Session& session, double rate) {
  const Provision answer = provision_at(session, rate);
  const Fleet* best = answer.recommended();
  if (best == nullptr || best->replicas != 1 || !has_pair_of_results(session, {.rate = rate}) ||
      doubt_at_rate(session, answer))
    return {};
  std::vector<std::string> picks{best->arm};
  picks.insert(picks.end(), answer.tied_with.begin(), answer.tied_with.end());
  const std::string& baseline = session.plan.baseline().label;
  if (picks == std::vector{baseline}) return picks;
  if (std::ranges::count(picks, baseline) > 0) return {};
  const Fleet& base = fleet_of_arm(answer, baseline);
  const auto results = session.results_at({.rate = rate});
  const Measurement& row = *std::ranges::find(results, best->arm, &Measurement::arm);
  const bool baseline_copes = !base.ruled_out && base.replicas == 1;
  if (baseline_copes && decide(session, row).verdict != EnergyVerdict::saves) return {};
  return picks;
}

/// Measured rates that follow each other and have the same picks.
struct RatesWithPicks {
  std::vector<std::string> picks;
  std::vector<std::string> rates;
};

std::vector<RatesWithPicks> picks_by_rate(const Session& session) {
  std::vector<RatesWithPicks> stretches;
  for (const double rate : session.plan.rates) {
    std::vector<std::string> picks = picks_at_rate(session, rate);
    if (picks.empty()) continue;
    if (stretches.empty() || stretches.back().picks != picks)
      stretches.push_back({.picks = std::move(picks)});
    stretches.back().rates.push_back(fmt::to_string(rate));
  }
  return stretches;
}

std::string picks_headline(const Session& session, const std::vector<RatesWithPicks>& stretches) {
  const std::string& baseline = session.plan.baseline().label;
  const bool keeps = stretches.size() == 1 && stretches.front().picks.front() == baseline;
  std::string text = keeps ? "Keep " : "Use ";
  for (std::size_t at = 0; at < stretches.size(); ++at) {
    const auto& [picks, rates] = stretches[at];
    if (at > 0) text += at + 1 == stretches.size() ? ", and " : ", ";
    text += fmt::format("{} at {}", joined_with_or(picks), joined_with_and(rates));
    if (at > 0) continue;
    text += rates.size() == 1 && rates[0] == "1" ? " request a second" : " requests a second";
  }
  return text + ".";
}

/// Nothing if the figures are sound, and only too close to each other.
std::optional<std::string> why_no_pick_under_load(const Session& session) {
  const Plan& plan = session.plan;
  const auto has_pair = [&](const LoadLevel& level) { return has_pair_of_results(session, level); };
  if (std::ranges::none_of(plan.levels(), has_pair))
    return "there is no result to compare with the baseline";
  if (!any_arm_coped(session)) {
    return plan.has_limits() ? "nothing met your latency limits at any load"
                             : "nothing kept up with any load";
  }
  if (!session.sensor.present()) return "energy was not measured";
  for (const double rate : plan.rates) {
    if (auto doubt = doubt_at_rate(session, provision_at(session, rate))) return doubt;
  }
  if (std::ranges::max_element(session.results, {}, &Measurement::n)->n == 1)
    return "one repeat gives no confidence interval";
  if (provision_at(session, kExampleDemand).recommended() == nullptr)
    return "no format that you could use has a trusted capacity";
  return std::nullopt;
}

}  // namespace

SessionVerdict load_verdict(const Session& session) {
  if (const auto stretches = picks_by_rate(session); !stretches.empty())
    return {picks_headline(session, stretches), Tone::good};
  if (const auto reason = why_no_pick_under_load(session))
    return {"No recommendation, because " + *reason + "."};
  // With --concurrency each arm reaches a rate of its own, so no level is the same demand for all.
  if (session.plan.rates.empty())
    return {"Which one to use depends on how many requests a second you must serve."};
  return {"Too close to call at the rates that were measured."};
}

StepAfterSession step_after_load(const Session& session, const std::string& quoted_folder) {
  if (!any_arm_coped(session)) {
    return {session.plan.has_limits()
                ? "Next, measure again at a lower load, or with looser latency limits."
                : "Next, measure again at a lower load."};
  }
  if (provision_at(session, kExampleDemand).recommended() == nullptr) return {};
  return {"To size a fleet for your own demand, in requests a second, run:",
          fmt::format("ecocompute optimize {} --demand {:g}", quoted_folder, kExampleDemand)};
}

}  // namespace ecocompute
