#include "protocol/forecast.hpp"

#include <algorithm>
#include <utility>

#include "stats/results.hpp"

namespace ecocompute {
namespace {

/// A rough guess for a CPU, or for an engine or a card that the physical model does not know.
double guess_seconds_per_token(const ArmFacts& facts, bool on_cpu) {
  const double bytes_per_s = on_cpu ? 15e9 : 500e9;
  const double host_s = on_cpu ? 0.005 : 0.015;
  if (!facts.file_bytes) return on_cpu ? 0.1 : 0.02;
  return host_s + static_cast<double>(*facts.file_bytes) / bytes_per_s;
}

}  // namespace

Forecast::Forecast(const Session& session, bool on_cpu)
    : session_(session),
      seen_(session.arms.size()),
      overhead_s_((on_cpu ? 2 : 5) + session.plan.cooldown / 2),
      scoring_s_(on_cpu ? 15 : 2) {
  for (const ArmFacts& facts : session.arms) {
    seconds_per_token_.push_back(guess_seconds_per_token(facts, on_cpu));
  }
}

Forecast::Forecast(const Session& session, bool on_cpu,
                   const std::vector<std::optional<double>>& steps)
    : Forecast(session, on_cpu) {
  for (std::size_t arm = 0; !on_cpu && arm < std::min(steps.size(), seen_.size()); ++arm)
    seconds_per_token_[arm] = steps[arm].value_or(seconds_per_token_[arm]);
}

void Forecast::saw_generation(const Slot& slot, double seconds) {
  const double correction = seconds / slot.length / seconds_per_token_[slot.arm];
  seen_[slot.arm] = true;
  for (std::size_t arm = 0; arm < seen_.size(); ++arm) {
    if (arm == slot.arm || !seen_[arm]) seconds_per_token_[arm] *= correction;
  }
}

void Forecast::saw_scoring(double seconds) {
  scoring_s_ = seconds;
  scored_in_this_run_ = true;
}

void Forecast::saw_run(const Slot& slot, double seconds) {
  if (std::exchange(scored_in_this_run_, false)) seconds -= scoring_s_;
  // Weighted to the latest, because the first run has no heat to lose.
  const double overhead_s = std::max(0.0, seconds - generating_seconds(slot));
  overhead_s_ = runs_seen_++ == 0 ? overhead_s : (overhead_s_ + overhead_s) / 2;
}

double Forecast::generating_seconds(const Slot& slot) const {
  const Plan& plan = session_.plan;
  // A drain seldom takes as long as a ramp.
  if (plan.under_load())
    return static_cast<double>(plan.runs_per_arm()) * (plan.duration + (1.5 * plan.ramp_s()));
  return seconds_per_token_[slot.arm] * slot.length * (plan.warmup + plan.iterations);
}

double Forecast::scoring_seconds_left(const ArmFacts& facts) const {
  return awaits_scoring(facts) ? scoring_s_ : 0;
}

double Forecast::seconds_for(const Slot& slot) const {
  return overhead_s_ + generating_seconds(slot) + scoring_seconds_left(session_.arms[slot.arm]);
}

double Forecast::seconds_left() const {
  const Plan& plan = session_.plan;
  const int repeats = repeats_wanted(session_);
  double seconds = 0;
  for (const Slot& slot : schedule_repeat(plan, 1)) {
    const auto done = std::ranges::count_if(session_.runs, [&](const Run& run) {
      return run.length == slot.length && run.prompt_length == slot.prompt_length &&
             run.arm == plan.arms[slot.arm].label &&
             (!run.level || run.level == plan.load_levels().front());
    });
    seconds += (overhead_s_ + generating_seconds(slot)) *
               static_cast<double>(std::max<long>(0, repeats - done));
  }
  if (seconds == 0) return 0;
  for (const ArmFacts& facts : session_.arms) seconds += scoring_seconds_left(facts);
  return seconds;
}

}  // namespace ecocompute
