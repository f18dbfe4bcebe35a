#include "measure/protocol/trial.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/json.hpp"
#include "catalog/engine.hpp"
#include "measure/protocol/guards.hpp"
#include "measure/protocol/steadiness.hpp"
#include "sensor/refresh.hpp"

namespace ecocompute {
namespace {

void record_start(const BeforeRun& before, Run& run) {
  run.thermal.cooldown_s = before.waited_s;
  run.thermal.cooled_to_idle = before.reached_idle;
  run.thermal.idle_before_c = run.thermal.start_c = before.state.temperature_c();
  if (!before.state.devices.empty()) run.clocks_start = before.state.devices[0].clocks;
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
  const auto first = std::ranges::find(window.devices, true, &DeviceActivity::counted);
  run.clocks_end = window.states.back().devices[first - window.devices.begin()].clocks;
  run.power_limit_w = first->power_limit_w;
  run.power_capped = any_state(window, &DeviceState::power_capped);
  run.throttled = any_state(window, &DeviceState::throttled);
}

/// Tells the cooldown when our load has ended, however the run ends.
class LoadScope {
 public:
  explicit LoadScope(Cooldown& cooldown) : cooldown_(cooldown) {}
  LoadScope(const LoadScope&) = delete;
  LoadScope& operator=(const LoadScope&) = delete;
  ~LoadScope() { cooldown_.after_run(); }

 private:
  Cooldown& cooldown_;
};

/// The UUIDs of the cards that did nothing in any window, unless that is all of them.
std::vector<std::string> cards_without_work(const TrialSetup& setup,
                                            const std::vector<NamedWindow>& windows) {
  const SensorInfo& sensor = setup.sensor.info();
  std::vector<std::string> uuids;
  for (std::size_t i = 0; sensor.meters_gpu() && i < sensor.devices.size(); ++i) {
    const auto idle_in = [&](const NamedWindow& window) {
      return stayed_idle(sensor.devices[i], setup.cooldown.idle().at(i), window.metered.devices[i]);
    };
    if (std::ranges::all_of(windows, idle_in)) uuids.push_back(sensor.devices[i].uuid);
  }
  if (uuids.size() == sensor.devices.size()) uuids.clear();
  return uuids;
}

/// Of the devices that are in the window's figure.
std::optional<double> idle_watts(const std::vector<IdleDevice>& idle, const MeteredWindow& window) {
  std::optional<double> sum;
  for (std::size_t i = 0; i < idle.size(); ++i) {
    if (!window.devices[i].counted) continue;
    if (!idle[i].watts) return std::nullopt;
    sum = sum.value_or(0) + *idle[i].watts;
  }
  return sum;
}

void record_figures(const TrialSetup& setup, const BeforeRun& before, const NamedWindow& window,
                    Run& run) {
  record_end(window.metered, run);
  run.host_load = window.host_load;
  RunFigures& figures = run.figures.emplace(window.metered.figures);
  figures.idle_watts = idle_watts(setup.cooldown.idle(), window.metered);
  figures.refresh_s = rounded(before.refresh_s ? before.refresh_s : setup.sensor.refresh_s(), 2);
  // A whole process in the window is uneven by nature, and so is traffic.
  if (!setup.engine.loads_inside_window() && !setup.plan.under_load()) {
    figures.swing_error_percent =
        rounded(swing_error_percent(window.metered.traces.window, window.events), 2);
  }
}

}  // namespace

std::vector<WindowOfRun> run_workload(const TrialSetup& setup, const Arm& arm,
                                      const PreparedArm& prepared, Run& run,
                                      const TrialHooks& hooks, const Workload& workload) {
  const BeforeRun before = setup.cooldown.before_run(hooks.on_status);
  record_start(before, run);
  run.started_utc = setup.env.utc_now();

  const LoadScope load(setup.cooldown);
  hooks.on_status("loading");
  Deployment deployment(setup.sensor, setup.plan.sample_rate,
                        lag_with_refresh_s(setup.sensor, before.refresh_s), setup.engine, arm,
                        prepared, setup.env.clock());
  const LoadedModel loaded = deployment.load();
  hooks.on_loaded(loaded);
  setup.unmetered.watch(arm_engine(setup.plan, arm), [&] { workload.drive(deployment); });
  if (hooks.score) {
    hooks.on_status("scoring quality");
    deployment.mark("quality_start_s");
    hooks.score(deployment.runner());
    deployment.mark("quality_end_s");
  }
  std::vector<NamedWindow> metered = deployment.finish();
  if (const auto idle_cards = cards_without_work(setup, metered); !idle_cards.empty()) {
    metered = deployment.windows_without(idle_cards);
  }
  std::vector<WindowOfRun> windows;
  for (NamedWindow& window : metered) {
    Run own = run;
    record_figures(setup, before, window, own);
    window.metered.figures = *own.figures;
    Judgement judgement;
    try {
      const Sensor& sensor = setup.sensor;
      judgement =
          window.name == kWarmUpWindow
              ? judge_activity(sensor.info(), setup.cooldown.idle(), window.metered)
              : judge_window(setup.plan, sensor, setup.cooldown.idle(), before, window.metered);
    } catch (const Error& error) {
      throw measurement_failed(error.describe() + deployment.runner().log_tail());
    }
    for (const Doubt& doubt : judgement.doubts) hooks.on_doubt(doubt);
    if (!own.doubt) own.doubt = loaded.doubt ? loaded.doubt : judgement.reason_to_withhold;
    windows.push_back({window.name, std::move(own), std::move(window.metered.traces)});
  }
  setup.unmetered.require_unused([&] {
    hooks.on_status("finding out whose work is on another card");
    workload.exercise(deployment);
  });
  return windows;
}

}  // namespace ecocompute
