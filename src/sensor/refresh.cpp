#include "sensor/refresh.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <vector>

#include "analysis/statistics.hpp"

namespace ecocompute {

void ChangeTimes::saw(double t_s, std::optional<double> value) {
  if (!value) return;
  if (last_value_ && value != last_value_) {
    if (last_change_s_) periods_.push_back(t_s - *last_change_s_);
    last_change_s_ = t_s;
  }
  last_value_ = value;
}

std::optional<double> ChangeTimes::period_s(std::size_t least) const {
  if (periods_.size() < least) return std::nullopt;
  return median(periods_);
}

std::optional<double> learn_refresh_s(Sensor& sensor, const Env& env) {
  constexpr double longest_s = 1.7;
  constexpr std::size_t enough = 5;
  ChangeTimes power;
  ChangeTimes counter;
  const ChangeTimes& metered = sensor.polled() ? power : counter;
  const Stopwatch watch(env.clock());
  while (!metered.period_s(enough) && watch.seconds() < longest_s) {
    env.pause(kSafeReadPauseS);
    if (sensor.polled()) power.saw(watch.seconds(), sensor.read_watts(0));
    if (const auto reading = sensor.read_counter(0)) {
      counter.saw(watch.seconds(), reading->total.value());
    }
  }
  // Steady power may read the same throughout, but a counter moves at every refresh.
  return power.period_s(2) ? power.period_s() : counter.period_s();
}

double lag_with_refresh_s(const Sensor& sensor, std::optional<double> refresh_s) {
  return sensor.lag_s() + (is_slow_refresh(refresh_s) ? 2 * (*refresh_s - kUsualRefreshS) : 0);
}

namespace {

/// Refreshes are fitted in stretches of about this length, so that a drifting clock is followed.
constexpr double kStretchS = 40;
/// Logs of real cards show refreshes 100 to 101 ms apart, or a multiple of that. A wider search
/// would find false grids in a load that has a rhythm of its own.
constexpr double kSlowestGridHz = 9.7;
constexpr double kFastestGridHz = 10.3;
/// Slower polling sees nearly every refresh once as it is, and cannot tell when they came.
constexpr double kSlowestUsefulPollingHz = 11.5;
/// How far a real card's refresh, or the moment of our read, strays from the grid.
constexpr double kStrayS = 0.005;
/// The most that one change far from the grid, such as a late read, counts against it, and
/// the most that all of them may count against it, as a share of what speaks for it.
constexpr double kWorstMiss = 3;
constexpr double kMostShareAgainst = 0.15;
/// The log of the odds at which a grid is no accident.
constexpr double kLeastEvidence = 4;

/// Two neighbouring samples whose readings differ, so that a refresh lies between them.
struct ReadingChange {
  /// The position of the later sample.
  std::size_t after = 0;
  double middle_s = 0;
  double width_s = 0;
  double rise_w = 0;
};

struct RefreshGrid {
  double period_s = 0;
  /// The time of any one refresh.
  double phase_s = 0;

  /// How long after the middle of `change` the nearest refresh came.
  double offset_s(const ReadingChange& change) const {
    return std::remainder(phase_s - change.middle_s, period_s);
  }
  /// How far that refresh lies outside the two samples.
  double miss_s(const ReadingChange& change) const {
    return std::max(0.0, std::abs(offset_s(change)) - (change.width_s / 2));
  }
};

std::vector<ReadingChange> reading_changes(std::span<const PowerSample> trace) {
  std::vector<ReadingChange> changes;
  for (std::size_t i = 1; i < trace.size(); ++i) {
    const PowerSample& from = trace[i - 1];
    const PowerSample& to = trace[i];
    if (from.watts == to.watts) continue;
    changes.push_back({i, (from.t_s + to.t_s) / 2, to.t_s - from.t_s, to.watts - from.watts});
  }
  return changes;
}

/// The grid of this period that passes between the samples of most changes.
RefreshGrid grid_with_period(double period_s, std::span<const ReadingChange> changes) {
  constexpr int phases = 100;
  const double step_s = period_s / phases;
  std::array<int, phases> passed{};
  for (const ReadingChange& change : changes) {
    if (change.width_s >= period_s) continue;
    const auto first = std::lround((change.middle_s - (change.width_s / 2)) / step_s);
    const auto last = std::lround((change.middle_s + (change.width_s / 2)) / step_s);
    for (auto phase = first + phases; phase <= last + phases; ++phase) ++passed[phase % phases];
  }
  const auto best = std::ranges::max_element(passed) - passed.begin();
  return {period_s, static_cast<double>(best) * step_s};
}

/// The log of how much likelier the changes are on this grid than at any time. It is zero for a
/// grid that misses too many, as one does that only follows the rhythm of the load.
double grid_log_odds(const RefreshGrid& grid, std::span<const ReadingChange> changes) {
  double for_it = 0;
  double against_it = 0;
  for (const ReadingChange& change : changes) {
    const double strays = grid.miss_s(change) / kStrayS;
    for_it += std::log(std::max(1.0, grid.period_s / change.width_s));
    against_it += std::min(strays * strays / 2, kWorstMiss);
  }
  return against_it > kMostShareAgainst * for_it ? 0 : for_it - against_it;
}

std::optional<RefreshGrid> fit_grid(std::span<const ReadingChange> changes) {
  const double spanned_s = changes.back().middle_s - changes.front().middle_s;
  // From one frequency to the next, the stretch's ends move by a fortieth of a refresh.
  const double step_hz = 0.05 / std::max(1.0, spanned_s);
  std::optional<RefreshGrid> best;
  double most_evidence = kLeastEvidence;
  for (int step = 0; kSlowestGridHz + (step * step_hz) < kFastestGridHz; ++step) {
    const RefreshGrid grid = grid_with_period(1 / (kSlowestGridHz + (step * step_hz)), changes);
    if (const double evidence = grid_log_odds(grid, changes); evidence > most_evidence) {
      most_evidence = evidence;
      best = grid;
    }
  }
  return best;
}

/// The time that the trapezoid gives to one sample.
double weight_s(std::span<const PowerSample> trace, std::size_t i) {
  return (trace[std::min(i + 1, trace.size() - 1)].t_s - trace[i == 0 ? 0 : i - 1].t_s) / 2;
}

/// The trapezoid puts a change halfway between its samples. This moves it to the refresh.
void move_to_refresh(std::span<PowerSample> trace, const ReadingChange& change,
                     const RefreshGrid& grid) {
  if (change.width_s >= grid.period_s || grid.miss_s(change) > 2 * kStrayS) return;
  const double offset_s = grid.offset_s(change);
  const std::size_t nearer = offset_s > 0 ? change.after : change.after - 1;
  trace[nearer].watts -= change.rise_w * std::clamp(offset_s / weight_s(trace, nearer), -1.0, 1.0);
}

}  // namespace

void weigh_each_refresh_once(std::span<PowerSample> trace) {
  const std::vector<ReadingChange> changes = reading_changes(trace);
  if (changes.empty()) return;
  const double seconds = trace.back().t_s - trace.front().t_s;
  if (static_cast<double>(trace.size() - 1) / seconds < kSlowestUsefulPollingHz) return;
  const double stretch_s = seconds / std::ceil(seconds / kStretchS);
  const auto stretch_index = [&](const ReadingChange& change) {
    return std::floor((change.middle_s - trace.front().t_s) / stretch_s);
  };
  for (auto first = changes.begin(); first != changes.end();) {
    const auto end =
        std::ranges::upper_bound(first, changes.end(), stretch_index(*first), {}, stretch_index);
    const std::span stretch(first, end);
    if (const auto grid = fit_grid(stretch)) {
      for (const ReadingChange& change : stretch) move_to_refresh(trace, change, *grid);
    }
    first = end;
  }
}

}  // namespace ecocompute
