#include "analysis/disturbances.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <span>

#include "analysis/statistics.hpp"

namespace ecocompute {
namespace {

/// Runs of one arm repeat to a few percent on a quiet host, so this is far beyond noise.
constexpr double kOutlierFactor = 1.25;
constexpr double kLeastDrift = 1.1;
constexpr std::size_t kMostRunsNamed = 5;

/// The good runs of one arm at one length, in the order that they ran.
using RunSeries = std::vector<const Run*>;

std::vector<RunSeries> group_into_series(const Session& session) {
  std::map<std::pair<std::string, int>, RunSeries> found;
  for (const Run& run : session.runs) {
    // Under load, the arrivals set a window's speed and power.
    if (run.ok() && !run.level && !run.prompt_length) found[{run.arm, run.length}].push_back(&run);
  }
  std::vector<RunSeries> series;
  for (auto& [key, runs] : found) series.push_back(std::move(runs));
  return series;
}

double seconds_per_token(const Run* run) {
  return run->figures->seconds / static_cast<double>(run->figures->tokens);
}

double mean_run_watts(const Run* run) {
  return run->figures->joules.value_or(Joules()).value() / run->figures->seconds;
}

bool host_was_loaded(const Run* run) {
  return run->host_load && run->host_load->others_percent >= 25 &&
         run->host_load->busy_percent >= 75;
}

std::string repeats_text(const RunSeries& runs) {
  std::vector<int> repeats;
  for (const Run* run : runs) repeats.push_back(run->repeat);
  repeats.erase(std::ranges::unique(repeats).begin(), repeats.end());
  const std::size_t named = std::min(repeats.size(), kMostRunsNamed);
  return fmt::format(
      "repeat{} {}{}", repeats.size() == 1 ? "" : "s",
      fmt::join(std::span(repeats).first(named), ", "),
      named < repeats.size() ? fmt::format(" and {} more", repeats.size() - named) : "");
}

const char* cause_of_slowness(const RunSeries& runs) {
  if (std::ranges::any_of(runs, &Run::throttled)) {
    return "The card was throttling at that time. Improve its cooling, and measure again.";
  }
  if (std::ranges::any_of(runs, host_was_loaded)) {
    return "Other programs were keeping the CPU busy at that time. Stop them, and measure again.";
  }
  return "The likely cause is power saving, or other work on the CPU or the card. Measure again on "
         "a quiet machine.";
}

/// The factor by which a series slowed from its first repeat to its last; 1 unless a line fits.
double steady_slowdown(const RunSeries& runs) {
  if (runs.size() < 3) return 1;
  std::vector<double> repeats, logs;
  for (const Run* run : runs) {
    repeats.push_back(run->repeat);
    logs.push_back(std::log(seconds_per_token(run)));
  }
  const double rate = slope(repeats, logs).value_or(0);
  // The product of both slopes is r², which one outlier alone cannot bring above 0.75.
  if (rate * slope(logs, repeats).value_or(0) < 0.8) return 1;
  return std::exp(rate * (repeats.back() - repeats.front()));
}

std::optional<Doubt> find_drift(const std::vector<RunSeries>& all) {
  std::vector<double> slowdowns;
  for (const RunSeries& runs : all) slowdowns.push_back(steady_slowdown(runs));
  if (slowdowns.empty()) return std::nullopt;
  const auto [least, most] = std::ranges::minmax(slowdowns);
  if (least < kLeastDrift && most > 1 / kLeastDrift) return std::nullopt;
  const bool slower = least > 1;
  return Doubt{
      "drift",
      fmt::format("The speed of every format drifted: each was {:.2f} to {:.2f} times as {} in "
                  "repeat {} as in repeat {}",
                  slower ? least : 1 / most, slower ? most : 1 / least, slower ? "slow" : "fast",
                  all[0].back()->repeat, all[0].front()->repeat),
      slower ? "The likely cause is heat, or other programs taking more and more of the CPU. Raise "
               "--cooldown, and keep the machine quiet."
             : "The likely cause is other work that ended during the measurement. Measure again."};
}

std::optional<Doubt> find_slow_runs(const RunSeries& runs) {
  std::vector<double> times(runs.size());
  std::ranges::transform(runs, times.begin(), seconds_per_token);
  // Whatever disturbs a run slows it, so the usual time is among the shortest.
  const double usual = sample_quantile(times, 0.1);
  RunSeries slow = runs;
  std::erase_if(slow,
                [&](const Run* run) { return seconds_per_token(run) <= kOutlierFactor * usual; });
  if (slow.empty()) return std::nullopt;
  return Doubt{"slow runs",
               fmt::format("Outlier: in {}, {} was {}{:.1f} times slower than in its other runs",
                           repeats_text(slow), runs[0]->arm, slow.size() > 1 ? "up to " : "",
                           std::ranges::max(times) / usual),
               cause_of_slowness(slow), runs[0]->arm};
}

/// Finds runs whose power is an outlier. Each is compared with the baseline's run of the same
/// repeat, since temperature moves both alike.
std::optional<Doubt> find_odd_power(const RunSeries& runs, const RunSeries& baseline) {
  std::map<int, double> baseline_w;
  for (const Run* run : baseline) baseline_w[run->repeat] = mean_run_watts(run);
  RunSeries paired;
  std::vector<double> ratios;
  for (const Run* run : runs) {
    if (!(baseline_w[run->repeat] > 0)) continue;
    paired.push_back(run);
    ratios.push_back(mean_run_watts(run) / baseline_w[run->repeat]);
  }
  if (paired.empty()) return std::nullopt;
  const double usual = median(ratios);
  RunSeries odd;
  for (std::size_t i = 0; i < paired.size(); ++i) {
    if (std::abs(std::log(ratios[i] / usual)) > std::log(kOutlierFactor)) odd.push_back(paired[i]);
  }
  if (odd.empty()) return std::nullopt;
  return Doubt{
      "odd power",
      fmt::format(
          "Outlier: in {}, the power of {} relative to {} was unlike that in the other repeats",
          repeats_text(odd), runs[0]->arm, baseline[0]->arm),
      "The likely cause is other work on the card or the CPU that is being measured. Stop it, and "
      "measure again.",
      runs[0]->arm};
}

}  // namespace

std::vector<Doubt> find_disturbances(const Session& session) {
  const std::vector<RunSeries> all = group_into_series(session);
  if (auto drift = find_drift(all)) return {std::move(*drift)};
  std::vector<Doubt> found;
  for (const RunSeries& runs : all) {
    if (auto slow = find_slow_runs(runs)) found.push_back(std::move(*slow));
  }
  // A slow run has another power too, which needs no second warning.
  const auto is_named = [&](const RunSeries& runs) {
    return std::ranges::find(found, runs[0]->arm, &Doubt::arm) != found.end();
  };
  for (const RunSeries& baseline : all) {
    if (baseline[0]->arm != session.plan.baseline().label || is_named(baseline)) continue;
    for (const RunSeries& runs : all) {
      if (&runs == &baseline || runs[0]->length != baseline[0]->length || is_named(runs)) continue;
      if (auto odd = find_odd_power(runs, baseline)) found.push_back(std::move(*odd));
    }
  }
  return found;
}

std::optional<Doubt> find_loaded_host(const Session& session) {
  std::map<std::string, RunSeries> by_arm;
  double most_percent = 0;
  for (const Run& run : session.runs) {
    if (!run.ok() || !host_was_loaded(&run)) continue;
    by_arm[run.arm].push_back(&run);
    most_percent = std::max(most_percent, run.host_load->others_percent);
  }
  if (by_arm.empty()) return std::nullopt;
  std::vector<std::string> named;
  for (const auto& [arm, runs] : by_arm) named.push_back(arm + " in " + repeats_text(runs));
  return Doubt{"loaded host",
               fmt::format("The CPU was busy: other programs took up to {:.0f}% of its time ({})",
                           most_percent, fmt::join(named, "; ")),
               "That can slow a small model, even on a GPU. Stop those programs and measure again, "
               "unless they are the server that you are measuring."};
}

}  // namespace ecocompute
