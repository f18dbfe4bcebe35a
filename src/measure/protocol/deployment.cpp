#include "measure/protocol/deployment.hpp"

#include "base/json.hpp"
#include "sensor/host_load.hpp"

namespace ecocompute {

Deployment::Deployment(Sensor& sensor, double rate_hz, double lag_s, EngineLauncher& engine,
                       const Arm& arm, const PreparedArm& prepared, Clock& clock)
    : sensor_(sensor),
      lag_s_(lag_s),
      sampler_(sensor, rate_hz, clock),
      phases_{{"trace_start_s", 0}, {"load_start_s", now()}},
      runner_(engine.start(arm, prepared)) {}

LoadedModel Deployment::load() {
  LoadedModel loaded = runner_->load();
  mark("model_ready_s");
  return loaded;
}

Generation Deployment::generate(int tokens) {
  const double asked_s = now();
  Generation generation = runner_->generate(tokens);
  events_.push_back({asked_s, now(), generation.tokens});
  return generation;
}

void Deployment::measure(std::string name, const std::function<void()>& work) {
  const CpuTicks ticks_at_start = read_cpu_ticks();
  sampler_.open_window();
  work();
  sampler_.close_window();
  windows_.push_back(
      {.name = std::move(name), .host_load = host_load_between(ticks_at_start, read_cpu_ticks())});
}

std::vector<StateReading> Deployment::states() const {
  std::vector<StateReading> all = sampler_.states();
  std::erase_if(all, [&](const auto& state) { return state.t_s < phases_.at("model_ready_s"); });
  return all;
}

std::vector<NamedWindow> Deployment::finish() {
  recording_ = sampler_.finish();
  mark("trace_end_s");
  return windows_without({});
}

std::vector<NamedWindow> Deployment::windows_without(
    const std::vector<std::string>& idle_cards) const {
  std::vector<NamedWindow> windows = windows_;
  for (std::size_t i = 0; i < windows.size(); ++i) {
    const Edge& start = recording_.edges.at(2 * i);
    const Edge& end = recording_.edges.at((2 * i) + 1);
    Recording recording = recording_;
    recording.edges = {start, end};
    MeteredWindow& window = windows[i].metered =
        meter_window(sensor_, std::move(recording), idle_cards);
    for (const TokenEvent& event : events_) {
      if (event.arrived_s <= start.t_s || event.arrived_s > end.t_s) continue;
      window.figures.tokens += event.tokens;
      ++windows[i].events;
    }
    window.traces.phases.insert(phases_.begin(), phases_.end());
    for (auto& [phase, time] : window.traces.phases) time = rounded(time, 3);
  }
  return windows;
}

}  // namespace ecocompute
