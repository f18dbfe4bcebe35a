#include "protocol/guards.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/error.hpp"
#include "core/power_bounds.hpp"
#include "core/text.hpp"
#include "protocol/activity.hpp"
#include "sensor/checkup.hpp"
#include "sensor/refresh.hpp"

namespace ecocompute {
namespace {

constexpr double kAdvisedWindowS = 10;
/// No board draws this much.
constexpr double kMostWatts = 2500;

void doubt(Judgement& judgement, std::string topic, const std::string& cause, const char* remedy) {
  judgement.doubt = cause;
  judgement.findings.push_back({std::move(topic), cause + remedy});
}

void check_activity(const SensorInfo& sensor, const std::vector<IdleDevice>& idle,
                    const MeteredWindow& window, Judgement& judgement) {
  std::vector<std::string> idle_cards;
  for (std::size_t i = 0; i < sensor.devices.size(); ++i) {
    const Device& device = sensor.devices[i];
    const DeviceActivity& activity = window.devices[i];
    const CardUse use = card_use(device, idle.at(i), activity);
    if (use == CardUse::unknown) {
      doubt(judgement, "context",
            fmt::format("{} rose only to {:.0f} W, as an open context alone can make it, and its "
                        "utilization does not show that it worked",
                        device.name, activity.mean_watts),
            ". Check that the engine computes on it, or measure a larger model or batch.");
    }
    if (use != CardUse::idle) continue;
    const auto& percent = activity.mean_utilization_percent;
    idle_cards.push_back(fmt::format("{} ({}) stayed idle at {:.0f} W{}", device.name, device.uuid,
                                     activity.mean_watts,
                                     percent ? fmt::format(" and {:.0f}%", *percent) : ""));
    judgement.findings.push_back(
        {"idle " + device.uuid,
         idle_cards.back() + ", and that is in the sum. Leave it out of --device."});
  }
  if (idle_cards.size() == sensor.devices.size()) throw did_no_work(idle_cards.front());
}

void check_neighbours(const SensorInfo& sensor, const std::vector<IdleDevice>& idle,
                      const BeforeRun& before, const MeteredWindow& window, Judgement& judgement) {
  bool spoilt = before.neighbour && before.other_work.empty();
  for (std::size_t i = 0; i < before.other_work.size(); ++i) {
    const auto& other = before.other_work[i];
    if (other && spoils_window(*other, idle.at(i), window.devices[i])) {
      spoilt = true;
    } else if (const CardLevel level = other.value_or(idle.at(i));
               level.watts && (other || level.peak_utilization_percent >= kBusyPercent)) {
      judgement.findings.push_back(
          {"desktop", fmt::format("{} shows up to {:.0f}% utilization at rest, at {:.0f} W, as a "
                                  "desktop does. That is in every arm's figure; leave the desktop "
                                  "alone while measuring.",
                                  sensor.devices[i].name,
                                  level.peak_utilization_percent.value_or(0), *level.watts)});
    }
  }
  if (!spoilt) return;
  doubt(judgement, "neighbour", before.neighbour.value(),
        "; the sensor meters the whole card. Stop the other work.");
}

void check_limits(const SensorInfo& sensor, const MeteredWindow& window, Judgement& judgement) {
  for (std::size_t i = 0; i < sensor.devices.size(); ++i) {
    const Device& device = sensor.devices[i];
    const DeviceActivity& activity = window.devices[i];
    if (device.power_limit_w && activity.power_limit_w &&
        !has_same_limit(device, activity.power_limit_w)) {
      judgement.findings.push_back(
          {"limit moved",
           fmt::format("The power limit of {} moved from {:g} to {:g} W; each run records its own. "
                       "Keep one power profile throughout.",
                       device.name, *device.power_limit_w, *activity.power_limit_w)});
    }
    // Cards overshoot their limit for moments, but not by this much.
    const auto limit = highest_limit_w(device, activity.power_limit_w);
    const double most_w = limit.value_or(kMostWatts);
    if (activity.mean_watts <= 1.3 * most_w && activity.peak_watts <= 2 * most_w) continue;
    doubt(judgement, "limit",
          fmt::format(
              "{} read {:.0f} W, far above {}", device.name, activity.peak_watts,
              limit ? fmt::format("its highest limit of {:.0f} W", *limit) : "any card's limit"),
          ". Its sensor is not believable; see `ecocompute doctor`.");
  }
  if (window.spike_watts) {
    judgement.findings.push_back(
        {"spike", fmt::format("The sensor gave a reading of {:.0f} W, which the card cannot draw. "
                              "Such readings count as gaps.",
                              *window.spike_watts)});
  }
}

/// These read power for 25 ms in every 100, so a load with that rhythm can be missed.
bool reads_part_time(const Device& device) {
  return device.arch == "hopper" || contains(device.name, "A100") || contains(device.name, "A800");
}

void check_window_length(const Plan& plan, const SensorInfo& sensor, const MeteredWindow& window,
                         Judgement& judgement) {
  const RunFigures& figures = window.figures;
  const auto warn = [&](const char* topic, const std::string& evidence, double advised_s) {
    judgement.findings.push_back(
        {topic, fmt::format("A {:.1f} s window is short for this sensor: {}. Raise --{} "
                            "for {:.0f} s or more.",
                            figures.seconds, evidence,
                            plan.under_load() ? "duration" : "iterations", advised_s)});
  };
  if (figures.swing_error_percent >= 4) {
    const auto [least, most] = std::ranges::minmax(window.traces.window, {}, &PowerSample::watts);
    warn("swing",
         fmt::format("it swung from {:.0f} to {:.0f} W, so the mean may be off by {:.0f}%",
                     least.watts, most.watts, *figures.swing_error_percent),
         std::max(30.0, 4 * figures.seconds));
  }
  if (figures.seconds >= kAdvisedWindowS) return;
  const bool slow = is_slow_refresh(figures.refresh_s);
  const double step_s = slow ? *figures.refresh_s : kCounterStepS;
  if (sensor.kind == "nvml-counter") {
    warn("short",
         fmt::format("the counter steps about every {:.0f} ms, which blurs it by up to {:.0f}%",
                     1e3 * step_s, 100 * step_s / figures.seconds),
         kAdvisedWindowS);
  } else if (slow) {
    warn("short", fmt::format("it refreshes only every {:.1f} s", step_s), kAdvisedWindowS);
  } else if (sensor.is_nvml() && std::ranges::any_of(sensor.devices, reads_part_time)) {
    warn("short", "it sees only 25 ms in every 100", kAdvisedWindowS);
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
  // Each edge is uncertain by one of the counter's steps, which a slow refresh makes longer.
  const double steps = is_slow_refresh(figures.refresh_s) ? *figures.refresh_s / kCounterStepS : 1;
  if (!counter_agrees(ratio, figures.seconds / steps)) {
    judgement.findings.push_back(
        {"counter", fmt::format("The energy counter disagrees with polled power: {:.1f} J against "
                                "{:.1f} J ({:+.0f}%). Polling can disturb the counter; the figures "
                                "are polled power. Compare with --sensor nvml-counter.",
                                figures.counter_joules->value(), figures.joules.value().value(),
                                percent_change(ratio))});
  }
}

void check_conditions(const BeforeRun& before, const MeteredWindow& window, Judgement& judgement) {
  if (before.reached_idle == false) {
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

Judgement judge_activity(const SensorInfo& sensor, const std::vector<IdleDevice>& idle,
                         const MeteredWindow& window) {
  Judgement judgement;
  if (sensor.meters_gpu()) check_activity(sensor, idle, window, judgement);
  return judgement;
}

Judgement judge_window(const Plan& plan, const SensorInfo& sensor,
                       const std::vector<IdleDevice>& idle, const BeforeRun& before,
                       const MeteredWindow& window) {
  Judgement judgement = plan.under_load() ? Judgement() : judge_activity(sensor, idle, window);
  check_limits(sensor, window, judgement);
  check_neighbours(sensor, idle, before, window, judgement);
  check_conditions(before, window, judgement);
  if (window.figures.achieved_rate_hz) check_sampling(plan, window, judgement);
  check_window_length(plan, sensor, window, judgement);
  return judgement;
}

}  // namespace ecocompute
