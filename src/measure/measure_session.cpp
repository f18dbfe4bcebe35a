#include "measure/measure_session.hpp"

#include <fmt/format.h>
#include <sys/utsname.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <random>

#include "advice/physics/expected_speed.hpp"
#include "analysis/answer_results.hpp"
#include "analysis/results.hpp"
#include "analysis/session_terms.hpp"
#include "base/privacy/secrets.hpp"
#include "base/text.hpp"
#include "base/version.hpp"
#include "catalog/engine.hpp"
#include "catalog/model.hpp"
#include "formats/redaction.hpp"
#include "formats/session_file.hpp"
#include "measure/answer_files.hpp"
#include "measure/arm_engines.hpp"
#include "measure/card_locks.hpp"
#include "measure/plan_limits.hpp"
#include "measure/planning.hpp"
#include "measure/preflight.hpp"
#include "measure/prompt_planning.hpp"
#include "measure/protocol/protocol.hpp"
#include "measure/quality/session_scoring.hpp"
#include "measure/resume.hpp"
#include "sensor/choice.hpp"

namespace ecocompute {
namespace {

/// Passes every line on, and keeps each warning in the session, once.
class RecordingLog : public Log {
 public:
  RecordingLog(const Env& next, Session& session) : next_(next), session_(session) {}

  void note(const std::string& line) override { next_.note(line); }
  void step(const std::string& line) override { next_.step(line); }
  void status(const Status& status) override { next_.status(status); }
  void warn(const std::string& line) override {
    if (session_.add_warning(without_secrets(line))) next_.warn(line);
  }

 private:
  Env next_;
  Session& session_;
};

/// The operating system, without the machine's name: reports get published.
std::string host_description() {
  utsname system{};
  ::uname(&system);
  return fmt::format("{} {} {}", system.sysname, system.release, system.machine);
}

Session new_session(Plan plan, const Env& env) {
  std::random_device random;
  const std::string now = env.utc_now();
  Session session{
      .id = fmt::format("{}-{:08x}{:04x}", now.substr(0, 10), random(), random() % 0x10000),
      .tool_version = kVersion,
      .started_utc = now,
      .host = host_description(),
      .plan = std::move(plan)};
  for (const Arm& arm : session.plan.arms) session.arms.push_back({.arm = arm.label});
  return session;
}

SessionStatus final_status(const Session& session) {
  if (std::ranges::none_of(session.runs, &Run::ok)) return SessionStatus::failed;
  const std::set<int> whole = whole_repeats(session);
  for (int repeat = repeats_wanted(session); repeat >= 1; --repeat) {
    if (!whole.contains(repeat)) return SessionStatus::partial;
  }
  return SessionStatus::complete;
}

class Study {
 public:
  Study(const PlanRequest& request, Session& session, bool resumed, const EngineFactory& make,
        const Env& env)
      : request_(request),
        session_(session),
        plan_(session.plan),
        resumed_(resumed),
        log_(env, session),
        env_(env.with_log(log_)),
        engines_(session.plan, make, env_) {}

  /// Everything that can be refused or take long before a card is needed.
  void prepare() {
    prompts_ = take_prompts(session_, request_, resumed_, env_);
    read_quality_text();
    open_sensor();
    workload_ = take_workload(session_, request_, env_);
    if (plan_.model.empty()) plan_.model = model_when_unnamed();
    for (const Arm& arm : plan_.arms) prepare_arm(arm);
    // --resume may be run from another folder.
    for (auto* path : {&plan_.prompts, &plan_.quality_text, &plan_.workload}) {
      if (*path) *path = fs::absolute(**path).string();
    }
  }

  /// Returns whether it ran to the end, rather than being interrupted.
  bool measure(SessionFolder& folder, const StudyOptions& options) {
    const std::vector<FileLock> locks = lock_devices(used_devices_, env_);
    Forecast forecast(session_, on_cpu_, modelled_steps(session_, session_.sensor.devices));
    for (const std::string& warning : sensor_->warnings()) env_.warn(warning);
    for (const std::string& warning : plan_warnings(session_)) env_.warn(warning);
    env_.note(describe_measurement(session_, forecast.seconds_left()));
    env_.step(describe_schedule(session_));
    if (plan_.preset || options.verbose) env_.note(describe_protocol_levels(session_));
    const auto look_beside = [&] {
      session_.side_by_side |= warn_of_side_by_side(used_devices_, env_);
    };
    look_beside();
    if (!resumed_) folder.save();
    const auto add_run = [&](RunTraces traces) {
      look_beside();
      folder.add_run(std::move(traces));
    };
    if (prompts_) answer_files_.emplace(folder.path(), session_, *prompts_);
    const auto add_answers = [&](std::vector<AnswerText> texts) {
      answer_files_->add_run(std::move(texts));
    };
    const auto end_repeat = [&](int /*repeat*/) {
      if (answer_files_) answer_files_->end_repeat();
      folder.end_repeat();
    };
    UnmeteredCards unmetered = cards_to_watch(plan_, session_.sensor, on_cpu_, env_);
    scoring_texts_.window = options.quality_window.value_or(kQualityWindow);
    try {
      run_protocol(session_,
                   {*sensor_, engines_, unmetered, prepared_, scoring_texts_, forecast, env_,
                    add_run, end_repeat, workload_ ? &*workload_ : nullptr,
                    folder.requests_folder(), prompts_ ? &*prompts_ : nullptr, add_answers});
    } catch (const Error& error) {
      if (error.code() != ExitCode::interrupted) throw;
      finish_answer_files();
      return false;
    }
    finish_answer_files();
    warn_of_results();
    return true;
  }

 private:
  std::string model_when_unnamed() {
    const Arm& baseline = plan_.baseline();
    const bool named = baseline.value && arm_engine(plan_, baseline).loads_models();
    return named ? *baseline.value : engines_.default_model();
  }

  void read_quality_text() {
    scoring_texts_ = read_scoring_texts(plan_);
    if (!plan_.quality) return;
    if (!resumed_) require_enough_text(plan_, scoring_texts_);
    const Corpus corpus = describe_corpus(plan_, scoring_texts_);
    require_same_corpus(session_.corpus, corpus);
    session_.corpus = corpus;
  }

  void open_sensor() {
    const SensorInfo card = default_card_info(env_);
    engines_.set_default_card(card);
    EngineDescription description;
    const auto ask_engine = [&](const Sensor* likely) {
      if (likely != nullptr) engines_.confine(likely->confinement(), likely->info());
      env_.status("Starting the engine");
      description = engines_.describe();
      env_.clear_status();
      const EnginePlace place{description.backend, description.devices};
      on_cpu_ = place.on_cpu();
      return place;
    };
    sensor_ = choose_sensor(plan_, ask_engine, env_);
    engines_.confine(sensor_->confinement(), sensor_->info());
    const SensorInfo& info = sensor_->info();
    if (resumed_) {
      require_same_sensor(session_.sensor, info);
    } else {
      fit_defaults(plan_, request_, on_cpu_ || info.kind == "rapl", info.present());
      fit_duration_to_sensor();
    }
    session_.sensor = info;
    used_devices_ = info.devices;
    if (info.is_command()) std::ranges::copy(card.devices, std::back_inserter(used_devices_));
    if (const auto warning = unused_card_warning(plan_, info, card, description)) {
      env_.warn(*warning);
    }
    if (info.present()) {
      env_.step(fmt::format("Metering {}: {}; {}.", device_names(info), energy_method(info),
                            info.scope.value_or("")));
    } else {
      env_.warn(fmt::format(
          "{}, so energy is not measured. You will still get speed, size and quality. Run "
          "`ecocompute doctor` to see why.",
          card.present() ? "No sensor measures the device that the engine runs on"
                         : "There is no energy sensor here"));
    }
  }

  void fit_duration_to_sensor() {
    const double needed_s = std::ceil(sensor_->shortest_window_s());
    if (!plan_.under_load() || plan_.duration >= needed_s) return;
    plan_.duration = needed_s;
    env_.note(fmt::format("The meter is slow, so each load is measured for {:g} s.", needed_s));
  }

  void prepare_arm(const Arm& arm) {
    const PreparedArm& prepared = prepared_.emplace_back(engines_.prepare(arm));
    ArmFacts& facts = session_.arm_facts(arm.label);
    if (resumed_) require_same_weights(facts, prepared);
    facts.file_bytes = prepared.file_bytes;
    facts.sha256 = prepared.sha256;
    facts.model_format = prepared.model_format;
    facts.quality_missing.reset();
    if (!plan_.quality) facts.quality_missing = "--no-quality was given";
    if (is_synthetic(plan_.arm_model(arm))) facts.quality_missing = kSyntheticWeights;
  }

  /// Each run's answers are saved by now, so a failure to set them side by side is only a warning.
  void finish_answer_files() {
    if (!answer_files_) return;
    answer_files_->end_repeat();
    try {
      answer_files_->write_comparison();
    } catch (const Error& error) {
      env_.warn(fmt::format("{} is not up to date: {}. Each run's answers.jsonl has its answers.",
                            kAnswersFileName, error.what()));
    }
  }

  void warn_if_wide(const Measurement& result) {
    const auto& interval = result.answers ? result.answers->confidence_interval
                                          : result.comparison.confidence_interval;
    if (!plan_.until_ci || !interval || (interval->high - interval->low) / 2 <= *plan_.until_ci)
      return;
    if (repeats_wanted(session_) == plan_.max_repeats) {
      env_.warn(
          fmt::format("After --max-repeats {}, the confidence interval of {} is still wider than "
                      "--until-ci {:g} asks. Raise --max-repeats, or measure on a quieter machine.",
                      plan_.max_repeats, result.arm, *plan_.until_ci));
    } else if (result.answers) {
      env_.warn(fmt::format(
          "The confidence interval of {} is wider than --until-ci {:g} asks. Part of its width "
          "comes from how the prompts differ, and only more prompts can narrow that part.",
          result.arm, *plan_.until_ci));
    }
  }

  void warn_of_results() {
    compute_results(session_);
    warn_of_load_problems(session_, env_);
    for (const std::string& warning : answer_warnings(session_)) env_.warn(warning);
    if (session_.results.front().has_flag(kSuspectPerplexity)) {
      env_.warn(
          fmt::format("The text has fewer than {} tokens, so its figures of quality are rough, and "
                      "`advise` will not use them. Give --quality-text a few pages of text.",
                      kFewestTokensForAdvice));
    }
    for (const Measurement& result : session_.results) {
      warn_if_wide(result);
      if (session_.is_baseline(result)) continue;
      if (result.perplexity && session_.results[0].perplexity &&
          !result.comparison.perplexity_delta_percent) {
        env_.warn(result.arm +
                  " splits the text into other tokens than the baseline, so their perplexities "
                  "cannot be compared. Check that they are the same model.");
      }
    }
  }

  const PlanRequest& request_;
  Session& session_;
  Plan& plan_;
  bool resumed_;
  RecordingLog log_;
  Env env_;
  ArmEngines engines_;
  std::unique_ptr<Sensor> sensor_;
  /// Those that are metered, and the card that a command's meter has behind it.
  std::vector<Device> used_devices_;
  std::vector<PreparedArm> prepared_;
  ScoringTexts scoring_texts_;
  std::optional<WorkloadFile> workload_;
  std::optional<PromptFile> prompts_;
  std::optional<AnswerFiles> answer_files_;
  bool on_cpu_ = false;
};

void finish(Session& session, SessionFolder& folder, bool ran_to_the_end,
            const FindEvidenceFacts& find_evidence_facts, const Env& env) {
  if (!ran_to_the_end) {
    folder.end_repeat();
    folder.save();
    return;
  }
  env.status("Saving the results");
  session.status = final_status(session);
  session.finished_utc = env.utc_now();
  folder.end_session(find_evidence_facts);
  env.clear_status();
}

Session start_study(const PlanRequest& request, const StudyOptions& options,
                    const FindEvidenceFacts& find_evidence_facts, const Env& env) {
  Session session = new_session(plan_from(request, env), env);
  require_enough_sockets(session.plan);
  require_unused(options.out, session.plan);
  Study study(request, session, false, options.make_engine, env);
  study.prepare();
  SessionFolder folder(options.out, session, env.clock());
  require_unused(options.out, session.plan);  // again: preparing can take minutes
  finish(session, folder, study.measure(folder, options), find_evidence_facts, env);
  return session;
}

/// The folder where a session began is not recorded, because sessions get passed on. But a session
/// is usually somewhere under it, so one that is not under this folder likely began in another.
void note_if_resumed_elsewhere(const fs::path& out, const Env& env) {
  const fs::path way = fs::proximate(out);
  if (way != "." && *way.begin() != "..") return;
  env.note(
      "If the session names its model or a command by a relative path, run this from the folder "
      "where it began.");
}

Session resume_study(const PlanRequest& request, const StudyOptions& options,
                     const FindEvidenceFacts& find_evidence_facts, const Env& env) {
  Session session;
  SessionFolder folder(options.out, session, env.clock());
  session = read_session(options.out);
  const Plan plan = plan_from(request, env, session.plan);
  require_same_plan(session.plan, plan);
  if (session.status == SessionStatus::complete) {
    env.note("The session in " + options.out.string() + " is already complete.");
    // They qualify the answer, which is about to be shown again.
    for (const std::string& warning : session.warnings) env.warn(warning);
    return session;
  }
  require_secrets_of_plan(plan);
  session.plan = plan;
  session.status = SessionStatus::partial;
  session.finished_utc.reset();
  folder.drop_broken_repeats();
  env.note(fmt::format("Resuming. The {} runs of finished repeats are kept.", session.runs.size()));
  note_if_resumed_elsewhere(options.out, env);
  Study study(request, session, true, options.make_engine, env);
  study.prepare();
  finish(session, folder, study.measure(folder, options), find_evidence_facts, env);
  return session;
}

}  // namespace

Session measure_session(const PlanRequest& request, const StudyOptions& options,
                        const FindEvidenceFacts& find_evidence_facts, const Env& env) {
  if (options.resume && fs::exists(options.out / kSessionFileName)) {
    return resume_study(request, options, find_evidence_facts, env);
  }
  if (options.resume)
    env.note("Nothing to resume in " + options.out.string() + ", so starting a new measurement.");
  return start_study(request, options, find_evidence_facts, env);
}

void prepare_study(const PlanRequest& request, const Env& env) {
  Session session = new_session(plan_from(request, env), env);
  Study(request, session, false, make_engine, env).prepare();
}

}  // namespace ecocompute
