#include "drop_in/energy_estimate.hpp"

#include <fmt/format.h>

#include "catalog/precision.hpp"
#include "core/error.hpp"
#include "core/text.hpp"
#include "drop_in/estimated_report.hpp"
#include "drop_in/measured_report.hpp"
#include "drop_in/share_link.hpp"
#include "evidence/evidence.hpp"
#include "io/file_lock.hpp"
#include "io/sharing.hpp"
#include "io/user_file.hpp"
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
    const bool is_report = name == kDropInReportName || name == kShareFileName;
    if (is_trace || (is_report && holds_users_data(entry.path()))) earlier.push_back(entry.path());
  }
  if (earlier.empty()) return;
  env.note("The earlier report is now in " + move_to_superseded(folder, earlier).string());
}

void warn_of_other_card(const DropInSettings& settings, const Device& device, const Env& env) {
  const auto named =
      settings.gpu_arch ? card_in(*settings.gpu_arch, Advisor::from({})) : std::nullopt;
  if (!named || named->arch == device.arch) return;
  env.warn(fmt::format("gpu_arch says {}, but the {} is {}; the report names the real card.",
                       named->arch, device.name, device.arch));
}

Json make_report(const DropInSettings& settings, const Env& env) {
  const auto [device, sensor] = find_local_card(settings.dry_run, env);
  const auto estimate = [&, local = device] {
    return estimated_report(settings, local, Advisor::from(with_bundled({}, env.store_path())),
                            env);
  };
  if (settings.dry_run || !device) {
    if (!settings.dry_run)
      env.warn(
          "There is no GPU here, so this is an estimate. `ecocompute doctor` says what it looked "
          "for.");
    return estimate();
  }
  warn_of_other_card(settings, *device, env);
  if (settings.prefetch) env.note(drop_in_summary(estimate()));
  return measured_report(settings, sensor, env);
}

}  // namespace

Json run_energy_estimate(const DropInSettings& settings, const Env& env) {
  for (const std::string& warning : settings.warnings) env.warn(warning);
  const fs::path folder = settings.output_dir;
  const FileLock lock = claim_folder(folder);
  set_earlier_report_aside(folder, env);
  Json report = shareable_document(make_report(settings, env));
  if (const auto link = settings.share ? share_link(report, settings.site) : std::nullopt) {
    report["share_url"] = *link;
    write_user_file(folder / kShareFileName, *link + "\n", Overwrite::nothing);
  }
  write_user_file(folder / kDropInReportName, to_text(report), Overwrite::nothing);
  return report;
}

std::string drop_in_summary(const Json& report) {
  const auto text = [&](const char* path) { return find_string(report, path).value_or(""); };
  const auto energy = find_number(report, "results/energy_per_token_mj");
  if (!energy) return text("results/note");
  const std::string basis = text("results/basis");
  std::string line = fmt::format(
      "{}: {} on {} takes {:.0f} mJ a token",
      basis == "measured" ? "Measured (n = 1)" : "Estimated, not measured (" + basis + ")",
      text("workload/precision"), text("system_under_test/gpu"), *energy);
  const auto delta = find_number(report, "results/vs_fp16_energy_pct");
  if (delta && text("workload/precision") != kFp16)
    line += fmt::format(", {:+.1f}% against FP16", *delta);
  if (const Json& interval = find(report, "estimate/confidence_interval"); interval.is_array()) {
    line +=
        fmt::format(" ({:+.0f} to {:+.0f})", interval[0].get<double>(), interval[1].get<double>());
  }
  return line + ".";
}

}  // namespace ecocompute
