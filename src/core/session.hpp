// One `measure`: its plan, its runs and what follows from them. Unknown figures are absent.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/device.hpp"
#include "core/plan.hpp"
#include "core/stack.hpp"
#include "core/units.hpp"
#include "core/verdict.hpp"
#include "core/wall.hpp"
#include "record/measurement.hpp"

namespace ecocompute {

struct Thermal {
  double cooldown_s = 0;
  /// Whether the cooldown ended at idle, rather than at its limit; absent if there was none.
  std::optional<bool> cooled_to_idle;
  int warmup_runs = 0;
  std::optional<double> idle_before_c;
  std::optional<double> start_c;
  std::optional<double> steady_c;
  std::optional<double> end_c;
  std::optional<double> peak_c;
  bool steady_state_reached = false;
};

struct Clocks {
  std::optional<double> sm_mhz;
  std::optional<double> memory_mhz;
};

/// Teacher-forced log loss, summed in nats over disjoint windows.
struct Quality {
  double nll = 0;
  std::int64_t tokens = 0;
  int window = 0;
  /// Whether each window opened with the model's BOS token.
  bool bos = false;
};

struct Corpus {
  std::string name;
  std::int64_t bytes = 0;
  std::string sha256;
};

/// Shares of the time of the CPUs that we may use.
struct HostLoad {
  double busy_percent = 0;
  /// What went to programs that we did not start, and to other virtual machines.
  double others_percent = 0;
};

/// What a finished run measured inside its window.
struct RunFigures {
  std::int64_t tokens = 0;
  double seconds = 0;
  std::optional<Joules> joules;
  /// The hardware counter over the same window: a cross-check, never mixed into `joules`.
  std::optional<Joules> counter_joules;
  /// What was metered beside the figure and never added to it: "dram", "platform", "idle_cards".
  std::map<std::string, Joules> other_joules;
  std::optional<double> achieved_rate_hz;
  std::optional<int> dropped_samples;
  /// Window edges whose own read failed, and that carry the neighbouring reading instead.
  int held_edges = 0;
  std::optional<double> idle_watts;
  /// How often the sensor's reading changes.
  std::optional<double> refresh_s;
  /// How far `joules` may be off because the reading swung: about two standard errors.
  std::optional<double> swing_error_percent;
  /// The UUIDs of metered cards that did no work in this run, and so are not in `joules`.
  std::vector<std::string> idle_cards;
};

struct Run {
  std::string arm;
  std::string precision;
  /// From 1.
  int repeat = 0;
  /// New tokens per sequence in one iteration.
  int length = 0;
  std::string started_utc;
  /// Exactly one of `figures` and `error` is set.
  std::optional<RunFigures> figures;
  std::optional<std::string> error;
  /// The prompt's real length.
  std::optional<int> prompt_tokens;
  Thermal thermal;
  Clocks clocks_start;
  Clocks clocks_end;
  bool power_capped = false;
  bool throttled = false;
  /// Why this run's energy cannot carry a recommendation.
  std::optional<std::string> doubt;
  /// Relative to the session's folder.
  std::optional<std::string> energy_json;
  /// The first device's highest inside the window.
  std::optional<double> power_limit_w;
  /// Inside the window.
  std::optional<HostLoad> host_load;
  /// Under load, each level is a run, although the arm is started once for them all.
  std::optional<LoadLevel> level;
  /// Of a good run under load.
  std::optional<Traffic> traffic;
  /// Relative to the session's folder.
  std::optional<std::string> requests_csv;
  /// Only of a run at one of the plan's other prompt lengths, which serves the slope alone.
  std::optional<int> prompt_length;
  /// The tokens that speculative decoding proposed, where a server's replies report any.
  std::optional<std::int64_t> drafted_tokens;
  /// Only where a slow sensor needed more generations in the window than the plan has.
  std::optional<int> iterations;

  bool ok() const { return figures.has_value(); }
};

/// The share of the run's generations that the plan asked for. A slope needs as many in each run.
inline double planned_share(const Plan& plan, const Run& run) {
  return static_cast<double>(plan.iterations) / run.iterations.value_or(plan.iterations);
}

/// " with 4 requests a second", " with a prompt of 1024", or nothing.
std::string run_variant(const Run& run);

/// A key of `ArmFacts::settings`, which is "on" where a server shows that it decodes speculatively.
inline constexpr const char* kDraftingSetting = "drafting";

/// What is known of an arm apart from its runs.
struct ArmFacts {
  std::string arm;
  std::optional<double> params_b;
  std::optional<std::int64_t> weight_bytes;
  std::optional<std::int64_t> file_bytes;
  std::optional<std::string> sha256;
  std::optional<std::string> model_format;
  std::optional<int> threads;
  /// Choices that move the energy, such as "int8_threshold": "6.0".
  std::map<std::string, std::string> settings;
  std::optional<Quality> quality;
  /// Why there is no `quality`.
  std::optional<std::string> quality_missing;
  /// Only of an arm with another engine or server than the baseline's; see Session::stack_of.
  std::optional<Stack> stack;
};

struct Capacity {
  std::string arm;
  /// The highest that it served unsaturated and within any limits.
  std::optional<LoadLevel> level;
  /// That of its figures at that level.
  std::optional<std::string> doubt;
};

/// Two levels with opposite verdicts, and none that is decided between them.
struct SignChange {
  std::string arm;
  Interval between;
};

enum class SessionStatus { complete, partial, failed };

struct Session {
  /// Unique, and kept across --resume.
  std::string id;
  std::string tool_version;
  SessionStatus status = SessionStatus::partial;
  std::string started_utc;
  /// Absent while running, and after an interruption.
  std::optional<std::string> finished_utc;
  std::string host;
  Plan plan;
  SensorInfo sensor;
  /// The baseline's, once its engine has loaded a model.
  std::optional<Stack> stack;
  std::optional<Corpus> corpus;
  /// In the plan's order.
  std::vector<ArmFacts> arms;
  /// In the order that they ran.
  std::vector<Run> runs;
  /// One for each level and arm: by ascending level, and within a level in the plan's order, which
  /// begins with the baseline. The baseline's own comparison is empty.
  std::vector<Measurement> results;
  /// The arm to use, or several that the data cannot tell apart; empty if there is no answer.
  std::vector<std::string> best;
  std::vector<std::string> warnings;
  /// Whether another measurement used a device of this machine meanwhile.
  bool side_by_side = false;
  std::optional<WorkloadFacts> workload;
  /// Under load, there is one for each of the plan's arms.
  std::vector<Capacity> capacity;
  std::vector<SignChange> sign_changes;

  /// The result of each arm at one of the plan's levels.
  std::span<const Measurement> results_at(const LoadLevel& level) const;
  /// The result at each level of the arm with this position in the plan.
  std::vector<const Measurement*> results_for_arm(std::size_t arm) const;
  bool is_baseline(const Measurement& result) const { return result.arm == plan.baseline().label; }

  const ArmFacts& facts_of(const std::string& arm) const;
  ArmFacts& facts_of(const std::string& arm);
  /// The arm's own, else the session's.
  const std::optional<Stack>& stack_of(const std::string& arm) const;
  /// --params-b if given, else what the baseline's engine counted.
  std::optional<double> params_b() const;
  /// Whether the engines counted sizes over 5% apart for this arm and the baseline.
  bool has_own_model(const std::string& arm) const;
  std::optional<double> params_b_of(const std::string& arm) const {
    return has_own_model(arm) ? facts_of(arm).params_b : params_b();
  }
  /// Whether any arm runs on random weights.
  bool synthetic() const;
  /// "generation", "load", or "differenced" where energy is the slope over several lengths.
  const char* window() const {
    if (plan.under_load()) return kLoadWindow;
    return plan.lengths.empty() ? "generation" : "differenced";
  }
  /// Adds a warning unless it is there already; returns whether it was new.
  bool add_warning(const std::string& warning);
};

/// The level that a session's result was measured at, going by its conditions.
LoadLevel load_level(const Measurement& result);

/// "NVIDIA L40S" however many there are, or different names joined by " + ".
std::string device_names(const SensorInfo& sensor);
/// The arm's engine, as it names itself once it has started.
std::string engine_name(const Session& session, const std::string& arm);

}  // namespace ecocompute
