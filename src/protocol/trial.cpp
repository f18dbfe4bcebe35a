#include "protocol/trial.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/error.hpp"
#include "core/json.hpp"
#include "io/interrupt.hpp"
#include "protocol/plateau.hpp"
#include "protocol/steadiness.hpp"
#include "sensor/host_load.hpp"
#include "sensor/refresh.hpp"

namespace ecocompute {
namespace {

/// How long steady mode warms a card before it admits that there is no plateau.
constexpr double kLongestSteadyWarmupS = 300;

class Trial {
 public:
  Trial(const Bench& bench, Run& run, const TrialHooks& hooks, std::optional<double> refresh_s)
      : bench_(bench),
        plan_(bench.plan),
        run_(run),
        hooks_(hooks),
        lag_s_(lag_with_refresh_s(bench.sensor, refresh_s)),
        sampler_(bench.sensor, bench.plan.sample_rate) {}

  MeteredWindow perform(const Arm& arm, const PreparedArm& prepared) {
    phases_["trace_start_s"] = 0;
    mark("load_start_s");
    hooks_.on_status("loading");
    runner_ = bench_.engine.start(arm, prepared);
    hooks_.on_loaded(runner_->load());
    mark("model_ready_s");
    warm_up();
    mark("warmup_end_s");
    const std::int64_t tokens = generate_in_window();
    const auto stall = find_stall_in_window();
    if (hooks_.score && !stall) {
      hooks_.on_status("scoring perplexity");
      mark("quality_start_s");
      hooks_.score(*runner_);
      mark("quality_end_s");
    }
    MeteredWindow window = meter_window(bench_.sensor, sampler_.finish());
    mark("trace_end_s");
    if (stall) throw describe(*stall);
    window.figures.tokens = tokens;
    // A whole process in the window is uneven by nature.
    if (!bench_.engine.loads_inside_window()) {
      window.figures.swing_error_percent = rounded(swing_error_percent(window.traces.window), 2);
    }
    window.traces.phases.merge(phases_);
    for (auto& [phase, time] : window.traces.phases) time = rounded(time, 3);
    return window;
  }

  std::string last_words() const { return runner_ ? runner_->last_words() : ""; }

 private:
  void mark(const char* phase) { phases_[phase] = sampler_.now(); }

  /// Returns the tokens made, as the engine counted them.
  std::int64_t generate() {
    const Stopwatch watch;
    const Generation generation = runner_->generate(run_.length);
    const std::int64_t asked = std::int64_t{run_.length} * plan_.batch_size;
    const std::int64_t spare = std::int64_t{runner_->allowed_overshoot()} * plan_.batch_size;
    if (generation.tokens < asked || generation.tokens > asked + spare) {
      throw measurement_failed(fmt::format(
          "the engine generated {} tokens where {} were asked; it must ignore end-of-sequence "
          "tokens and count the whole batch{}",
          generation.tokens, asked, runner_->last_words()));
    }
    if (generation.prompt_tokens) run_.prompt_tokens = generation.prompt_tokens;
    for (const std::string& warning : generation.warnings) hooks_.on_finding({warning, warning});
    hooks_.on_generation(generation_s_.emplace_back(watch.seconds()));
    return generation.tokens;
  }

  /// A process's first generation may do lazy set-up, so it is neither judged nor a measure.
  std::optional<Stall> find_stall_in_window() const {
    return find_stall(std::span(generation_s_).subspan(1),
                      static_cast<std::size_t>(std::max(0, run_.thermal.warmup_runs - 1)));
  }

  Error describe(const Stall& stall) const {
    return measurement_failed(
        fmt::format("generation {} of the window took {:.1f} s where the others took {:.2g} s: the "
                    "engine was paused or starved, which would count as work",
                    static_cast<int>(stall.index) + 2 - run_.thermal.warmup_runs, stall.seconds,
                    stall.usual_s),
        "Keep the host quiet, and check that it is not swapping.");
  }

  /// Whether warming should go on for steady mode's sake.
  bool still_heating(double warmed_s) {
    if (plan_.thermal != "steady") return false;
    const double longest_s = std::min(kLongestSteadyWarmupS, plan_.timeout);
    std::vector<StateReading> states = sampler_.states();
    std::erase_if(states, [&](const auto& state) { return state.t_s < phases_["model_ready_s"]; });
    const auto has_temperature = [](const auto& state) {
      return state.temperature_c().has_value();
    };
    if (!run_.thermal.start_c && std::ranges::none_of(states, has_temperature)) {
      const bool may_wait = bench_.sensor.polled() && warmed_s < longest_s;
      if (may_wait && !load_is_level(states)) return true;
      hooks_.on_finding({"steady",
                         "There is no temperature reading, so steady mode cannot wait "
                         "for a plateau. The reports say so."});
      return false;
    }
    run_.thermal.steady_c = plateau_c(states);
    if (run_.thermal.steady_c) return false;
    if (warmed_s < longest_s) return true;
    hooks_.on_finding({"steady", fmt::format("The temperature had not levelled off after {:.0f} s "
                                             "of warm-up. Check the card's cooling.",
                                             warmed_s)});
    return false;
  }

  void warm_up() {
    // Where every generation is a process of its own, the window opens on an idle card instead.
    const double settle_s = bench_.engine.loads_inside_window() ? 0 : lag_s_;
    int& count = run_.thermal.warmup_runs;
    const Stopwatch watch;
    double first_s = 0;
    // A first generation may stall on lazy set-up, so it counts for no longer than the second.
    double stall_s = 0;
    while (count < plan_.warmup || watch.seconds() - stall_s < settle_s ||
           still_heating(watch.seconds())) {
      hooks_.on_status("warming up");
      generate();
      ++count;
      if (count == 1) first_s = watch.seconds();
      if (count == 2) stall_s = std::max(0.0, first_s - (watch.seconds() - first_s));
    }
  }

  std::int64_t generate_in_window() {
    // A whole process starts and ends at idle, so the sensor must show idle at both edges. The
    // added idle energy is the same at every length, and cancels in the slope.
    const double margin_s = bench_.engine.loads_inside_window() ? lag_s_ : 0;
    pause_for(margin_s);
    const CpuTicks ticks_at_start = read_cpu_ticks();
    sampler_.open_window();
    std::int64_t tokens = 0;
    for (int iteration = 1; iteration <= plan_.iterations; ++iteration) {
      hooks_.on_status(fmt::format("measuring {} of {}", iteration, plan_.iterations));
      tokens += generate();
    }
    pause_for(margin_s);
    sampler_.close_window();
    run_.host_load = host_load_between(ticks_at_start, read_cpu_ticks());
    return tokens;
  }

  const Bench& bench_;
  const Plan& plan_;
  Run& run_;
  const TrialHooks& hooks_;
  double lag_s_;
  Sampler sampler_;
  std::unique_ptr<Runner> runner_;
  std::map<std::string, double> phases_;
  /// Those of the warm-up too.
  std::vector<double> generation_s_;
};

void record_start(const Rested& rested, Run& run) {
  run.thermal.cooldown_s = rested.waited_s;
  run.thermal.cooled_to_idle = rested.reached_idle;
  run.thermal.idle_before_c = run.thermal.start_c = rested.state.temperature_c();
  if (!rested.state.devices.empty()) run.clocks_start = rested.state.devices[0].clocks;
}

void record_end(const MeteredWindow& window, Run& run) {
  if (window.states.empty()) return;
  Thermal& thermal = run.thermal;
  thermal.end_c = window.states.back().temperature_c();
  thermal.peak_c = thermal.start_c;
  for (const StateReading& state : window.states) {
    thermal.peak_c = std::max(thermal.peak_c, state.temperature_c());
  }
  if (!thermal.steady_c) thermal.steady_c = plateau_c(window.states);
  if (thermal.steady_c) thermal.peak_c = std::max(thermal.peak_c, thermal.steady_c);
  thermal.steady_c = rounded(thermal.steady_c, 1);
  thermal.steady_state_reached = thermal.steady_c.has_value();
  run.clocks_end = window.states.back().devices[0].clocks;
  run.power_limit_w = window.devices[0].power_limit_w;
  run.power_capped = any_state(window, &DeviceState::power_capped);
  run.throttled = any_state(window, &DeviceState::throttled);
}

/// Tells the rest when our load has ended, however the run ends.
class LoadScope {
 public:
  explicit LoadScope(Rest& rest) : rest_(rest) {}
  LoadScope(const LoadScope&) = delete;
  LoadScope& operator=(const LoadScope&) = delete;
  ~LoadScope() { rest_.after_run(); }

 private:
  Rest& rest_;
};

}  // namespace

RunTraces run_trial(const Bench& bench, const Arm& arm, const PreparedArm& prepared, Run& run,
                    const TrialHooks& hooks) {
  const Rested rested = bench.rest.before_run(hooks.on_status);
  record_start(rested, run);
  run.started_utc = utc_now();

  const LoadScope load(bench.rest);
  Trial trial(bench, run, hooks, rested.refresh_s);
  MeteredWindow window = trial.perform(arm, prepared);
  window.figures.refresh_s = rounded(rested.refresh_s, 2);
  Judgement judgement;
  try {
    judgement = judge_window(bench.plan, bench.sensor.info(), bench.rest.idle(), rested, window);
  } catch (const Error& error) {
    throw measurement_failed(error.describe() + trial.last_words());
  }
  for (const Finding& finding : judgement.findings) hooks.on_finding(finding);
  record_end(window, run);
  run.doubt = judgement.doubt;
  run.figures = window.figures;
  run.figures->idle_watts = bench.rest.idle_watts();
  return std::move(window.traces);
}

}  // namespace ecocompute
