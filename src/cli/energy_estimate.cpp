#include "mlcube/energy_estimate.hpp"

#include "base/env.hpp"
#include "base/text.hpp"
#include "cli/console.hpp"
#include "cli/subcommand.hpp"

namespace ecocompute {
namespace {

/// Scripts written for the EcoCompute MLCube pick its lines out of a container's log by this.
constexpr const char* kCubePrefix = "[ecocompute-mlcube] ";

/// Puts that prefix before every line.
class CubeLog : public Log {
 public:
  explicit CubeLog(const Env& next) : next_(next) {}

  void note(const std::string& line) override { next_.note(kCubePrefix + line); }
  void status(const Status& status) override {
    Status shown = status;
    if (!shown.activity.empty()) shown.activity.insert(0, kCubePrefix);
    next_.status(shown);
  }
  void warn(const std::string& line) override { note("warning: " + line); }

 private:
  const Env& next_;
};

ExitCode run_drop_in(const Arguments& arguments, const Env& env) {
  const MlcubeSettings settings = read_mlcube_settings(arguments.flags);
  catch_interrupts(env.stop_token());
  CubeLog log(env);
  const Json report = run_energy_estimate(settings, env.with_log(log));
  log.note("Wrote " + (fs::path(settings.output_dir) / kMlcubeReportName).string());
  print(arguments.has("json") ? to_text(report)
                              : printable(kCubePrefix + mlcube_summary(report) + "\n"));
  return ExitCode::done;
}

}  // namespace

Subcommand energy_estimate_command() {
  SettingTable flags = describe_settings(mlcube_settings);
  flags.push_back(json_flag());
  return {
      .name = "energy_estimate",
      .summary = "Write one energy.json, with the EcoCompute MLCube's flags",
      .flags = std::move(flags),
      .examples =
          "It measures where there is a card, and estimates only with --dry_run or without one.\n\n"
          "Examples:\n"
          "  ecocompute energy_estimate --parameters_file workspace/parameters/energy_params.yaml\n"
          "  ecocompute energy_estimate --dry_run --gpu_arch ada --model_name Qwen/Qwen2-7B",
      .run = run_drop_in};
}

Subcommand energy_estimate_alias() {
  Subcommand alias = energy_estimate_command();
  alias.name = "run";
  alias.summary = "Another name for energy_estimate";
  return alias;
}

}  // namespace ecocompute
