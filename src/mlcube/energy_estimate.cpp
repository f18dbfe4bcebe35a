#include "mlcube/energy_estimate.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/base64.hpp"
#include "base/error.hpp"
#include "base/file/file_lock.hpp"
#include "base/file/user_file.hpp"
#include "base/privacy/sharing.hpp"
#include "base/text.hpp"
#include "catalog/engine.hpp"
#include "catalog/precision.hpp"
#include "evidence/evidence.hpp"
#include "formats/document.hpp"
#include "formats/session_doubts.hpp"
#include "measure/study.hpp"
#include "mlcube/estimated_report.hpp"
#include "render/numbers.hpp"
#include "sensor/amd_sensor.hpp"
#include "sensor/nvml_sensor.hpp"

namespace ecocompute {
namespace {

constexpr const char* kShareFileName = "share_url.txt";

struct LocalCard {
  std::optional<Device> device;
  std::string sensor;
};

/// A card whose driver is broken is still a card: only a dry run may go on without it.
LocalCard find_local_card(bool dry_run, const Env& env) {
  try {
    if (const auto cards = visible_nvidia_cards(env); !cards.empty()) return {cards[0], "nvml"};
    if (const auto cards = amd_cards(env); !cards.empty()) return {cards[0], "amdgpu"};
  } catch (const Error&) {
    if (!dry_run) throw;
  }
  return {};
}

FileLock claim_folder(const fs::path& folder) {
  if (fs::exists(folder) && !fs::is_directory(folder)) {
    throw usage_error("--output_dir " + folder.string() + " is a file", "Name a folder.");
  }
  fs::create_directories(folder);
  if (auto lock = FileLock::try_acquire(folder / ".lock")) return std::move(*lock);
  throw usage_error("another run is writing into " + folder.string(),
                    "Wait for it, or choose another --output_dir.");
}

/// Moves the last run's files away, so that after a failure nobody takes them for this run's.
void set_earlier_report_aside(const fs::path& folder, const Env& env) {
  std::vector<fs::path> earlier;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const std::string name = entry.path().filename();
    const bool is_trace = name.starts_with("power_trace") && name.ends_with(".csv");
    const bool is_report = name == kMlcubeReportName || name == kShareFileName;
    if (is_trace || (is_report && holds_users_data(entry.path()))) earlier.push_back(entry.path());
  }
  if (earlier.empty()) return;
  env.note("The earlier report is now in " + move_to_superseded(folder, earlier).string());
}

void warn_of_other_card(const MlcubeSettings& settings, const Device& device, const Env& env) {
  const auto named =
      settings.gpu_arch ? card_from_gpu_arch(*settings.gpu_arch, Advisor::from({})) : std::nullopt;
  if (!named || named->arch == device.arch) return;
  env.warn(fmt::format("gpu_arch says {}, but the {} is {}; the report names the real card.",
                       named->arch, device.name, device.arch));
}

Json make_report(const MlcubeSettings& settings, const Env& env) {
  const auto [device, sensor] = find_local_card(settings.dry_run, env);
  const auto estimate = [&, local = device] {
    return estimated_report(settings, local, Advisor::from(with_bundled({}, env.store_path())),
                            env);
  };
  if (settings.dry_run || !device) {
    if (!settings.dry_run)
      env.warn(
          "There is no GPU here, so this is an estimate. Run `ecocompute doctor` to see why none "
          "was found.");
    return estimate();
  }
  warn_of_other_card(settings, *device, env);
  if (settings.prefetch) env.note(mlcube_summary(estimate()));
  return measured_report(settings, sensor, env);
}

}  // namespace

Json run_energy_estimate(const MlcubeSettings& settings, const Env& env) {
  for (const std::string& warning : settings.warnings) env.warn(warning);
  const fs::path folder = settings.output_dir;
  const FileLock lock = claim_folder(folder);
  set_earlier_report_aside(folder, env);
  Json report = shareable_document(make_report(settings, env));
  if (const auto link = settings.share ? share_link(report, settings.site) : std::nullopt) {
    report["share_url"] = *link;
    write_user_file(folder / kShareFileName, *link + "\n", Overwrite::nothing);
  }
  write_user_file(folder / kMlcubeReportName, to_text(report), Overwrite::nothing);
  return report;
}

std::string mlcube_summary(const Json& report) {
  const auto text = [&](const char* path) { return string_or_empty(report, path); };
  const auto energy = find_number(report, "results/energy_per_token_mj");
  if (!energy) return text("results/note");
  const std::string basis = text("results/basis");
  std::string line = fmt::format(
      "{}: {} on {} takes {:.0f} mJ a token",
      basis == "measured" ? "Measured (n = 1)" : "Estimated, not measured (" + basis + ")",
      text("workload/precision"), text("system_under_test/gpu"), *energy);
  const auto delta = find_number(report, "results/vs_fp16_energy_pct");
  if (delta && text("workload/precision") != kFp16)
    line += fmt::format(", {} against FP16", format_percent(delta));
  if (const Json& interval = find(report, "estimate/confidence_interval"); interval.is_array()) {
    line +=
        fmt::format(" ({:+.0f} to {:+.0f})", interval[0].get<double>(), interval[1].get<double>());
  }
  return line + ".";
}

namespace {

PlanRequest plan_request(const MlcubeSettings& settings, const std::string& sensor) {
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
Session finished_session(const MlcubeSettings& settings, const std::string& sensor,
                         const fs::path& folder, const Env& env) {
  Session session;
  try {
    session = run_study(plan_request(settings, sensor),
                        {.out = folder, .quality_window = settings.quality_seq_len}, env);
  } catch (const Error& error) {
    if (error.code() == ExitCode::interrupted) throw;
    throw measurement_failed(error.what(), error.remedy());
  }
  if (session_exit_code(session) == ExitCode::interrupted)
    throw Error(ExitCode::interrupted, "interrupted");
  if (session_exit_code(session) == ExitCode::done) return session;
  const auto failed = std::ranges::find_if_not(session.runs, &Run::ok);
  throw measurement_failed(
      failed == session.runs.end()
          ? "the measurement failed"
          : fmt::format("the {} run failed: {}", failed->arm, failed->error.value_or("")),
      fmt::format("No energy.json was written. What was measured is in {}. For an estimate "
                  "instead, add --dry_run.",
                  folder.string()));
}

}  // namespace

Json measured_report(const MlcubeSettings& settings, const std::string& sensor, const Env& env) {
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

std::optional<std::string> share_link(const Json& report, std::string site) {
  const auto delta = find_number(report, "results/vs_fp16_energy_pct");
  if (!delta) return std::nullopt;
  auto size = find_number(report, "workload/params_b");
  if (!size) size = find_number(report, "estimate/params_b");
  const Json overlay{{"m", find(report, "workload/model_name")},
                     {"N", rounded(size, 4)},
                     {"a", find(report, "system_under_test/gpu_arch")},
                     {"p", find(report, "workload/precision")},
                     {"e", rounded(*delta, 2)},
                     {"b", find(report, "results/basis")},
                     {"g", find(report, "system_under_test/gpu")}};
  site.erase(site.find_last_not_of('/') + 1);
  return site + "/?tab=run&overlay=" + base64_for_url(trim(to_line(overlay)));
}

}  // namespace ecocompute
