#include "formats/session_file.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "analysis/decision.hpp"
#include "base/error.hpp"
#include "base/file/user_file.hpp"
#include "formats/document.hpp"
#include "formats/json_fields.hpp"
#include "formats/redaction.hpp"
#include "formats/result_json.hpp"
#include "model/plan_settings.hpp"

namespace ecocompute {

void json_fields(Is<Arm> auto& arm, auto field) {
  field("label", arm.label);
  field("precision", arm.precision);
  field("value", arm.value);
  field("start_command", arm.start_command);
  field("served_model", arm.served_model);
  field("options", arm.options);
}

void json_fields(Is<Plan> auto& plan, auto field) {
  field("arms", plan.arms);
  // The cast is safe, as a plan that is const is only read through these settings.
  for (const Setting& setting : plan_fields(const_cast<Plan&>(plan))) {
    std::visit(
        [&](auto value) {
          if constexpr (std::is_pointer_v<decltype(value)>)
            field(setting.json_name().c_str(), *value);
        },
        setting.field);
  }
}

void json_fields(Is<Device> auto& device, auto field) {
  field("uuid", device.uuid);
  field("name", device.name);
  field("arch", device.arch);
  field("memory_bytes", device.memory_bytes);
  field("power_limit_w", device.power_limit_w);
  field("default_power_limit_w", device.default_power_limit_w);
  field("max_power_limit_w", device.max_power_limit_w);
  field("power_limit_floats", device.power_limit_floats);
}

void json_fields(Is<SensorInfo> auto& sensor, auto field) {
  field("kind", sensor.kind);
  field("source", sensor.source);
  field("scope", sensor.scope);
  field("driver", sensor.driver);
  field("devices", sensor.devices);
}

void json_fields(Is<Stack> auto& stack, auto field) {
  field("engine", stack.engine);
  field("engine_version", stack.engine_version);
  field("backend", stack.backend);
  field("python", stack.python);
  field("torch_cuda", stack.torch_cuda);
  field("packages", stack.packages);
  field("build_info", stack.build_info);
}

void json_fields(Is<Corpus> auto& corpus, auto field) {
  field("name", corpus.name);
  field("bytes", corpus.bytes);
  field("sha256", corpus.sha256);
}

void json_fields(Is<BlockSums> auto& blocks, auto field) {
  field("windows", blocks.windows);
  field("tokens", blocks.tokens);
  field("sums", blocks.sums);
}

void json_fields(Is<Quality> auto& quality, auto field) {
  field("nll", quality.nll);
  field("tokens", quality.tokens);
  field("window", quality.window);
  field("bos", quality.bos);
  field("blocks", quality.blocks);
}

void json_fields(Is<DivergenceScore> auto& score, auto field) {
  field("method", score.method);
  field("kl", score.kl);
  field("same_top", score.same_top);
  field("kl_p99", score.kl_p99);
}

void json_fields(Is<ArmFacts> auto& facts, auto field) {
  field("arm", facts.arm);
  field("params_b", facts.params_b);
  field("weight_bytes", facts.weight_bytes);
  field("file_bytes", facts.file_bytes);
  field("sha256", facts.sha256);
  field("model_format", facts.model_format);
  field("threads", facts.threads);
  field("settings", facts.settings);
  field("quality", facts.quality);
  field("quality_missing", facts.quality_missing);
  field("divergence", facts.divergence);
  field("divergence_missing", facts.divergence_missing);
  field("stack", facts.stack);
}

void json_fields(Is<Thermal> auto& thermal, auto field) {
  field("cooldown_s", thermal.cooldown_s);
  field("cooled_to_idle", thermal.cooled_to_idle);
  field("warmup_runs", thermal.warmup_runs);
  field("idle_before_c", thermal.idle_before_c);
  field("start_c", thermal.start_c);
  field("steady_c", thermal.steady_c);
  field("end_c", thermal.end_c);
  field("peak_c", thermal.peak_c);
  field("steady_state_reached", thermal.steady_state_reached);
}

void json_fields(Is<Clocks> auto& clocks, auto field) {
  field("sm_mhz", clocks.sm_mhz);
  field("memory_mhz", clocks.memory_mhz);
}

void json_fields(Is<HostLoad> auto& load, auto field) {
  field("busy_percent", load.busy_percent);
  field("others_percent", load.others_percent);
}

void json_fields(Is<RunFigures> auto& figures, auto field) {
  field("tokens", figures.tokens);
  field("seconds", figures.seconds);
  field("joules", figures.joules);
  field("counter_joules", figures.counter_joules);
  field("other_joules", figures.other_joules);
  field("achieved_rate_hz", figures.achieved_rate_hz);
  field("dropped_samples", figures.dropped_samples);
  field("held_edges", figures.held_edges);
  field("idle_watts", figures.idle_watts);
  field("refresh_s", figures.refresh_s);
  field("swing_error_percent", figures.swing_error_percent);
  field("idle_cards", figures.idle_cards);
}

void json_fields(Is<LatencySketch> auto& sketch, auto field) {
  field("count", sketch.count);
  field("ms", sketch.ms);
}

void json_fields(Is<Traffic> auto& traffic, auto field) {
  field("requests", traffic.requests);
  field("met", traffic.met);
  field("missed_by_lag", traffic.missed_by_lag);
  field("failed", traffic.failed);
  field("too_long", traffic.too_long);
  field("unfinished", traffic.unfinished);
  field("failures", traffic.failures);
  field("mean_output_tokens", traffic.mean_output_tokens);
  field("cached_share", traffic.cached_share);
  field("saturated", traffic.saturated);
  field("hung_share", traffic.hung_share);
  field("crowded_rate", traffic.crowded_rate);
  field("lag_ms", traffic.lag_ms);
  field("stalled_share", traffic.stalled_share);
  field("client_cpu_percent", traffic.client_cpu_percent);
  field("ttft", traffic.ttft);
  field("tpot", traffic.tpot);
}

void json_fields(Is<WorkloadFacts> auto& workload, auto field) {
  field("name", workload.name);
  field("format", workload.format);
  field("requests", workload.requests);
  field("sha256", workload.sha256);
}

void json_fields(Is<PromptFacts> auto& prompts, auto field) {
  field("name", prompts.name);
  field("count", prompts.count);
  field("expected", prompts.expected);
  field("sha256", prompts.sha256);
}

/// A run's answers are saved as a list for each figure, which takes a third of the room.
struct AnswerColumns {
  std::vector<int> tokens;
  std::vector<double> seconds;
  std::vector<bool> cut;
  std::vector<std::optional<bool>> correct;

  static AnswerColumns from(const std::vector<AnswerFigures>& answers) {
    AnswerColumns columns;
    for (const AnswerFigures& answer : answers) {
      columns.tokens.push_back(answer.tokens);
      columns.seconds.push_back(answer.seconds);
      columns.cut.push_back(answer.cut);
      columns.correct.push_back(answer.correct);
    }
    return columns;
  }

  std::vector<AnswerFigures> rows() const {
    const std::size_t count = tokens.size();
    if (seconds.size() != count || cut.size() != count || correct.size() != count)
      throw invalid_input("the lists of a run's answers differ in length");
    std::vector<AnswerFigures> answers;
    for (std::size_t i = 0; i < count; ++i)
      answers.push_back({tokens[i], seconds[i], cut[i], correct[i]});
    return answers;
  }
};

void json_fields(Is<AnswerColumns> auto& columns, auto field) {
  field("tokens", columns.tokens);
  field("seconds", columns.seconds);
  field("cut", columns.cut);
  field("correct", columns.correct);
}

void json_fields(Is<SignChange> auto& change, auto field) {
  field("arm", change.arm);
  field("between", change.between);
}

void run_identity_fields(Is<Run> auto& run, auto field) {
  field("arm", run.arm);
  field("precision", run.precision);
  field("repeat", run.repeat);
  field("length", run.length);
  field("started_utc", run.started_utc);
}

void run_condition_fields(Is<Run> auto& run, auto field) {
  field("prompt_tokens", run.prompt_tokens);
  field("thermal", run.thermal);
  field("clocks_start", run.clocks_start);
  field("clocks_end", run.clocks_end);
  field("power_limit_w", run.power_limit_w);
  field("host_load", run.host_load);
  field("power_capped", run.power_capped);
  field("throttled", run.throttled);
  field("doubt", run.doubt);
  field("energy_json", run.energy_json);
}

/// These keys are written only for the runs that they apply to.
void run_further_fields(Is<Run> auto& run, auto field) {
  field("level", run.level);
  field("traffic", run.traffic);
  field("requests_csv", run.requests_csv);
  field("prompt_length", run.prompt_length);
  field("iterations", run.iterations);
  field("drafted_tokens", run.drafted_tokens);
  field("identical_answers", run.identical_answers);
  field("answers_jsonl", run.answers_jsonl);
}

void json_fields(Is<Session> auto& session, auto field) {
  field("status", session.status);
  field("id", session.id);
  field("tool_version", session.tool_version);
  field("started_utc", session.started_utc);
  field("finished_utc", session.finished_utc);
  field("host", session.host);
  field("plan", session.plan);
  field("sensor", session.sensor);
  field("stack", session.stack);
  field("corpus", session.corpus);
  field("prompts", session.prompts);
  field("arms", session.arms);
  field("runs", session.runs);
  field.derived("results", results_to_json(session));
  field("best", session.best);
  field("warnings", session.warnings);
  field("side_by_side", session.side_by_side);
}

void session_load_fields(Is<Session> auto& session, auto field) {
  field("workload", session.workload);
  field.derived("loads", loads_to_json(session));
  field("capacity", session.capacity);
  field("sign_changes", session.sign_changes);
}

namespace {

void check_consistency(const Session& session) {
  if (session.plan.arms.empty()) throw invalid_input("its plan has no arms");
  if (session.plan.prompts.has_value() != (session.prompts && session.prompts->count > 0))
    throw invalid_input("its prompts do not match its plan");
  for (const Arm& arm : session.plan.arms) session.arm_facts(arm.label);
  for (const Run& run : session.runs) {
    session.arm_facts(run.arm);
    if (run.repeat < 1 || run.repeat > kMostRepeats) {
      throw invalid_input(
          fmt::format("a run of {} has the invalid repeat number {}", run.arm, run.repeat));
    }
    if (run.figures && (run.figures->tokens < (run.level ? 0 : 1) || run.figures->seconds <= 0)) {
      throw invalid_input(fmt::format("a run of {} is ok but has no tokens or time", run.arm));
    }
    if (run.figures && std::ssize(run.answers) != (session.prompts ? session.prompts->count : 0))
      throw invalid_input(
          fmt::format("a run of {} does not have one answer for each prompt", run.arm));
  }
  if (session.plan.under_load() &&
      (session.plan.load_levels().empty() ||
       !std::ranges::equal(session.capacity, session.plan.arms, {}, &Capacity::arm, &Arm::label))) {
    throw invalid_input("its results under load do not match the loads and the arms in its plan");
  }
}

/// A reader of version 1 would take every arm to have the plan's settings and the session's stack,
/// and every run to be one of a fixed batch at the plan's prompt.
bool needs_version_2(const Session& session) {
  if (session.plan.under_load() || !session.plan.prompt_lengths.empty() || session.prompts)
    return true;
  return std::ranges::any_of(session.plan.arms, [&](const Arm& arm) {
    const auto& own = session.arm_facts(arm.label).stack;
    return !arm.options.empty() ||
           (own && session.stack && !stack_changes(*own, *session.stack).empty());
  });
}

/// A session is judged anew whenever it is opened, so that `best` agrees with its arms' gates. If
/// the file says otherwise, a warning keeps what it said.
void judge_anew(Session& session) {
  const std::vector<std::string> stored = std::exchange(session.best, best_arms(session));
  if (stored.empty() || stored == session.best || !compares_precisions(session)) return;
  session.add_warning(
      fmt::format("When it was measured, this session named {} as best, by the rule of an earlier "
                  "version of ecocompute. Its figures are unchanged.",
                  fmt::join(stored, " and ")));
}

/// Works out what release 0.1.0 did not write, or wrote only as a warning.
void complete_older(const Json& json, Session& session) {
  if (json.contains("side_by_side")) return;
  session.side_by_side = std::ranges::any_of(session.warnings, [](const std::string& line) {
    return line.starts_with("Measured side by side");
  });
}

}  // namespace

NLOHMANN_JSON_SERIALIZE_ENUM(SessionStatus, {{SessionStatus::partial, "partial"},
                                             {SessionStatus::complete, "complete"},
                                             {SessionStatus::failed, "failed"}})

static void to_json(Json& json, const Run& run) {
  run_identity_fields(run, JsonFieldWriter{json});
  json["status"] = run.ok() ? "ok" : "failed";
  if (run.figures) {
    json_fields(*run.figures, JsonFieldWriter{json});
  } else {
    json["error"] = run.error;
    for (const char* key : {"tokens", "seconds", "joules", "achieved_rate_hz", "dropped_samples"}) {
      json[key] = nullptr;
    }
  }
  run_condition_fields(run, JsonFieldWriter{json});
  run_further_fields(run,
                     [&](const char* key, const auto& value) { set_if_known(json, key, value); });
  if (run.ok() && !run.answers.empty()) json["answers"] = AnswerColumns::from(run.answers);
}

static void from_json(const Json& json, Run& run) {
  run_identity_fields(run, JsonFieldReader{json});
  run_condition_fields(run, JsonFieldReader{json});
  run_further_fields(run, JsonFieldReader{json});
  if (find(json, "status") == "ok") {
    json_fields(run.figures.emplace(), JsonFieldReader{json});
    AnswerColumns answers;
    JsonFieldReader{json}("answers", answers);
    run.answers = answers.rows();
  } else {
    run.error = find_string(json, "error").value_or("no reason was recorded");
  }
}

static void to_json(Json& json, const Capacity& capacity) {
  json["arm"] = capacity.arm;
  json.update(Json(capacity.level.value_or(LoadLevel())));
  if (capacity.doubt) json["doubt"] = *capacity.doubt;
}

static void from_json(const Json& json, Capacity& capacity) {
  JsonFieldReader{json}("arm", capacity.arm);
  capacity.doubt = find_string(json, "doubt");
  if (const auto level = json.get<LoadLevel>(); level != LoadLevel()) capacity.level = level;
}

Json plan_to_json(const Plan& plan) { return plan; }

Json session_to_json(const Session& session) {
  Json json{{"format", needs_version_2(session) ? kSessionFormat2 : kSessionFormat}};
  json_fields(session, JsonFieldWriter{json});
  if (session.plan.under_load()) session_load_fields(session, JsonFieldWriter{json});
  json["window"] = session.window();
  json["synthetic"] = session.synthetic();
  return json;
}

Session session_from_json(const Json& json, const std::string& origin) {
  const auto format = find_string(json, "format");
  if (format != kSessionFormat && format != kSessionFormat2) {
    const bool ours = format && format->starts_with("ecocompute-session/");
    throw invalid_input(fmt::format("{} is not an {} file", origin, kSessionFormat),
                        ours ? "It is " + *format + ": upgrade ecocompute to open it."
                             : "Name a folder that `ecocompute measure` wrote.");
  }
  try {
    Session session = json.get<Session>();
    session_load_fields(session, JsonFieldReader{json});
    check_consistency(session);
    read_results(json, session);
    complete_older(json, session);
    judge_anew(session);
    remove_secrets(session);
    return session;
  } catch (const Error& error) {
    throw invalid_input(fmt::format("{} is damaged: {}", origin, error.what()),
                        "Restore the file as `ecocompute measure` wrote it.");
  }
}

std::vector<fs::path> sessions_under(const fs::path& folder) {
  std::vector<fs::path> found;
  fs::recursive_directory_iterator entry(folder, fs::directory_options::skip_permission_denied);
  for (; entry != fs::end(entry); ++entry) {
    std::error_code not_a_session;
    const bool is_session = fs::exists(entry->path() / kSessionFileName, not_a_session);
    if (is_session) found.push_back(entry->path());
    if (is_session || entry->path().filename() == kSupersededFolder)
      entry.disable_recursion_pending();
  }
  std::ranges::sort(found);
  return found;
}

std::vector<fs::path> find_sessions(const fs::path& path) {
  if (!fs::is_directory(path) || fs::exists(path / kSessionFileName)) return {path};
  std::vector<fs::path> found = sessions_under(path);
  if (found.empty()) {
    throw unreadable_input(
        fmt::format("there is no {} in or under {}", kSessionFileName, path.string()),
        "Name a folder that `ecocompute measure` or `ecocompute sweep` wrote.");
  }
  return found;
}

Session read_session(const fs::path& path) {
  const fs::path file = fs::is_directory(path) ? path / kSessionFileName : path;
  return session_from_json(read_document(file), file.string());
}

void write_session(const fs::path& folder, const Session& session) {
  write_atomically(folder / kSessionFileName, to_text(session_to_json(session)));
}

}  // namespace ecocompute
