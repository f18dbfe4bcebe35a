#include "drop_in/measured_report.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "catalog/engine.hpp"
#include "core/error.hpp"
#include "io/user_file.hpp"
#include "report/document.hpp"
#include "report/session_doubts.hpp"
#include "study/study.hpp"

namespace ecocompute {
namespace {

PlanRequest plan_request(const DropInSettings& settings, const std::string& sensor) {
  PlanRequest request = settings.measure;
  request.precisions = {settings.precision};
  // The report states these, so they must not be fitted to the machine.
  request.chosen.insert({"prompt-tokens", "tokens", "iterations", "warmup"});
  Plan& plan = request.plan;
  plan.engine = plan.worker_cmd ? kUsersWorker.name : kTransformers.name;
  if (plan.sensor == "auto") plan.sensor = sensor;
  plan.model = settings.model_name;
  plan.params_b = settings.params_b;
  plan.batch_size = settings.batch_size;
  plan.prompt_tokens = settings.context_length;
  plan.tokens = settings.tokens;
  plan.iterations = settings.iterations;
  plan.warmup = settings.warmup;
  // Aiming at exactly the protocol's 10 Hz, one late read would fail the run.
  plan.sample_rate = std::max(settings.sample_rate_hz, plan.sample_rate);
  plan.thermal = settings.thermal_mode;
  plan.repeats = 1;
  plan.quality = settings.quality_probe;
  if (plan.quality) plan.quality_text = settings.quality_text;
  return request;
}

/// Whatever stops a measurement is a failed measurement here: the settings were already checked.
Session finished_session(const DropInSettings& settings, const std::string& sensor,
                         const fs::path& folder, const Env& env) {
  Session session;
  try {
    session = run_study(plan_request(settings, sensor),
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
  const fs::path output_dir = settings.output_dir;
  const fs::path folder = first_free_number(output_dir / "sessions");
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
      fs::copy_file(original.parent_path() / name, output_dir / name);
    }
  }
  return report;
}

}  // namespace ecocompute
