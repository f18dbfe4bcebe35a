#include "measure/protocol/protocol.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "analysis/disturbances.hpp"
#include "analysis/prompt_cost.hpp"
#include "analysis/results.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "catalog/engine.hpp"
#include "catalog/fits.hpp"
#include "measure/protocol/answer_loop.hpp"
#include "measure/protocol/load_levels.hpp"
#include "measure/protocol/schedule.hpp"
#include "measure/protocol/session_progress.hpp"
#include "measure/protocol/trial.hpp"
#include "measure/quality/session_scoring.hpp"
#include "model/plan_settings.hpp"
#include "sensor/choice.hpp"

namespace ecocompute {
namespace {

std::string describe_run_outcome(const Run& run) {
  if (!run.figures) return "failed: " + run.error.value_or("");
  const auto tokens = static_cast<double>(run.figures->tokens);
  std::string text = fmt::format("{:.1f} tokens/s", tokens / run.figures->seconds);
  if (run.traffic && run.traffic->saturated) text.insert(0, "saturated, ");
  if (const auto& joules = run.figures->joules; joules && tokens > 0) {
    text += fmt::format(", {:.0f} W, {:.4g} J/token", joules->value() / run.figures->seconds,
                        joules->value() / tokens);
  }
  return text;
}

/// Works through the schedule of a session: it runs each slot, checks the run and records it.
class SessionRunner {
 public:
  SessionRunner(Session& session, const Experiment& experiment)
      : session_(session),
        plan_(session.plan),
        experiment_(experiment),
        progress_(experiment.forecast, experiment.env),
        env_(experiment.env.with_log(progress_)),
        cooldown_(experiment.sensor, session.plan.cooldown, experiment.env),
        scoring_(session, experiment.scoring_texts, env_) {}

  void run_all() {
    progress_.begin(static_cast<double>(session_.runs.size()) / static_cast<double>(total_runs()));
    std::set<int> kept;
    for (const Run& run : session_.runs) kept.insert(run.repeat);
    for (int repeat = 1; repeat <= repeats_wanted(session_); ++repeat) {
      if (kept.contains(repeat)) continue;
      for (const Slot& slot : schedule_repeat(plan_, repeat)) run_one(repeat, slot);
      if (!plan_.lengths.empty() || !plan_.prompt_lengths.empty()) check_slopes(repeat);
      catch_up_on_scoring();
      experiment_.on_repeat(repeat);
    }
    catch_up_on_scoring();  // a resumed session may have had no repeat left to run
    scoring_.finish();
    for (const Doubt& doubt : find_disturbances(session_)) env_.warn(doubt.warning());
    if (const auto doubt = find_loaded_host(session_)) env_.warn(doubt->warning());
  }

 private:
  void run_one(int repeat, const Slot& slot) {
    env_.throw_if_stopped();
    const Arm& arm = plan_.arms[slot.arm];
    Run run{.arm = arm.label,
            .precision = arm.precision,
            .repeat = repeat,
            .length = slot.length,
            .started_utc = env_.utc_now(),
            .prompt_length = slot.prompt_length};
    const std::string title = progress_title(run);
    const Stopwatch watch(env_.clock());
    progress_.expect(slot);
    std::vector<WindowOfRun> windows;
    Loading& loading = loading_[arm.label];
    answers_.clear();
    try {
      if (loading.given_up) throw measurement_failed("not tried again: " + *loading.given_up);
      std::vector<WindowOfRun> measured = deploy(slot, run, make_hooks(slot, title));
      for (const WindowOfRun& window : measured) {
        if (const auto& figures = window.run.figures) {
          require_weights_on_cards(experiment_.sensor, loaded_bytes_, figures->idle_cards);
        }
      }
      windows = std::move(measured);
      loading.succeeded = true;
      experiment_.forecast.saw_run(slot, watch.seconds());
    } catch (const Error& error) {
      if (error.code() != ExitCode::measurement_failed) throw;
      // A scheduler's signal may have reached the engine first.
      env_.throw_if_stopped();
      run.error = error.describe();
      run.answers.clear();
      loading.succeeded |= !answers_.empty();
      // One crash may be chance. A second is not, and no one wants to sit out two time-outs.
      ++loading.failures;
      if (!loading.succeeded && !loading.given_up &&
          (loading.failures == 2 || watch.seconds() >= plan_.timeout + run.thermal.cooldown_s)) {
        loading.given_up = run.error;
      }
      for (const LoadLevel& level : plan_.load_levels()) {
        windows.emplace_back(WindowOfRun{.run = run}).run.level = level;
      }
      if (windows.empty()) windows.push_back({.run = run});
    }
    for (WindowOfRun& window : windows) keep(std::move(window));
  }

  std::vector<WindowOfRun> deploy(const Slot& slot, Run& run, const TrialHooks& hooks) {
    const TrialSetup setup{plan_,     experiment_.sensor,    experiment_.engine,
                           cooldown_, experiment_.unmetered, env_};
    const PreparedArm& prepared = experiment_.prepared[slot.arm];
    Arm arm = plan_.arms[slot.arm];
    if (slot.prompt_length) arm.options["prompt_tokens"] = std::to_string(*slot.prompt_length);
    if (experiment_.prompts != nullptr) {
      return run_workload(setup, arm, prepared, run, hooks,
                          answer_loop(setup, run, hooks, *experiment_.prompts, answers_));
    }
    if (!plan_.under_load())
      return run_workload(setup, arm, prepared, run, hooks, generation_loop(setup, run, hooks));
    static const WorkloadFile none;
    return run_levels(setup, arm, prepared, run, hooks,
                      (experiment_.workload != nullptr ? *experiment_.workload : none).rows,
                      experiment_.requests_folder);
  }

  void keep(WindowOfRun window) {
    const std::string line = progress_title(window.run) + ": " + describe_run_outcome(window.run);
    const bool ok = session_.runs.emplace_back(std::move(window.run)).ok();
    if (ok && !answers_.empty()) experiment_.on_answers(std::move(answers_));
    experiment_.on_run(std::move(window.traces));
    progress_.expect(std::nullopt);
    if (!ok) return env_.note(line);
    const double left_s = progress_.forecast_seconds();
    env_.step(line + (left_s > 0 ? "; about " + format_duration(left_s) + " left" : ""));
  }

  std::size_t total_runs() const {
    return repeats_wanted(session_) * plan_.arms.size() * plan_.runs_per_arm();
  }

  std::string progress_title(const Run& run) const {
    return fmt::format("[{}/{}] {}{}{}, repeat {}", session_.runs.size() + 1, total_runs(), run.arm,
                       plan_.lengths.empty() ? "" : fmt::format(" at {} tokens", run.length),
                       run_variant(run), run.repeat);
  }

  TrialHooks make_hooks(const Slot& slot, const std::string& title) {
    Forecast& forecast = experiment_.forecast;
    TrialHooks hooks{
        .on_status = [&](const std::string& phase) { env_.status(title + ": " + phase); },
        .on_doubt = [this](const Doubt& doubt) { warn_once(doubt); },
        .on_loaded = [&](const LoadedModel& loaded) { accept(loaded, plan_.arms[slot.arm]); },
        .on_generation =
            [&](double seconds) {
              forecast.saw_generation(slot, seconds);
              // Only the first guess is revised at once, since this is also called inside a window.
              if (!std::exchange(has_generated_, true)) progress_.revise(slot);
            }};
    if (scoring_.awaits(slot.arm)) {
      hooks.score = [&](Runner& runner) { score(runner, slot.arm); };
    }
    return hooks;
  }

  void warn_once(const Doubt& doubt) {
    if (warned_kinds_.insert(doubt.kind).second) env_.warn(doubt.warning());
  }

  /// The size of the weights as the engine reports it, or else the least that it can be.
  std::optional<double> weight_bytes(const LoadedModel& loaded, const ArmFacts& facts,
                                     const Arm& arm) const {
    if (loaded.weight_bytes) return static_cast<double>(*loaded.weight_bytes);
    // Other files may be quantized as they load.
    if (facts.file_bytes && facts.model_format.value_or("").starts_with("gguf")) {
      return static_cast<double>(*facts.file_bytes);
    }
    auto params_b = loaded.params_b ? loaded.params_b : plan_.params_b;
    if (!params_b && !arm_engine(plan_, arm).loads_models()) {
      // A name may round its size up by a tenth.
      const auto named_b = model_named(arm.served_model.value_or(plan_.model)).params_b;
      if (named_b) params_b = 0.9 * *named_b;
    }
    const auto least_gb = params_b ? least_weights_gb(*params_b, arm.precision) : std::nullopt;
    return least_gb ? std::optional(*least_gb * 1e9) : std::nullopt;
  }

  void accept(const LoadedModel& loaded, const Arm& arm) {
    require_metered_place(session_.sensor, {loaded.stack.backend, loaded.devices}, env_);
    ArmFacts& facts = session_.arm_facts(arm.label);
    loaded_bytes_ = weight_bytes(loaded, facts, arm).value_or(0);
    require_weights_on_cards(experiment_.sensor, loaded_bytes_);
    // A prompt that an arm cannot answer fails every run, as a model that cannot load does.
    if (!plan_.prompts) loading_[arm.label].succeeded = true;
    // Each server is a program of its own.
    const bool as_baseline =
        &arm == &plan_.baseline() ||
        (share_engine(plan_, arm, plan_.baseline()) && !arm_engine(plan_, arm).is_server());
    require_same_stack(loaded.stack, as_baseline ? session_.stack : facts.stack);
    require_metered(loaded.devices);
    facts.params_b = loaded.params_b;
    facts.weight_bytes = loaded.weight_bytes;
    facts.threads = loaded.threads;
    facts.settings = loaded.settings;
    for (const std::string& warning : loaded.warnings) warn_once({warning, warning});
  }

  void require_same_stack(const Stack& stack, std::optional<Stack>& recorded) {
    Stack& known = recorded ? *recorded : recorded.emplace(stack);
    const std::vector<std::string> changes = stack_changes(known, stack);
    if (!changes.empty() && !confirmed_.contains(&known)) {
      throw CannotResume(
          fmt::format("the software versions have changed ({})", fmt::join(changes, ", ")),
          "Restore them, or start a new measurement with another --out.");
    }
    if (!changes.empty()) {
      throw measurement_failed(
          fmt::format("this run's software versions differ from those of the earlier runs ({})",
                      fmt::join(changes, ", ")),
          "Keep the versions as they are while measuring. To compare two versions, give one arm "
          "its own with --arm-option.");
    }
    // An arm may bring a library that the others do not load.
    known.packages.insert(stack.packages.begin(), stack.packages.end());
    confirmed_.insert(&known);
  }

  void require_metered(const std::vector<std::string>& devices) const {
    const SensorInfo& sensor = session_.sensor;
    for (const std::string& device : devices) {
      if (!sensor.is_nvml() || !device.starts_with("GPU-") ||
          std::ranges::find(sensor.devices, device, &Device::uuid) != sensor.devices.end()) {
        continue;
      }
      throw measurement_failed(
          "the model loaded onto " + device + ", whose energy is not being measured",
          "Add that card to --device.");
    }
  }

  void score(Runner& runner, std::size_t arm) {
    const Stopwatch watch(env_.clock());
    scoring_.score(arm, runner);
    if (!awaits_scoring(session_.arms[arm])) experiment_.forecast.saw_scoring(watch.seconds());
  }

  /// This comes before the repeat's reports are written, since they hold the perplexities. The
  /// next run cools down from it as it would from a run.
  void catch_up_on_scoring() {
    const bool loaded = scoring_.catch_up([this](std::size_t arm) {
      auto runner = experiment_.engine.start(plan_.arms[arm], experiment_.prepared[arm]);
      runner->load();
      return runner;
    });
    if (loaded) cooldown_.after_run();
  }

  void check_slopes(int repeat) {
    for (const Arm& arm : plan_.arms) {
      const bool all_ran = std::ranges::none_of(session_.runs, [&](const Run& run) {
        return run.repeat == repeat && run.arm == arm.label && !run.ok();
      });
      if (!all_ran) continue;
      if (!plan_.prompt_lengths.empty() && !prompt_token_cost(session_, arm.label, repeat)) {
        env_.warn(
            fmt::format("In repeat {}, a longer prompt cost {} nothing more, so it has no figure "
                        "for a prompt token. Check that the engine reads the whole prompt, lower "
                        "--tokens, or choose --prompt-lengths that are further apart.",
                        repeat, arm.label));
      }
      if (token_cost(session_, arm.label, repeat)) continue;
      env_.warn(
          fmt::format("In repeat {}, {} used no more energy or time for more tokens, so that "
                      "repeat gives no result. Check that it generates as many tokens as it is "
                      "asked for, or choose --lengths that are further apart.",
                      repeat, arm.label));
    }
  }

  struct Loading {
    bool succeeded = false;
    int failures = 0;
    /// The last error of an arm that never loads.
    std::optional<std::string> given_up;
  };

  Session& session_;
  const Plan& plan_;
  const Experiment& experiment_;
  SessionProgress progress_;
  Env env_;
  bool has_generated_ = false;
  Cooldown cooldown_;
  SessionScoring scoring_;
  /// The weights of the latest run; 0 if their size is unknown.
  double loaded_bytes_ = 0;
  /// The texts of the latest run, once it has answered every prompt.
  std::vector<AnswerText> answers_;
  std::set<std::string> warned_kinds_;
  std::map<std::string, Loading> loading_;
  /// The recorded stacks that an engine has shown since this began or resumed.
  std::set<const Stack*> confirmed_;
};

}  // namespace

void run_protocol(Session& session, const Experiment& experiment) {
  SessionRunner(session, experiment).run_all();
}

}  // namespace ecocompute
