#include "derive/recut.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "analysis/missing_results.hpp"
#include "base/error.hpp"
#include "base/excerpt.hpp"
#include "base/file/user_file.hpp"
#include "base/sha256.hpp"
#include "base/text.hpp"
#include "base/version.hpp"
#include "formats/energy_report.hpp"
#include "formats/flat_report.hpp"
#include "formats/session_doubts.hpp"
#include "formats/session_file.hpp"
#include "formats/trace_file.hpp"
#include "model/answers.hpp"
#include "model/load.hpp"
#include "validate/energy_rules.hpp"
#include "validate/sidecar.hpp"
#include "validate/validate.hpp"

namespace ecocompute {

Moment Moment::parse(std::string_view text) {
  constexpr std::array phases{"trace_start",   "load_start",  "model_ready",   "warmup_end",
                              "measure_start", "measure_end", "quality_start", "quality_end",
                              "work_end",      "trace_end"};
  if (const auto seconds = parse_number(text)) return {"trace_start", *seconds};
  const std::string name = lower(trim(text));
  for (const std::string_view phase : phases) {
    if (!replace_all(name, "-", "_").starts_with(phase)) continue;
    std::string_view rest = std::string_view(name).substr(phase.size());
    if (rest.starts_with("_s")) rest.remove_prefix(2);
    if (rest.empty()) return {std::string(phase)};
    const auto offset = parse_number(rest);
    if (offset && (rest[0] == '+' || rest[0] == '-')) return {std::string(phase), *offset};
  }
  throw usage_error(fmt::format("'{}' is not a known moment of a run", excerpt(text)),
                    fmt::format("Give one of {}. Add +SECONDS or -SECONDS to shift it.",
                                fmt::join(phases, ", ")));
}

std::string Moment::text() const {
  return offset_s == 0 ? phase : fmt::format("{}{:+}", phase, offset_s);
}

const char* RecutWindow::name() const {
  if (*this == generation()) return "generation";
  return *this == whole_process() ? "whole-process" : "custom";
}

namespace {

/// A trace may begin or end this long after or before a marker: a few samples.
constexpr double kEdgeSlackSeconds = 0.5;
/// Token counts whose ratio is this close to 1 are the same: the rounding of an energy per token
/// explains the difference.
constexpr double kSameTokensWithin = 0.001;

const Json* find_whole_run_trace(const Json& report, const char* role) {
  for (const Json& item : find(report, "power_trace/files")) {
    if (find(item, "role") == role && find(item, "stream") != "measure_window") return &item;
  }
  return nullptr;
}

std::string name_of_file(const Json& item) { return string_or_empty(item, "file"); }

double moment_in_trace(const Moment& moment, const Json& item) {
  const Json& phases = find(item, "phases");
  auto time = find_number(phases, moment.phase + "_s");
  if (moment.phase == "trace_start") time = time.value_or(0);
  if (moment.phase == "work_end") {
    const auto probe = find_number(phases, "quality_start_s");
    time = probe && probe >= find_number(phases, "measure_end_s")
               ? probe
               : find_number(phases, "trace_end_s");
  }
  if (!time) {
    throw invalid_input(
        fmt::format("{} has no marker for the phase {}", excerpt(name_of_file(item)), moment.phase),
        "Choose among the `phases` that the report gives for it.");
  }
  return *time + moment.offset_s;
}

/// A fault in a trace would pass into the new report under a fresh digest.
void require_sound_traces(const Validation& validation, const std::string& origin) {
  for (const Violation& violation : validation.findings.violations) {
    if (violation.clause == "4.7.5" || violation.clause == "4.7.6" || violation.clause == "4.7.8") {
      throw invalid_input(fmt::format("cannot re-cut {}: {}", origin, violation.message),
                          "To go on, " + violation.remedy + ".");
    }
  }
}

class Recutter {
 public:
  Recutter(const Json& source, fs::path folder, RecutWindow window)
      : source_(source),
        folder_(std::move(folder)),
        window_(std::move(window)),
        result_{.report = source} {}

  Recut run(const Json& own_item, double tokens) {
    Json& report = result_.report;
    report["power_trace"]["files"] = Json::array();
    report["power_trace"].erase("device_files");
    const TraceCut own = cut(own_item);
    set_results(own, baseline_per_token(own, tokens), tokens);
    label_window();
    return std::move(result_);
  }

 private:
  Interval window_in_trace(const Json& item) {
    const Interval seconds{moment_in_trace(window_.from, item), moment_in_trace(window_.to, item)};
    const RecutWindow generation = RecutWindow::generation();
    if (seconds.low > moment_in_trace(generation.from, item) ||
        seconds.high < moment_in_trace(generation.to, item)) {
      throw usage_error(fmt::format("the window {} to {} leaves out part of the generation",
                                    window_.from.text(), window_.to.text()),
                        "The power trace does not say when each token came, so the window must "
                        "cover at least measure_start to measure_end.");
    }
    const auto probe_start = find_number(item, "phases/quality_start_s");
    if (probe_start && *probe_start < seconds.high &&
        find_number(item, "phases/quality_end_s") > seconds.low) {
      result_.warnings.push_back(fmt::format(
          "in {}, the window includes the scoring of perplexity, whose energy is then counted too",
          excerpt(name_of_file(item))));
    }
    return seconds;
  }

  /// Integrates one trace over the window, and lists the file in the new report with its digest,
  /// the window's rows and their integral.
  TraceCut cut(const Json& item) {
    const Interval seconds = window_in_trace(item);
    const TraceScan scan = scan_trace(Sidecar(folder_, name_of_file(item)), std::nullopt, seconds);
    const TraceCut& rows = scan.by_time;
    if (scan.fault || rows.seconds() <= 0 || rows.joules <= 0 ||
        scan.all.first.t_s > seconds.low + kEdgeSlackSeconds ||
        scan.all.last.t_s < seconds.high - kEdgeSlackSeconds) {
      throw invalid_input(
          fmt::format(
              "{} runs from {} s to {} s, and its power readings do not cover all of {} s to {} s",
              excerpt(name_of_file(item)), scan.all.first.t_s, scan.all.last.t_s, seconds.low,
              seconds.high),
          "Choose a window inside the trace.");
    }
    Json proven = item;
    proven["stream"] = "whole_run";
    proven["sha256"] = scan.sha256;
    proven["bytes"] = scan.bytes;
    add_window_proof(proven, rows.first_row, rows.rows, Joules(rows.joules));
    result_.report["power_trace"]["files"].push_back(std::move(proven));
    return rows;
  }

  /// A server may make more tokens for one arm than for the other. The report has no count for the
  /// baseline, but its energy and its energy per token give one.
  double baseline_tokens(const Json& item, double own_tokens) const {
    const auto joules = find_number(item, "integral/value");
    const auto per_token = find_number(source_, "results/fp16_energy_per_token_mj");
    if (!(joules > 0) || !(per_token > 0)) return own_tokens;
    const double tokens = Joules(*joules).millijoules() / *per_token;
    return std::abs((tokens / own_tokens) - 1) < kSameTokensWithin ? own_tokens : tokens;
  }

  std::optional<Joules> baseline_per_token(const TraceCut& own, double tokens) {
    if (const Json* item = find_whole_run_trace(source_, "fp16_baseline"))
      return Joules(cut(*item).joules) / baseline_tokens(*item, tokens);
    const Json& before = find(source_, "results/fp16_energy_per_token_mj");
    if (before.is_null()) return std::nullopt;
    const Measurement stated = read_report(source_, "the report");
    if (stated.conditions.precision == stated.comparison.baseline &&
        before == find(source_, "results/energy_per_token_mj")) {
      return Joules(own.joules) / tokens;
    }
    result_.warnings.emplace_back(
        "the baseline has no whole-run trace, so the new report has no change in energy");
    return std::nullopt;
  }

  void set_results(const TraceCut& own, std::optional<Joules> baseline, double tokens) {
    Json& results = result_.report["results"];
    for (const char* key :
         {"fp16_energy_per_token_mj", "vs_fp16_energy_pct", "counter_energy_joules"}) {
      results.erase(key);
    }
    results["total_energy_joules"] = rounded(own.joules, 6);
    results["energy_per_token_mj"] = rounded((Joules(own.joules) / tokens).millijoules(), 3);
    results["avg_power_watts"] = rounded(own.mean_watts(), 1);
    if (!baseline) return;
    results["fp16_energy_per_token_mj"] = rounded(baseline->millijoules(), 3);
    results["vs_fp16_energy_pct"] =
        rounded(percent_change(Joules(own.joules) / tokens / *baseline), 1);
  }

  void label_window() {
    Json& report = result_.report;
    const std::string name = window_.name();
    report.erase("share_url");
    // The answers' own window keeps its name, lest it be taken for the protocol's workload.
    const bool is_answers = name == "generation" && find(report, "workload/prompts").is_object();
    report["measurement"]["window"] = is_answers ? kAnswersWindow : name;
    report["measurement"]["window_note"] = fmt::format(
        "Re-cut from {} to {}. All its energy is charged to the measured tokens; throughput is "
        "still "
        "that of the generation.",
        window_.from.text(), window_.to.text());
    report["power_trace"]["window"] = name;
    report["power_trace"].erase("window_note");
    report["power_trace"].erase("note");
    if (name != "custom") return;
    report["schema_version"] = std::string(kEnergySchema) + kExtendedSuffix;
    if (!find(report, "extensions").is_array()) report["extensions"] = Json::array();
    report["extensions"].push_back("the schema has no custom window");
  }

  const Json& source_;
  fs::path folder_;
  RecutWindow window_;
  Recut result_;
};

Json recut_block(const Json& source, const Json& derived, const RecutWindow& window,
                 const Env& env) {
  Json block{{"tool", std::string("ecocompute ") + kVersion},
             {"created_utc", env.utc_now()},
             {"window", {{"from", window.from.text()}, {"to", window.to.text()}}},
             {"source_window", find(source, "measurement/window")},
             {"source_results", find(source, "results")}};
  const auto before = find_number(source, "results/vs_fp16_energy_pct");
  const auto after = find_number(derived, "results/vs_fp16_energy_pct");
  block["delta_shift_points"] = before && after ? Json(rounded(*after - *before, 1)) : Json();
  return block;
}

constexpr const char* kNoRecutUnderLoad =
    "Only a run at a fixed batch size can be re-cut. To count another stretch of time under load, "
    "measure again with another --duration.";

/// Why `wanted`, a path inside a session's folder, is not the report of a run.
Error no_report_in_session(const fs::path& folder, const fs::path& wanted) {
  const Session session = read_session(folder);
  const std::string lacks = "there is no energy report to re-cut at " + wanted.string();
  if (session.plan.under_load())
    return invalid_input(lacks + ", and its session was measured under load", kNoRecutUnderLoad);
  const std::string arm = wanted.lexically_relative(folder).begin()->string();
  const auto named = std::ranges::find(session.results, arm, &Measurement::arm);
  const auto reported = std::ranges::find_if(session.runs, [&](const Run& run) {
    return run.energy_json && (named == session.results.end() || run.arm == arm);
  });
  if (reported != session.runs.end()) {
    return unreadable_input(lacks,
                            fmt::format("Name the folder of one finished run, such as {}.",
                                        (folder / *reported->energy_json).parent_path().string()));
  }
  const MissingResult missing =
      why_no_energy(session, named == session.results.end() ? session.results.at(0) : *named)
          .value_or(MissingResult{"its session stopped before the reports were written",
                                  "Finish it with `ecocompute measure --resume --out FOLDER`."});
  return unreadable_input(lacks + ", because " + missing.cause, missing.remedy);
}

/// A session knows why one of its reports is missing, which is more use than "no such file".
void require_report_of_run(const fs::path& report) {
  if (fs::exists(report) && report.filename() != kSessionFileName) return;
  const fs::path wanted = report.has_parent_path() ? report : "." / report;
  fs::path folder = wanted;
  for (int level = 0; level < kDeepestReport && folder.has_parent_path(); ++level) {
    folder = folder.parent_path();
    if (fs::is_regular_file(folder / kSessionFileName)) throw no_report_in_session(folder, wanted);
  }
}

}  // namespace

Recut recut(const fs::path& report, const RecutWindow& window, const Env& env) {
  require_report_of_run(report);
  const std::string origin = report.string();
  const std::string bytes = read_bytes(report, document_limits::kJsonBytes);
  const Document source = parse_document(bytes, origin, syntax_by_extension(report));
  const Validation validation = validate(source, {}, folder_of_report(report));
  require_schema_valid(validation, origin);
  const bool is_energy = validation.kind == DocumentKind::energy;
  const Json* own = is_energy ? find_whole_run_trace(source.value, "primary") : nullptr;
  const auto tokens = reported_tokens(source.value);
  if (own == nullptr && is_energy && !source.value.contains("power_trace")) {
    throw invalid_input(
        origin + " has no whole-run trace, because no power readings were saved with it",
        "An estimate has none, and neither has a run that used only an energy counter. Measure "
        "with a sensor that reads power, such as --sensor nvml.");
  }
  if (own == nullptr || !tokens) {
    throw invalid_input(origin + " has no whole-run trace, or no count of its tokens",
                        "Name an energy.json that has both, as those of `ecocompute measure` do.");
  }
  if (source.value.contains("differenced") || source.value.contains("recut")) {
    throw invalid_input(
        origin + " is itself derived, either from runs of several --lengths or by an earlier recut",
        "Name the original energy.json of one run, from a session without --lengths.");
  }
  if (find(source.value, "measurement/window") == kLoadWindow ||
      find(source.value, "scenario") == "Server") {
    throw invalid_input(
        origin + " was made under load, where tokens are counted only while energy is measured",
        kNoRecutUnderLoad);
  }
  require_sound_traces(validation, origin);

  Recut result = Recutter(source.value, folder_of_report(report), window).run(*own, *tokens);
  result.report["recut"] = recut_block(source.value, result.report, window, env);
  result.report["provenance"]["derived_from"] = report.filename().string();
  result.report["provenance"]["derived_from_sha256"] = sha256(bytes);
  require_schema_valid(validate({.value = result.report}), "the re-cut of " + origin);
  return result;
}

void write_recut(const Recut& recut, const fs::path& source_report, const fs::path& out) {
  StagedFolder stage(out);
  for (const std::string& name : trace_names(recut.report)) {
    Sidecar(folder_of_report(source_report), name).copy_to(stage.path() / name);
  }
  write_atomically(stage.path() / "energy.json", to_text(recut.report));
  stage.commit();
}

}  // namespace ecocompute
