#include "measure/protocol/window.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/statistics.hpp"
#include "base/error.hpp"
#include "base/json.hpp"
#include "measure/protocol/cooldown.hpp"
#include "model/device.hpp"
#include "model/trace.hpp"
#include "sensor/refresh.hpp"

namespace ecocompute {
namespace {

constexpr int kCsvDecimals = 3;
/// A trapezoid bridges shorter gaps. Over this long, the load may have done anything.
constexpr double kLongestGapS = 2;

/// The rows of a recording that lie on and between the edges.
struct WindowRows {
  std::size_t first = 0;
  std::size_t last = 0;
};

WindowRows window_rows(const Recording& recording) {
  const auto row_of = [&](const Edge& edge) {
    return static_cast<std::size_t>(std::ranges::lower_bound(recording.times, edge.t_s) -
                                    recording.times.begin());
  };
  return {row_of(recording.edges[0]), row_of(recording.edges[1])};
}

/// A sum with a device missing would be too low, so such a row is a gap.
std::optional<double> total_watts(const Recording& recording, const MeteredWindow& window,
                                  std::size_t row) {
  double total = 0;
  for (std::size_t device = 0; device < recording.watts.size(); ++device) {
    if (!window.devices[device].counted) continue;
    const auto& watts = recording.watts[device][row];
    if (!watts) return std::nullopt;
    total += rounded(*watts, kCsvDecimals);
  }
  return total;
}

/// Rounds as the CSV does. Of two readings in one millisecond the later stands, so time ascends.
void append_sample(Trace& trace, double t_s, std::optional<double> watts) {
  if (!watts) return;
  const PowerSample sample{rounded(t_s, kCsvDecimals), rounded(*watts, kCsvDecimals)};
  if (!trace.empty() && trace.back().t_s == sample.t_s) trace.pop_back();
  trace.push_back(sample);
}

Trace cut(const Trace& trace, const Recording& recording) {
  const auto first = std::ranges::lower_bound(trace, rounded(recording.edges[0].t_s, kCsvDecimals),
                                              {}, &PowerSample::t_s);
  const auto end = std::ranges::upper_bound(trace, rounded(recording.edges[1].t_s, kCsvDecimals),
                                            {}, &PowerSample::t_s);
  return {first, end};
}

/// Turns the odd reading that the card cannot have drawn into a gap. Many such readings stay: the
/// sensor is then at fault, and the guards say so.
void drop_spikes(const SensorInfo& sensor, Recording& recording, MeteredWindow& window) {
  const WindowRows rows = window_rows(recording);
  for (std::size_t device = 0; device < recording.watts.size(); ++device) {
    std::vector<double> inside;
    for (std::size_t row = rows.first; row <= rows.last; ++row) {
      if (const auto& watts = recording.watts[device][row]) inside.push_back(*watts);
    }
    if (inside.empty()) continue;
    const auto limit =
        highest_limit_w(sensor.devices[device], window.devices[device].power_limit_w);
    // Mostly laptops hide their limit, and none of their cards reaches 250 W.
    const double usual_w = sample_quantile(inside, 0.75);
    const double most_w = limit ? 2 * *limit : std::max(500.0, 4 * usual_w);
    if (usual_w > most_w) continue;
    for (auto& watts : recording.watts[device]) {
      if (watts <= most_w) continue;
      window.spike_watts = std::max(window.spike_watts, watts);
      watts.reset();
    }
  }
}

/// Counts the gaps. Where an edge's own read failed, the nearest reading inside the window stands
/// there: leaving it out would drop up to a whole period of energy.
void mend_edges(const Sensor& sensor, Recording& recording, MeteredWindow& window) {
  const WindowRows rows = window_rows(recording);
  std::vector<std::size_t> good;
  for (std::size_t row = 0; row < recording.times.size(); ++row) {
    if (!total_watts(recording, window, row)) {
      ++window.traces.dropped_samples;
    } else if (row >= rows.first && row <= rows.last) {
      good.push_back(row);
    }
  }
  const std::size_t reads = rows.last - rows.first + 1;
  window.figures.dropped_samples = static_cast<int>(reads - good.size());
  const auto asleep = [](const DeviceActivity& card) {
    return card.peak_utilization_percent == 0.0;
  };
  if (good.empty() && std::ranges::all_of(window.devices, asleep)) {
    throw did_no_work("it stayed idle, with no power reading");
  }
  if (good.size() < 2) {
    throw measurement_failed(
        fmt::format("only {} of the run's {} power reads succeeded", good.size(), reads),
        sensor.gap_remedy());
  }
  for (const auto& [edge, nearest] :
       {std::pair(rows.first, good.front()), {rows.last, good.back()}}) {
    if (edge == nearest) continue;
    ++window.figures.held_edges;
    for (auto& device : recording.watts) device[edge] = device[nearest];
  }
}

void weigh_refreshes(Recording& recording) {
  const WindowRows rows = window_rows(recording);
  for (auto& readings : recording.watts) {
    Trace trace;
    for (std::size_t row = rows.first; row <= rows.last; ++row) {
      if (readings[row]) trace.push_back({recording.times[row], *readings[row]});
    }
    weigh_each_refresh_once(trace);
    auto weighed = trace.begin();
    for (std::size_t row = rows.first; row <= rows.last; ++row) {
      if (readings[row]) readings[row] = (weighed++)->watts;
    }
  }
}

void require_enough_readings(const Sensor& sensor, const MeteredWindow& window) {
  // One line that a slow command misses is a gap of its whole period.
  if (window.longest_gap_s > std::max(kLongestGapS, 1.5 * sensor.lag_s())) {
    throw measurement_failed(
        fmt::format("power could not be read for {:.1f} s of the run", window.longest_gap_s),
        sensor.gap_remedy());
  }
  const RunFigures& figures = window.figures;
  if (figures.achieved_rate_hz >= kProtocolMinimumRateHz) return;
  throw measurement_failed(
      fmt::format(
          "power was sampled at {:.1f} Hz, under the minimum of {} Hz, with {} failed reads",
          figures.achieved_rate_hz.value_or(0), kProtocolMinimumRateHz,
          figures.dropped_samples.value_or(0)),
      sensor.gap_remedy());
}

void integrate_power(const Sensor& sensor, Recording& recording, MeteredWindow& window) {
  // Only a card has a limit that a reading can be held to, and a refresh like clockwork.
  if (sensor.info().meters_gpu()) drop_spikes(sensor.info(), recording, window);
  mend_edges(sensor, recording, window);
  if (sensor.info().meters_gpu()) weigh_refreshes(recording);
  RunTraces& traces = window.traces;
  traces.per_device.resize(recording.watts.size());
  for (std::size_t row = 0; row < recording.times.size(); ++row) {
    append_sample(traces.whole_run, recording.times[row], total_watts(recording, window, row));
    for (std::size_t device = 0; device < recording.watts.size(); ++device) {
      append_sample(traces.per_device[device], recording.times[row], recording.watts[device][row]);
    }
  }
  traces.window = cut(traces.whole_run, recording);
  if (traces.window.size() < 2) {
    throw measurement_failed("the run was shorter than a millisecond",
                             "Raise --tokens or --iterations.");
  }
  window.figures.joules = integrate(traces.window);
  window.figures.achieved_rate_hz = static_cast<double>(traces.window.size() - 1) /
                                    (traces.window.back().t_s - traces.window.front().t_s);

  for (std::size_t i = 1; i < traces.window.size(); ++i) {
    window.longest_gap_s =
        std::max(window.longest_gap_s, traces.window[i].t_s - traces.window[i - 1].t_s);
  }
  require_enough_readings(sensor, window);
  for (std::size_t device = 0; device < traces.per_device.size(); ++device) {
    const Trace own = cut(traces.per_device[device], recording);
    window.devices[device].mean_watts = mean_watts(own);
    window.devices[device].peak_watts = std::ranges::max(own, {}, &PowerSample::watts).watts;
  }
  if (traces.per_device.size() == 1) traces.per_device.clear();
}

std::optional<Joules> counter_advance(const Recording& recording, std::size_t device) {
  return advance_between(recording.edges[0].counters[device], recording.edges[1].counters[device]);
}

std::optional<Joules> total_counter_advance(const Recording& recording,
                                            const MeteredWindow& window) {
  Joules total;
  for (std::size_t device = 0; device < recording.watts.size(); ++device) {
    if (!window.devices[device].counted) continue;
    const auto advance = counter_advance(recording, device);
    if (!advance) return std::nullopt;
    total = total + *advance;
  }
  return total;
}

void take_counter(const Sensor& sensor, const Recording& recording, MeteredWindow& window) {
  RunFigures& figures = window.figures;
  for (std::size_t device = 0; device < sensor.device_count(); ++device) {
    const std::string& name = sensor.info().devices[device].name;
    const auto& start = recording.edges[0].counters[device];
    const auto& end = recording.edges[1].counters[device];
    if (!start || !end) {
      throw measurement_failed(
          "the energy counter of " + name + " could not be read at the start or the end of the run",
          "Measure again, or run `ecocompute doctor` to check the sensor.");
    }
    const auto advance = counter_advance(recording, device);
    if (!advance) {
      throw measurement_failed(fmt::format("the energy counter of {} lost count during the run: {}",
                                           name, sensor.counter_break_cause()));
    }
    window.devices[device].mean_watts = advance->value() / figures.seconds;
    window.devices[device].peak_watts = window.devices[device].mean_watts;
    for (const auto& [zone, total] : end->others) {
      if (start->others.contains(zone)) figures.other_joules[zone] = total - start->others.at(zone);
    }
  }
  figures.joules = figures.counter_joules;
  if (figures.joules <= Joules(0)) {
    throw measurement_failed("the energy counter did not advance during the run",
                             "Raise --tokens or --iterations. If it still does not advance, the "
                             "counter is frozen, and you need another --sensor.");
  }
}

void note_states(const Recording& recording, MeteredWindow& window) {
  for (const StateReading& state : recording.states) {
    if (state.t_s >= recording.edges[0].t_s && state.t_s <= recording.edges[1].t_s) {
      window.states.push_back(state);
    }
  }
  if (window.states.size() < 2) return;
  // Utilization trails by up to a second, so at the opening edge it may be the last run's.
  const Readings states = Readings(window.states).subspan(1);
  for (std::size_t device = 0; device < window.devices.size(); ++device) {
    DeviceActivity& activity = window.devices[device];
    const CardLevel level = summarize_readings(states, device);
    activity.peak_utilization_percent = level.peak_utilization_percent;
    activity.mean_utilization_percent = level.utilization_percent;
    activity.median_utilization_percent = level.median_utilization_percent;
    activity.sm_mhz = level.sm_mhz;
    for (const StateReading& state : window.states) {
      activity.power_limit_w =
          std::max(activity.power_limit_w, state.devices[device].power_limit_w);
    }
  }
}

}  // namespace

Error did_no_work(const std::string& evidence) {
  return measurement_failed(
      "the GPU did no work: " + evidence,
      "The engine ran on the CPU or on another card. Check its build, --device and --sensor.");
}

bool any_state(const MeteredWindow& window, bool DeviceState::* flag) {
  return std::ranges::any_of(window.states, [&](const StateReading& reading) {
    return std::ranges::any_of(reading.devices,
                               [&](const DeviceState& state) { return state.*flag; });
  });
}

MeteredWindow meter_window(const Sensor& sensor, Recording recording,
                           const std::vector<std::string>& idle_cards) {
  const double start_s = recording.edges.at(0).t_s;
  const double end_s = recording.edges.at(1).t_s;
  MeteredWindow window{.figures = {.seconds = end_s - start_s, .idle_cards = idle_cards},
                       .devices = std::vector<DeviceActivity>(sensor.device_count())};
  if (const double pause_s = recording.edges[1].longest_pause_s; pause_s > kLongestGapS) {
    throw measurement_failed(
        fmt::format("ecocompute was paused for {:.1f} s during the run, and that wait would be "
                    "counted as work",
                    pause_s),
        "Do not suspend it (Ctrl-Z), and check that the machine is not swapping.");
  }
  if (!sensor.info().present()) return window;

  for (std::size_t device = 0; device < window.devices.size(); ++device) {
    window.devices[device].counted =
        std::ranges::count(idle_cards, sensor.info().devices[device].uuid) == 0;
  }
  note_states(recording, window);
  window.figures.counter_joules = total_counter_advance(recording, window);
  if (sensor.polled()) {
    integrate_power(sensor, recording, window);
  } else {
    take_counter(sensor, recording, window);
  }
  for (const DeviceActivity& card : window.devices) {
    if (card.counted) continue;
    Joules& apart = window.figures.other_joules["idle_cards"];
    apart = apart + Joules(card.mean_watts * window.figures.seconds);
  }
  window.traces.phases = {{"measure_start_s", start_s}, {"measure_end_s", end_s}};
  return window;
}

}  // namespace ecocompute
