#include "measure/protocol/warm_up.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "measure/protocol/steadiness.hpp"

namespace ecocompute {
namespace {

/// How long steady mode warms a card before it admits that there is no plateau.
constexpr double kLongestSteadyWarmupS = 300;

/// Whether warming should go on for steady mode's sake.
bool still_heating(const TrialSetup& setup, const TrialHooks& hooks, const Deployment& deployment,
                   Thermal& thermal, double warmed_s) {
  if (setup.plan.thermal != "steady") return false;
  const double longest_s = std::min(kLongestSteadyWarmupS, setup.plan.timeout);
  const std::vector<StateReading> states = deployment.states();
  const auto has_temperature = [](const auto& state) { return state.temperature_c().has_value(); };
  if (!thermal.start_c && std::ranges::none_of(states, has_temperature)) {
    const bool may_wait = setup.sensor.polled() && warmed_s < longest_s;
    if (may_wait && !load_is_level(states)) return true;
    hooks.on_doubt({"steady",
                    "There is no temperature reading, so --thermal steady cannot wait for the "
                    "temperature to level off. Only the usual warm-up is done."});
    return false;
  }
  thermal.steady_c = plateau_c(states);
  if (thermal.steady_c) return false;
  if (warmed_s < longest_s) return true;
  hooks.on_doubt(
      {"steady",
       fmt::format("The temperature had not levelled off after {:.0f} s of warm-up", warmed_s),
       "Check the card's cooling."});
  return false;
}

}  // namespace

void warm_up(const TrialSetup& setup, const TrialHooks& hooks, Deployment& deployment, Run& run,
             double least_s, const std::function<void()>& generate) {
  int& count = run.thermal.warmup_runs;
  const Stopwatch watch(setup.env.clock());
  const auto seconds_of = [&](std::size_t generation) {
    const TokenEvent& event = deployment.events()[generation];
    return event.arrived_s - event.asked_s;
  };
  // A first generation may stall on lazy set-up, so it counts for no longer than the second.
  double stall_s = 0;
  // One process after another is no steady load for a meter to settle on.
  if (!setup.engine.loads_inside_window()) setup.sensor.load_begins();
  while (count < setup.plan.warmup || watch.seconds() - stall_s < least_s ||
         !setup.sensor.has_caught_up() ||
         still_heating(setup, hooks, deployment, run.thermal, watch.seconds())) {
    hooks.on_status("warming up");
    generate();
    if (++count == 2) stall_s = std::max(0.0, seconds_of(0) - seconds_of(1));
  }
}

void fill_window(const TrialSetup& setup, Run& run, const std::function<void()>& work) {
  const Stopwatch window(setup.env.clock());
  int rounds = 0;
  do {
    work();
    if (++rounds > 1) run.iterations = rounds * setup.plan.iterations;
  } while (window.seconds() < setup.sensor.shortest_window_s());
}

}  // namespace ecocompute
