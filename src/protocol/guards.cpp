#include "protocol/guards.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/error.hpp"
#include "sensor/checkup.hpp"

namespace ecocompute {
namespace {

constexpr double kAdvisedWindowS = 10;

bool stayed_idle(const Device& device, const IdleDevice& idle, const DeviceActivity& activity) {
  const double rise_w = activity.peak_watts - idle.watts.value_or(activity.peak_watts);
  if (const auto& utilization = activity.peak_utilization_percent) {
    // Merely opening a CUDA context lifts a card out of its lowest power state.
    const double context_w = std::min(50.0, 0.2 * device.power_limit_w.value_or(200));
    return *utilization < 20 && *utilization <= idle.utilization_percent.value_or(0) + 2 &&
           rise_w < context_w;
  }
  return idle.watts && rise_w < std::max(3.0, 0.1 * *idle.watts);
}

void check_activity(const SensorInfo& sensor, const std::vector<IdleDevice>& idle,
                    const MeteredWindow& window, Judgement& judgement) {
  std::vector<std::string> idle_cards;
  for (std::size_t i = 0; i < sensor.devices.size(); ++i) {
    const Device& device = sensor.devices[i];
    if (!stayed_idle(device, idle.at(i), window.devices[i])) continue;
    idle_cards.push_back(fmt::format("{} ({}) stayed idle at {:.0f} W", device.name, device.uuid,
                                     window.devices[i].mean_watts));
    judgement.findings.push_back(
        {"idle " + device.uuid,
         idle_cards.back() + ", and that is in the sum. Leave it out of --device."});
  }
  if (idle_cards.size() == sensor.devices.size()) {
    throw measurement_failed(
        "the GPU did no work: " + idle_cards.front(),
        "The engine ran on the CPU or on another card. Check its build, --device and --sensor.");
  }
}

/// Cards overshoot their limit for moments, but not by this much.
void check_limits(const SensorInfo& sensor, const MeteredWindow& window, Judgement& judgement) {
  for (std::size_t i = 0; i < sensor.devices.size(); ++i) {
    const auto& limit = sensor.devices[i].power_limit_w;
    const DeviceActivity& activity = window.devices[i];
    if (!limit || (activity.mean_watts <= 1.3 * *limit && activity.peak_watts <= 2 * *limit))
      continue;
    judgement.doubt = fmt::format("{} read {:.0f} W, far above its limit of {:.0f} W",
                                  sensor.devices[i].name, activity.peak_watts, *limit);
    judgement.findings.push_back(
        {"limit", *judgement.doubt + ". Its sensor is not believable; see `ecocompute doctor`."});
  }
}

void check_sampling(const Plan& plan, const MeteredWindow& window, Judgement& judgement) {
  const RunFigures& figures = window.figures;
  const double rate_hz = figures.achieved_rate_hz.value();
  if (rate_hz < 0.98 * plan.sample_rate || figures.dropped_samples > 0) {
    judgement.findings.push_back(
        {"rate",
         fmt::format("Power was sampled at {:.1f} Hz of the {:g} asked, with {} failed reads "
                     "left as gaps of up to {:.2f} s. Stop other programs that poll the "
                     "card or load the machine.",
                     rate_hz, plan.sample_rate, figures.dropped_samples.value_or(0),
                     window.longest_gap_s)});
  }
  if (!figures.counter_joules) return;
  const double ratio = *figures.counter_joules / figures.joules.value();
  if (!counter_agrees(ratio, figures.seconds)) {
    judgement.findings.push_back(
        {"counter", fmt::format("The energy counter disagrees with polled power: {:.1f} J against "
                                "{:.1f} J ({:+.0f}%). Polling can disturb the counter; the figures "
                                "are polled power. Compare with --sensor nvml-counter.",
                                figures.counter_joules->value(), figures.joules.value().value(),
                                percent_change(ratio))});
  }
}

void check_conditions(const Rested& rested, const MeteredWindow& window, Judgement& judgement) {
  if (rested.neighbour) {
    judgement.doubt = rested.neighbour;
    judgement.findings.push_back(
        {"neighbour",
         *rested.neighbour + "; the sensor meters the whole card. Stop the other work."});
  }
  if (rested.reached_idle == false) {
    judgement.findings.push_back(
        {"cooldown", "A cooldown ended before the card was back at idle. Raise --cooldown."});
  }
  if (any_state(window, &DeviceState::throttled)) {
    judgement.findings.push_back({"throttle",
                                  "The card throttled (thermal or hardware slowdown) inside a "
                                  "window. Improve its cooling."});
  }
}

}  // namespace

Judgement judge_window(const Plan& plan, const SensorInfo& sensor,
                       const std::vector<IdleDevice>& idle, const Rested& rested,
                       const MeteredWindow& window) {
  Judgement judgement;
  if (sensor.meters_gpu()) check_activity(sensor, idle, window, judgement);
  check_limits(sensor, window, judgement);
  check_conditions(rested, window, judgement);
  if (window.figures.achieved_rate_hz) check_sampling(plan, window, judgement);
  if (sensor.kind == "nvml-counter" && window.figures.seconds < kAdvisedWindowS) {
    judgement.findings.push_back(
        {"short",
         fmt::format("The counter steps about every 100 ms, which blurs a {:.1f} s window "
                     "by up to {:.0f}%. Raise --iterations for 10 s or more.",
                     window.figures.seconds, 100 * kCounterStepS / window.figures.seconds)});
  }
  return judgement;
}

}  // namespace ecocompute
