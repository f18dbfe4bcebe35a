#include "analysis/missing_results.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "base/excerpt.hpp"

namespace ecocompute {
namespace {

constexpr std::size_t kLongestQuotedFailure = 300;
constexpr const char* kResumeSession = "`ecocompute measure --resume --out FOLDER`";

/// The first line of a run's error. The lines after it quote the engine's log.
std::string first_line_of_failure(const Run& run) {
  std::string error = run.error.value_or("");
  error.resize(std::min({error.size(), error.find('\n'), error.find("; its last ")}));
  if (error.ends_with('.')) error.pop_back();
  return excerpt(error, kLongestQuotedFailure);
}

/// What the arm's own runs at that level explain, whatever the other arms did.
std::optional<MissingResult> fault_in_runs(const Session& session, const std::string& arm,
                                           const LoadLevel& level) {
  std::vector<const Run*> runs;
  for (const Run& run : session.runs) {
    if (run.arm == arm && !run.prompt_length && run.level.value_or(LoadLevel()) == level)
      runs.push_back(&run);
  }
  if (runs.empty()) return std::nullopt;
  if (std::ranges::none_of(runs, &Run::ok)) {
    return MissingResult{
        fmt::format("every run of {} failed ({})", excerpt(arm),
                    first_line_of_failure(*runs.front())),
        fmt::format("Remove the cause of that failure, and then run {}.", kResumeSession)};
  }
  const auto has_tokens = [](const Run* run) { return run->ok() && run->figures->tokens > 0; };
  if (std::ranges::any_of(runs, has_tokens)) return std::nullopt;
  return MissingResult{
      fmt::format("{} generated no token while energy was being counted", excerpt(arm)),
      "Measure again with a longer --duration."};
}

}  // namespace

std::optional<MissingResult> why_no_figures(const Session& session, const Measurement& result) {
  if (result.n > 0) return std::nullopt;
  const std::string& baseline = session.plan.baseline().label;
  for (const std::string& arm : {result.arm, baseline}) {
    if (auto fault = fault_in_runs(session, arm, load_level(result))) return fault;
  }
  const std::string arms =
      session.is_baseline(result)
          ? excerpt(baseline)
          : fmt::format("both {} and {}", excerpt(result.arm), excerpt(baseline));
  if (!session.finished_utc) {
    return MissingResult{
        fmt::format("the session was interrupted, or is still running, and has no finished "
                    "repeat of {}",
                    arms),
        fmt::format("To finish an interrupted session, run {}.", kResumeSession)};
  }
  if (!session.plan.lengths.empty() && std::ranges::all_of(session.runs, [&](const Run& run) {
        return run.ok() || (run.arm != result.arm && run.arm != baseline);
      })) {
    return MissingResult{
        fmt::format("in no repeat did longer outputs cost more than shorter ones for {}", arms),
        "Check that the engine generates as many tokens as it is asked for, or choose --lengths "
        "that are further apart."};
  }
  return MissingResult{
      fmt::format("there is no repeat in which all the runs of {} succeeded", arms),
      fmt::format("To run the failed repeats again, use {}.", kResumeSession)};
}

std::optional<MissingResult> why_no_energy(const Session& session, const Measurement& result) {
  if (result.joules_per_token) return std::nullopt;
  if (auto missing = why_no_figures(session, result)) return missing;
  return MissingResult{"it was measured without an energy sensor",
                       "`ecocompute convert --to results` gives its speed and its quality, and "
                       "`ecocompute doctor` says which sensors this machine has."};
}

std::optional<MissingResult> why_no_energy_change(const Session& session,
                                                  const Measurement& result) {
  if (auto missing = why_no_energy(session, result)) return missing;
  const Measurement& baseline = session.results_at(load_level(result)).front();
  if (!result.is_saturated() && !baseline.is_saturated()) return std::nullopt;
  return MissingResult{
      fmt::format("the server of {} was saturated: it could not keep up with {}",
                  excerpt(result.is_saturated() ? result.arm : baseline.arm),
                  level_text(load_level(result))),
      "Energy is only compared between servers that keep up, so measure again at a lower --rate. "
      "`ecocompute convert --to results` gives the figures that were measured."};
}

std::string result_name(const Measurement& result) {
  const LoadLevel level = load_level(result);
  return excerpt(result.arm) + (level.is_fixed_batch() ? "" : " with " + level_text(level));
}

}  // namespace ecocompute
