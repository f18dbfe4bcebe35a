#include "protocol/window.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/error.hpp"
#include "core/json.hpp"
#include "stats/integral.hpp"

namespace ecocompute {
namespace {

constexpr int kCsvDecimals = 3;

/// The rows of a recording that lie on and between the edges.
struct Rows {
  std::size_t first = 0;
  std::size_t last = 0;
};

Rows window_rows(const Recording& recording) {
  const auto row_of = [&](const Edge& edge) {
    return static_cast<std::size_t>(std::ranges::lower_bound(recording.times, edge.t_s) -
                                    recording.times.begin());
  };
  return {row_of(recording.edges[0]), row_of(recording.edges[1])};
}

/// A sum with a device missing would be too low, so such a row is a gap.
std::optional<double> total_watts(const Recording& recording, std::size_t row) {
  double total = 0;
  for (const auto& device : recording.watts) {
    if (!device[row]) return std::nullopt;
    total += rounded(*device[row], kCsvDecimals);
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

/// Counts the gaps. Where an edge's own read failed, the nearest reading inside the window stands
/// there: leaving it out would drop up to a whole period of energy.
void mend_edges(Recording& recording, MeteredWindow& window) {
  const Rows rows = window_rows(recording);
  std::vector<std::size_t> good;
  for (std::size_t row = 0; row < recording.times.size(); ++row) {
    if (!total_watts(recording, row)) {
      ++window.traces.dropped_samples;
    } else if (row >= rows.first && row <= rows.last) {
      good.push_back(row);
    }
  }
  const std::size_t reads = rows.last - rows.first + 1;
  window.figures.dropped_samples = static_cast<int>(reads - good.size());
  if (good.size() < 2) {
    throw measurement_failed(
        fmt::format("only {} of the window's {} power reads succeeded", good.size(), reads),
        "Lower --sample-rate to 16, stop other programs that poll the card, or lengthen the run.");
  }
  for (const auto& [edge, nearest] :
       {std::pair(rows.first, good.front()), {rows.last, good.back()}}) {
    if (edge == nearest) continue;
    ++window.figures.held_edges;
    for (auto& device : recording.watts) device[edge] = device[nearest];
  }
}

void require_protocol_rate(const RunFigures& figures) {
  if (figures.achieved_rate_hz >= kProtocolMinimumRateHz) return;
  throw measurement_failed(
      fmt::format(
          "power was sampled at {:.1f} Hz, under the protocol's {} Hz, with {} failed reads",
          figures.achieved_rate_hz.value_or(0), kProtocolMinimumRateHz,
          figures.dropped_samples.value_or(0)),
      "Use a --sample-rate from 12 to 20, stop other programs that poll the card, or try "
      "--sensor nvml-counter.");
}

void integrate_power(Recording& recording, MeteredWindow& window) {
  mend_edges(recording, window);
  RunTraces& traces = window.traces;
  traces.per_device.resize(recording.watts.size());
  for (std::size_t row = 0; row < recording.times.size(); ++row) {
    append_sample(traces.whole_run, recording.times[row], total_watts(recording, row));
    for (std::size_t device = 0; device < recording.watts.size(); ++device) {
      append_sample(traces.per_device[device], recording.times[row], recording.watts[device][row]);
    }
  }
  traces.window = cut(traces.whole_run, recording);
  if (traces.window.size() < 2) {
    throw measurement_failed("the window was shorter than a millisecond",
                             "Raise --tokens or --iterations.");
  }
  window.figures.joules = integrate(traces.window);
  window.figures.achieved_rate_hz = static_cast<double>(traces.window.size() - 1) /
                                    (traces.window.back().t_s - traces.window.front().t_s);
  require_protocol_rate(window.figures);

  for (std::size_t i = 1; i < traces.window.size(); ++i) {
    window.longest_gap_s =
        std::max(window.longest_gap_s, traces.window[i].t_s - traces.window[i - 1].t_s);
  }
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

std::optional<Joules> total_counter_advance(const Recording& recording) {
  Joules total;
  for (std::size_t device = 0; device < recording.watts.size(); ++device) {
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
      throw measurement_failed("the energy counter of " + name + " could not be read at an edge");
    }
    const auto advance = counter_advance(recording, device);
    if (!advance) {
      throw measurement_failed(fmt::format("the energy counter of {} lost count in the window: {}",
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
    throw measurement_failed("the energy counter did not advance in the window",
                             "Raise --tokens or --iterations; if it stays still, it is frozen.");
  }
}

}  // namespace

bool any_state(const MeteredWindow& window, bool DeviceState::* flag) {
  return std::ranges::any_of(window.states, [&](const StateReading& reading) {
    return std::ranges::any_of(reading.devices,
                               [&](const DeviceState& state) { return state.*flag; });
  });
}

MeteredWindow meter_window(const Sensor& sensor, Recording recording) {
  const double start_s = recording.edges.at(0).t_s;
  const double end_s = recording.edges.at(1).t_s;
  MeteredWindow window{.figures = {.seconds = end_s - start_s},
                       .devices = std::vector<DeviceActivity>(sensor.device_count())};
  if (!sensor.info().present()) return window;

  for (const StateReading& state : recording.states) {
    if (state.t_s < start_s || state.t_s > end_s) continue;
    window.states.push_back(state);
    // Utilization trails by up to a second, so at the opening edge it may be the last run's.
    if (state.t_s == start_s) continue;
    for (std::size_t device = 0; device < state.devices.size(); ++device) {
      auto& peak = window.devices[device].peak_utilization_percent;
      peak = std::max(peak, state.devices[device].utilization_percent);
    }
  }
  window.figures.counter_joules = total_counter_advance(recording);
  if (sensor.polled()) {
    integrate_power(recording, window);
  } else {
    take_counter(sensor, recording, window);
  }
  window.traces.phases = {{"measure_start_s", start_s}, {"measure_end_s", end_s}};
  return window;
}

}  // namespace ecocompute
