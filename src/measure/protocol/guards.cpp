#include "measure/protocol/guards.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/text.hpp"
#include "catalog/fits.hpp"
#include "measure/protocol/cooldown.hpp"
#include "model/device.hpp"
#include "sensor/checkup.hpp"
#include "sensor/refresh.hpp"

namespace ecocompute {
namespace {

constexpr double kAdvisedWindowS = 10;
/// No board draws this much.
constexpr double kMostWatts = 2500;

/// Records a doubt so grave that the run cannot carry a recommendation.
void add_withholding_doubt(Judgement& judgement, Doubt doubt) {
  judgement.reason_to_withhold = doubt.cause;
  judgement.doubts.push_back(std::move(doubt));
}

void check_activity(const SensorInfo& sensor, const std::vector<IdleDevice>& idle,
                    const MeteredWindow& window, Judgement& judgement) {
  std::vector<std::string> idle_cards;
  for (std::size_t i = 0; i < sensor.devices.size(); ++i) {
    const Device& device = sensor.devices[i];
    const DeviceActivity& activity = window.devices[i];
    const CardUse use = card_use(device, idle.at(i), activity);
    if (use == CardUse::unknown) {
      add_withholding_doubt(
          judgement, {"context",
                      fmt::format("{} rose only to {:.0f} W, which merely opening a CUDA context "
                                  "can cause, and its utilization does not show that it worked",
                                  device.name, activity.mean_watts),
                      "Check that the engine computes on it, or measure a larger model or batch."});
    }
    if (use != CardUse::idle) continue;
    const auto& percent = activity.mean_utilization_percent;
    idle_cards.push_back(fmt::format("{} ({}) stayed idle at {:.0f} W{}", device.name, device.uuid,
                                     activity.mean_watts,
                                     percent ? fmt::format(" and {:.0f}%", *percent) : ""));
    if (activity.counted) continue;
    judgement.doubts.push_back(
        {"idle " + device.uuid,
         idle_cards.back() +
             " in a run, so only the other cards' energy is counted for that run."});
  }
  if (idle_cards.size() == sensor.devices.size()) throw did_no_work(idle_cards.front());
}

/// A meter on the wrong socket, or one that repeats a stale value, would measure time alone.
void check_command_reading(const IdleDevice& idle, const DeviceActivity& window,
                           Judgement& judgement) {
  if (!idle.watts || window.mean_watts > 1.02 * *idle.watts) return;
  add_withholding_doubt(
      judgement, {"no rise",
                  fmt::format("--sensor-cmd read {:.0f} W at rest and {:.0f} W at work, so it may "
                              "not be measuring the engine's power",
                              *idle.watts, window.mean_watts),
                  "Check that it measures this machine and that its reading is fresh. If the meter "
                  "refreshes less often than every 10 s, make the command print only that often."});
}

void check_neighbours(const SensorInfo& sensor, const std::vector<IdleDevice>& idle,
                      const BeforeRun& before, const MeteredWindow& window, Judgement& judgement) {
  bool spoilt = before.neighbour && before.other_work.empty();
  for (std::size_t i = 0; i < before.other_work.size(); ++i) {
    if (!window.devices[i].counted) continue;
    const auto& other = before.other_work[i];
    if (other && spoils_window(*other, idle.at(i), window.devices[i])) {
      spoilt = true;
    } else if (const CardLevel level = other.value_or(idle.at(i));
               level.watts && (other || level.peak_utilization_percent >= kBusyPercent)) {
      judgement.doubts.push_back(
          {"desktop",
           fmt::format("{} shows up to {:.0f}% utilization at rest, at {:.0f} W, as a desktop does",
                       sensor.devices[i].name, level.peak_utilization_percent.value_or(0),
                       *level.watts),
           "That power is included in the figure of every format. Do not use the desktop while "
           "measuring."});
    }
  }
  if (!spoilt) return;
  add_withholding_doubt(judgement, {"neighbour", before.neighbour.value(),
                                    "The sensor measures the whole card, so that work is counted "
                                    "too. Stop it, and measure again."});
}

void check_limits(const SensorInfo& sensor, const MeteredWindow& window, Judgement& judgement) {
  for (std::size_t i = 0; i < sensor.devices.size(); ++i) {
    const Device& device = sensor.devices[i];
    const DeviceActivity& activity = window.devices[i];
    if (device.power_limit_w && activity.power_limit_w &&
        !has_same_limit(device, activity.power_limit_w)) {
      judgement.doubts.push_back(
          {"limit moved",
           fmt::format("The power limit of {} moved from {:g} to {:g} W, so not all runs had the "
                       "same limit",
                       device.name, *device.power_limit_w, *activity.power_limit_w),
           "Keep one power profile throughout."});
    }
    // Cards overshoot their limit for moments, but not by this much.
    const auto limit = highest_limit_w(device, activity.power_limit_w);
    const double most_w = limit.value_or(kMostWatts);
    if (activity.mean_watts <= 1.3 * most_w && activity.peak_watts <= 2 * most_w) continue;
    add_withholding_doubt(
        judgement, {"limit",
                    fmt::format("{} read {:.0f} W, far above {}", device.name, activity.peak_watts,
                                limit ? fmt::format("its highest limit of {:.0f} W", *limit)
                                      : "any card's limit"),
                    "Its sensor cannot be trusted. Run `ecocompute doctor` to check it."});
  }
  if (window.spike_watts) {
    judgement.doubts.push_back(
        {"spike", fmt::format("The sensor gave a reading of {:.0f} W, which the card cannot draw. "
                              "Such readings are ignored.",
                              *window.spike_watts)});
  }
}

/// Whether the card's sensor reads power for only 25 ms in every 100, so that a load with that
/// rhythm can be missed.
bool reads_part_time(const Device& device) {
  return device.arch == "hopper" || contains(device.name, "A100") || contains(device.name, "A800");
}

void check_window_length(const Plan& plan, const SensorInfo& sensor, const MeteredWindow& window,
                         Judgement& judgement) {
  const RunFigures& figures = window.figures;
  const auto warn = [&](const char* kind, const std::string& evidence, double advised_s) {
    judgement.doubts.push_back(
        {kind,
         fmt::format("A run of {:.1f} s is short for this sensor: {}", figures.seconds, evidence),
         fmt::format("Raise --{} until a run lasts {:.0f} s or more.",
                     plan.under_load() ? "duration" : "iterations", advised_s)});
  };
  if (figures.swing_error_percent >= 4) {
    const auto [least, most] = std::ranges::minmax(window.traces.window, {}, &PowerSample::watts);
    warn("swing",
         fmt::format("it swung from {:.0f} to {:.0f} W, so the mean may be off by {:.0f}%",
                     least.watts, most.watts, *figures.swing_error_percent),
         std::max(30.0, 4 * figures.seconds));
  }
  if (figures.seconds >= kAdvisedWindowS || sensor.is_command()) return;
  const bool slow = is_slow_refresh(figures.refresh_s);
  const double step_s = slow ? *figures.refresh_s : kCounterStepS;
  if (sensor.kind == "nvml-counter") {
    warn("short",
         fmt::format("its counter advances only about every {:.0f} ms, so the energy may be off by "
                     "up to {:.0f}%",
                     1e3 * step_s, 100 * step_s / figures.seconds),
         kAdvisedWindowS);
  } else if (slow) {
    warn("short", fmt::format("it refreshes only every {:.1f} s", step_s), kAdvisedWindowS);
  } else if (sensor.is_nvml() && std::ranges::any_of(sensor.devices, reads_part_time)) {
    warn("short", "it samples power for only 25 ms in every 100 ms", kAdvisedWindowS);
  }
}

/// A level of load has a set length, and the meter may have turned out slower than it prints.
void check_meters_pace(const Plan& plan, const Sensor& sensor, const MeteredWindow& window,
                       Judgement& judgement) {
  // What little is left of the rise after the ramp hardly counts in the window.
  if (plan.under_load() && sensor.rise_s() > 1.5 * plan.ramp_s()) {
    add_withholding_doubt(
        judgement,
        {"rise",
         fmt::format(
             "the meter takes {:.0f} s to follow a change of load, so a run must last {:.0f} s",
             sensor.rise_s(), std::ceil(sensor.rise_s() * plan.duration / plan.ramp_s())),
         "Raise --duration."});
  }
  if (2 * window.figures.seconds >= sensor.shortest_window_s()) return;
  add_withholding_doubt(
      judgement,
      {"refreshes",
       fmt::format("the meter refreshes only every {:.1f} s, so a run must last {:.0f} s",
                   sensor.refresh_s().value_or(0), std::ceil(sensor.shortest_window_s())),
       "Raise --duration."});
}

void check_sampling(const Plan& plan, const Sensor& sensor, const MeteredWindow& window,
                    Judgement& judgement) {
  const RunFigures& figures = window.figures;
  const double rate_hz = figures.achieved_rate_hz.value();
  if (rate_hz < 0.98 * plan.sample_rate || figures.dropped_samples > 0) {
    judgement.doubts.push_back(
        {"rate",
         fmt::format("Power was sampled at {:.1f} Hz of the {:g} asked for, and {} failed reads "
                     "left gaps of up to {:.2f} s",
                     rate_hz, plan.sample_rate, figures.dropped_samples.value_or(0),
                     window.longest_gap_s),
         sensor.gap_remedy()});
  }
  if (!figures.counter_joules) return;
  const double ratio = *figures.counter_joules / figures.joules.value();
  // Each edge is uncertain by one of the counter's steps, which a slow refresh makes longer.
  const double steps = is_slow_refresh(figures.refresh_s) ? *figures.refresh_s / kCounterStepS : 1;
  if (!counter_agrees(ratio, figures.seconds / steps)) {
    judgement.doubts.push_back(
        {"counter",
         fmt::format("The energy counter disagrees with polled power: {:.1f} J against "
                     "{:.1f} J ({:+.0f}%)",
                     figures.counter_joules->value(), figures.joules.value().value(),
                     percent_change(ratio)),
         "The results use the power readings, since reading power can disturb the counter. To "
         "check them, measure again with --sensor nvml-counter."});
  }
}

void check_conditions(const BeforeRun& before, const MeteredWindow& window, Judgement& judgement) {
  if (before.reached_idle == false) {
    judgement.doubts.push_back(
        {"cooldown",
         "A cooldown ended before the card was back at idle, so a run started on a warm card",
         "Raise --cooldown."});
  }
  if (any_state(window, &DeviceState::throttled)) {
    judgement.doubts.push_back({"throttle",
                                "The card throttled (thermal or hardware slowdown) during a run, "
                                "which changes its speed and power",
                                "Improve its cooling."});
  }
}

}  // namespace

void require_weights_on_cards(const Sensor& sensor, double weight_bytes,
                              const std::vector<std::string>& idle_cards) {
  if (!sensor.info().meters_gpu()) return;
  double memory_bytes = 0;
  std::vector<std::string> names;
  for (std::size_t device = 0; device < sensor.device_count(); ++device) {
    const Device& card = sensor.info().devices[device];
    if (std::ranges::count(idle_cards, card.uuid) > 0) continue;
    names.push_back(card.name);
    const auto bytes = sensor.own_memory_bytes(device);
    if (!bytes) return;
    memory_bytes += static_cast<double>(*bytes);
  }
  if (!weights_overflow(weight_bytes / 1e9, memory_bytes / 1e9)) return;
  throw measurement_failed(
      fmt::format("{} of weights do not fit in the {} of {}, so a part of them is in the "
                  "computer's RAM or on a card that is not measured",
                  format_bytes(weight_bytes), format_bytes(memory_bytes),
                  names.size() == 1 ? names[0] : "the measured cards"),
      fmt::format("Use a smaller model or --baseline, {}, or measure the whole machine with "
                  "--sensor command.",
                  idle_cards.empty() ? "name every card with --device"
                                     : "make the engine use the cards that stayed idle"));
}

Judgement judge_activity(const SensorInfo& sensor, const std::vector<IdleDevice>& idle,
                         const MeteredWindow& window) {
  Judgement judgement;
  if (sensor.meters_gpu()) check_activity(sensor, idle, window, judgement);
  if (sensor.is_command()) check_command_reading(idle.at(0), window.devices[0], judgement);
  return judgement;
}

Judgement judge_window(const Plan& plan, const Sensor& sensor, const std::vector<IdleDevice>& idle,
                       const BeforeRun& before, const MeteredWindow& window) {
  const SensorInfo& info = sensor.info();
  Judgement judgement = plan.under_load() ? Judgement() : judge_activity(info, idle, window);
  // A whole server can draw more than any card.
  if (!info.is_command()) check_limits(info, window, judgement);
  check_neighbours(info, idle, before, window, judgement);
  check_conditions(before, window, judgement);
  if (window.figures.achieved_rate_hz) check_sampling(plan, sensor, window, judgement);
  check_window_length(plan, info, window, judgement);
  check_meters_pace(plan, sensor, window, judgement);
  return judgement;
}

namespace {

/// The most that an open context is known to add: 67 W, on an L40S.
constexpr double kOpenContextW = 68;

bool drives_a_desktop(const CardLevel& idle) {
  return idle.peak_utilization_percent >= kStrayPercent || idle.processes.drawing > 0;
}

/// The same drawing takes less of the time at higher clocks: 27% at 210 MHz is 2% at 2,670.
double desktops_percent(const CardLevel& idle, const DeviceActivity& window) {
  const bool faster = idle.sm_mhz && window.sm_mhz > idle.sm_mhz;
  return idle.utilization_percent.value_or(0) * (faster ? *idle.sm_mhz / *window.sm_mhz : 1);
}

}  // namespace

CardUse card_use(const Device& card, const CardLevel& idle, const DeviceActivity& window) {
  // Beside someone else's work, what was taken for idle says nothing.
  const bool comparable = idle.watts && is_quiet(card, idle, {});
  const bool at_idle_power = comparable && !is_raised(window.mean_watts, *idle.watts);
  const bool like_a_context = comparable && window.peak_watts < *idle.watts + kOpenContextW;
  const bool under_ceiling = window.mean_watts <= idle_ceiling_w(card);
  const bool at_idle_clocks = window.sm_mhz && *window.sm_mhz < kWorkingMhz;
  const CardUse by_power = like_a_context ? CardUse::unknown : CardUse::worked;

  if (!window.peak_utilization_percent) {
    return at_idle_power || (at_idle_clocks && under_ceiling) ? CardUse::idle : by_power;
  }
  const double peak_percent = *window.peak_utilization_percent;
  const double mean_percent = window.mean_utilization_percent.value_or(peak_percent);
  if (at_idle_clocks && under_ceiling && peak_percent <= kDesktopPercent) return CardUse::idle;
  const double others_percent = comparable ? desktops_percent(idle, window) : 0;
  // A large card runs a small model at a few percent, which an open context never shows for long.
  const bool began_with_window = comparable && !drives_a_desktop(idle) &&
                                 idle.peak_utilization_percent &&
                                 window.median_utilization_percent >= kStrayPercent;
  const bool sustained = began_with_window || mean_percent >= others_percent + kBusyPercent;
  if (at_idle_power) {
    // Slow decoding adds little to a context that was open already, but the clocks are up.
    const bool awake = window.sm_mhz ? !at_idle_clocks : !under_ceiling;
    return awake && sustained ? CardUse::worked : CardUse::idle;
  }
  if (sustained) return CardUse::worked;
  // What is left may be a burst of work, or a blip or a desktop over an open context.
  const bool shows_something = drives_a_desktop(idle)
                                   ? mean_percent >= kBusyPercent || peak_percent > kDesktopPercent
                                   : mean_percent >= kStrayPercent || peak_percent >= kBusyPercent;
  return shows_something ? by_power : CardUse::idle;
}

bool stayed_idle(const Device& card, const CardLevel& idle, const DeviceActivity& window) {
  return card_use(card, idle, window) == CardUse::idle &&
         !is_raised(window.peak_watts, window.mean_watts);
}

bool spoils_window(const CardLevel& other, const CardLevel& idle, const DeviceActivity& window) {
  if (!other.watts) return other.utilization_percent >= kBusyPercent;
  // A desktop with many screens shows utilization above idle power too, but none of these.
  const bool corroborated = other.processes.computing > 0 || other.sm_mhz > kWorkingMhz ||
                            (idle.watts && is_raised(*other.watts, *idle.watts));
  return *other.watts >= (corroborated ? 0.1 : 0.4) * window.mean_watts;
}

}  // namespace ecocompute
