#include "sensor/sampling.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "model/device.hpp"
#include "model/plan.hpp"

namespace ecocompute {
namespace {

/// Asking for exactly the protocol's minimum would miss it by the first late wake-up.
constexpr double kSlowestPollingHz = kProtocolMinimumRateHz * 1.02;
/// Some drivers fail reads under 50 ms apart, and reads over 100 ms apart can miss a refresh.
constexpr double kShortestPauseS = 0.0525;
constexpr double kLongestPauseS = 0.0975;

}  // namespace

PollSchedule::PollSchedule(double rate_hz, std::uint32_t seed)
    : period_s_(1 / std::max(rate_hz, kSlowestPollingHz)),
      step_s_(std::max(0.0, std::min(period_s_ - kShortestPauseS, kLongestPauseS - period_s_))),
      random_(seed) {}

double PollSchedule::next_after(double t_s, bool at_edge) {
  // After a stall, a burst of reads would show nothing new and can make the driver fail them.
  if (at_edge || t_s > planned_s_ + period_s_) {
    planned_s_ = t_s;
    lead_s_ = 0;
  }
  planned_s_ += period_s_;
  if (step_s_ == 0) return planned_s_;
  // The lead is reflected at zero and at one period.
  const double step_s = std::uniform_real_distribution(-step_s_, step_s_)(random_);
  lead_s_ = period_s_ - std::abs(period_s_ - std::abs(lead_s_ + step_s));
  return std::max(planned_s_ - lead_s_, t_s + kShortestPauseS);
}

namespace {

constexpr double kStatePeriod = 1.0;
/// The state is read this often until utilization has shown that a window's work reached the card,
/// so that a short burst is not missed. It is also the period for a sensor that has no power trace.
constexpr double kShortStatePeriod = 0.25;

}  // namespace

// The schedule's jitter only has to differ from run to run, so the time can be its seed.
Sampler::Sampler(Sensor& sensor, double rate_hz, Clock& clock)
    : sensor_(sensor),
      clock_(clock),
      start_s_(clock.now()),
      schedule_(rate_hz, static_cast<std::uint32_t>(std::hash<double>()(start_s_))),
      due_s_(start_s_) {
  recording_.watts.resize(sensor.device_count());
  task_ = clock.repeat(start_s_, [this] {
    try {
      return poll();
    } catch (...) {
      const std::scoped_lock lock(mutex_);
      failure_ = std::current_exception();
      changed_.notify_all();
      return HUGE_VAL;
    }
  });
}

void Sampler::mark_edge() {
  {
    const std::scoped_lock lock(mutex_);
    unread_edges_.push_back(now());
    ++edges_marked_;
  }
  task_->wake();
}

void Sampler::await_edge() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return failure_ || recording_.edges.size() == edges_marked_; });
  if (recording_.edges.size() < edges_marked_) std::rethrow_exception(failure_);
}

void Sampler::open_window() {
  mark_edge();
  if (!sensor_.polled()) await_edge();
}

void Sampler::close_window() {
  mark_edge();
  await_edge();
}

std::vector<StateReading> Sampler::states() const {
  const std::scoped_lock lock(mutex_);
  if (failure_) std::rethrow_exception(failure_);
  return recording_.states;
}

Recording Sampler::finish() {
  task_.reset();
  return std::move(recording_);
}

double Sampler::poll() {
  std::unique_lock lock(mutex_);
  if (failure_) return HUGE_VAL;
  // The edge that woke us may have been read already, and one more read so soon could fail.
  while (!unread_edges_.empty() || clock_.now() >= due_s_) {
    // Stamped under the lock, like the edges, so that times never go backwards.
    const bool at_edge = !unread_edges_.empty();
    const double t_s = at_edge ? unread_edges_.front() : now();
    if (at_edge) unread_edges_.pop_front();
    longest_pause_s_ = std::max(longest_pause_s_, t_s - std::exchange(last_read_s_, t_s));
    lock.unlock();

    take_readings(t_s, at_edge);
    due_s_ = start_s_ + schedule_.next_after(t_s, at_edge);
    lock.lock();
    if (unread_edges_.empty()) break;
  }
  return due_s_;
}

void Sampler::take_readings(double t_s, bool at_edge) {
  const std::size_t count = sensor_.device_count();
  std::vector<std::optional<double>> watts;
  for (std::size_t device = 0; sensor_.polled() && device < count; ++device) {
    watts.push_back(sensor_.read_watts(device));
  }
  Edge edge{.t_s = t_s};
  if (at_edge) edge.longest_pause_s = std::exchange(longest_pause_s_, 0);
  for (std::size_t device = 0; at_edge && device < count; ++device) {
    auto& counter = edge.counters.emplace_back(sensor_.read_counter(device));
    // Where the counter is the figure, one failed read must not cost the run.
    for (int retry = 0; !counter && !sensor_.polled() && retry < 3; ++retry) {
      clock_.sleep(retry == 0 ? 0.002 : kSafeReadPauseS);
      counter = sensor_.read_counter(device);
    }
  }
  if (!at_edge) sensor_.keep_count();
  StateReading state{.t_s = t_s};
  if (at_edge || t_s >= next_state_s_) {
    for (std::size_t device = 0; device < count; ++device) {
      state.devices.push_back(sensor_.read_state(device));
      if (!watts.empty()) state.devices.back().watts = watts[device];
    }
    const auto works = [](const DeviceState& card) {
      return card.utilization_percent.value_or(100) > kDesktopPercent;
    };
    // At an edge it may still be that of what came before.
    awaits_work_ = at_edge || (awaits_work_ && !std::ranges::all_of(state.devices, works));
    next_state_s_ = t_s + (sensor_.polled() && !awaits_work_ ? kStatePeriod : kShortStatePeriod);
  }

  const std::scoped_lock lock(mutex_);
  if (!watts.empty()) recording_.times.push_back(t_s);
  for (std::size_t device = 0; device < watts.size(); ++device) {
    recording_.watts[device].push_back(watts[device]);
  }
  if (!state.devices.empty()) recording_.states.push_back(std::move(state));
  if (at_edge) {
    recording_.edges.push_back(std::move(edge));
    changed_.notify_all();
  }
}

}  // namespace ecocompute
