#include "drop_in/measured_report.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/error.hpp"
#include "io/user_file.hpp"
#include "report/document.hpp"
#include "report/session_doubts.hpp"
#include "study/study.hpp"

namespace ecocompute {
namespace {

Arguments plan_arguments(const DropInSettings& settings, const std::string& sensor) {
  Arguments arguments = settings.measure_flags;
  const auto set = [&](const char* name, const auto& value) {
    arguments.add({name}, fmt::to_string(value));
  };
  set("engine", arguments.has("worker-cmd") ? "worker" : "transformers");
  if (!arguments.has("sensor")) set("sensor", sensor);
  set("model", settings.model_name);
  if (settings.params_b) set("params-b", *settings.params_b);
  set("precision", settings.precision);
  set("batch-size", settings.batch_size);
  set("prompt-tokens", settings.context_length);
  set("tokens", settings.tokens);
  set("iterations", settings.iterations);
  set("warmup", settings.warmup);
  // Aiming at exactly the protocol's 10 Hz, one late read would fail the run.
  set("sample-rate", std::max(settings.sample_rate_hz, Plan().sample_rate));
  set("thermal", settings.thermal_mode);
  set("repeats", 1);
  if (!settings.quality_probe) {
    set("no-quality", "");
  } else if (settings.quality_text) {
    set("quality-text", *settings.quality_text);
  }
  return arguments;
}

/// Whatever stops a measurement is a failed measurement here: the settings were already checked.
Session finished_session(const DropInSettings& settings, const std::string& sensor,
                         const fs::path& folder, const Env& env) {
  Session session;
  try {
    session = run_study(plan_arguments(settings, sensor),
                        {.out = folder, .quality_window = settings.quality_seq_len}, env);
  } catch (const Error& error) {
    if (error.code() == ExitCode::interrupted) throw;
    throw measurement_failed(error.what(), error.remedy());
  }
  if (exit_code_of(session) == ExitCode::interrupted)
    throw Error(ExitCode::interrupted, "interrupted");
  if (exit_code_of(session) == ExitCode::done) return session;
  const auto failed = std::ranges::find_if_not(session.runs, &Run::ok);
  throw measurement_failed(
      failed == session.runs.end()
          ? "the measurement failed"
          : fmt::format("the {} run failed: {}", failed->arm, failed->error.value_or("")),
      fmt::format(
          "No energy.json was written. What was measured is in {}; --dry_run gives an estimate.",
          folder.string()));
}

}  // namespace

Json measured_report(const DropInSettings& settings, const std::string& sensor, const Env& env) {
  const fs::path folder = first_free_number(settings.output_dir / "sessions");
  const Session session = finished_session(settings, sensor, folder, env);
  const auto run = std::ranges::find(session.runs, settings.precision, &Run::precision);
  const fs::path original = folder / run->energy_json.value();
  Json report = read_document(original);
  // This copy lies apart from its session, so it carries the verdict itself.
  SessionDoubts().add_to(report, original);
  if (!settings.power_trace) report.erase("power_trace");
  for (const char* list : {"power_trace/files", "power_trace/device_files"}) {
    for (const Json& trace : find(report, list)) {
      const std::string name = trace.at("file");
      fs::copy_file(original.parent_path() / name, settings.output_dir / name);
    }
  }
  return report;
}

}  // namespace ecocompute
