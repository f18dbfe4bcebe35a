#include "formats/energy_report.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "analysis/answer_results.hpp"
#include "analysis/arm_differences.hpp"
#include "analysis/results.hpp"
#include "analysis/session_conditions.hpp"
#include "analysis/session_terms.hpp"
#include "base/json.hpp"
#include "base/privacy/sharing.hpp"
#include "base/version.hpp"
#include "formats/energy_conditions.hpp"
#include "formats/flat_report.hpp"
#include "formats/trace_file.hpp"
#include "model/trace.hpp"

namespace ecocompute {
namespace {

Joules per_token(const RunFigures& figures) {
  return figures.joules.value() / static_cast<double>(figures.tokens);
}

Json workload_block(const Session& session, const Run& run) {
  Json block{{"model_name", model_name(session, run.arm)},
             {"params_b", session.arm_params_b(run.arm)},
             {"precision", run.precision},
             {"batch_size", session.plan.batch_size},
             {"context_length",
              run.prompt_tokens.value_or(run.prompt_length.value_or(session.plan.prompt_tokens))},
             {"context_capacity", session.plan.context_length},
             {"decoding", "greedy"},
             {"synthetic_weights", session.synthetic()}};
  if (const auto& prompts = session.prompts) {
    block["context_length"] = run.prompt_tokens.value_or(0);
    block["prompts"] = {{"count", prompts->count}, {"max_tokens", run.length}};
  }
  if (!run.level) return block;
  block["batch_size"] = run.level->concurrency.value_or(1);
  set_if_known(block, "rate", run.level->rate);
  return block;
}

Json measurement_block(const Session& session, const Run& run) {
  const RunFigures& figures = run.figures.value();
  Json block{{"method", energy_method(session.sensor)}};
  set_if_known(block, "source", session.sensor.source);
  set_if_known(block, "scope", session.sensor.scope);
  if (figures.achieved_rate_hz) {
    block["sample_rate_hz"] = std::lround(*figures.achieved_rate_hz);
    block["achieved_rate_hz"] = rounded(*figures.achieved_rate_hz, 3);
  }
  if (session.sensor.is_command()) set_if_known(block, "sensor_refresh_s", figures.refresh_s);
  block["window"] = session.window();
  block["tokens_per_run"] = run.length;
  const int iterations = run.iterations.value_or(session.plan.iterations);
  block["iterations"] = iterations;
  block["warmup"] = run.thermal.warmup_runs;
  const std::int64_t asked = std::int64_t{run.length} * iterations * session.plan.batch_size;
  if (figures.tokens > asked && !run.traffic && !session.prompts)
    block["extra_tokens"] = figures.tokens - asked;
  if (run.traffic) {
    block["tokens_per_run"] = std::max(1L, std::lround(run.traffic->mean_output_tokens));
    block["iterations"] = std::max<std::int64_t>(1, run.traffic->requests);
    block["window_note"] =
        "Under load, iterations are requests and tokens_per_run is their mean length. The tokens "
        "that count are those that arrived inside the window; requests.csv has each request.";
  } else if (session.prompts) {
    const int answers = answers_in_window(session.plan, run);
    block["tokens_per_run"] =
        std::max(1L, std::lround(static_cast<double>(figures.tokens) / answers));
    block["iterations"] = answers;
    block["window_note"] =
        "Iterations are answers to the user's own prompts, each at its natural length. "
        "tokens_per_run is their mean length, and context_length that of the prompts.";
  } else if (!session.plan.lengths.empty() && !run.prompt_length) {
    block["window_note"] =
        "The results are those of this length alone. The session's figure is the slope over all "
        "lengths, given under `differenced`.";
  } else if (figures.held_edges > 0) {
    block["window_note"] = fmt::format(
        "The read at {} of the window's edges failed; the neighbouring reading stands there.",
        figures.held_edges);
  }
  return block;
}

Json results_block(const TracedRun& own, const TracedRun* baseline) {
  const RunFigures& figures = own.run.figures.value();
  const Joules joules = figures.joules.value();
  const double watts =
      own.traces.window.empty() ? joules.value() / figures.seconds : mean_watts(own.traces.window);
  // Six decimals, as in the trace's integral: with three, a half millijoule can fail the
  // comparison.
  Json block{{"basis", "measured"},
             {"total_energy_joules", rounded(joules.value(), 6)},
             {"tokens_generated", figures.tokens},
             {"energy_per_token_mj", rounded(per_token(figures).millijoules(), 3)}};
  if (baseline != nullptr) {
    const Joules base = per_token(baseline->run.figures.value());
    block["fp16_energy_per_token_mj"] = rounded(base.millijoules(), 3);
    block["vs_fp16_energy_pct"] = rounded(percent_change(per_token(figures) / base), 1);
    // Arms that answer prompts write different amounts, and the baseline's trace needs its own.
    if (!own.run.answers.empty()) block["fp16_tokens_generated"] = baseline->run.figures->tokens;
  }
  block["avg_power_watts"] = rounded(watts, 1);
  const double speed = static_cast<double>(figures.tokens) / figures.seconds;
  // The format's one decimal would turn a large model on a CPU into zero.
  block["throughput_tokens_per_s"] = rounded(speed, speed < 1 ? 6 : 1);
  if (figures.counter_joules) {
    block["counter_energy_joules"] = rounded(figures.counter_joules->value(), 3);
  }
  if (!figures.other_joules.empty()) block["other_energy_joules"] = figures.other_joules;
  set_if_known(block, "idle_power_watts", rounded(figures.idle_watts, 1));
  set_if_known(block, "note", own.run.doubt);
  return block;
}

Json differenced_block(const Session& session, const Run& run) {
  const auto own = token_cost(session, run.arm, run.repeat);
  const auto base = token_cost(session, session.plan.baseline().label, run.repeat);
  Json block{{"lengths", session.plan.lengths}};
  if (!own) return block;
  block["energy_per_token_mj"] = rounded(own->joules.value().millijoules(), 3);
  if (base) {
    block["vs_fp16_energy_pct"] =
        rounded(percent_change(own->joules.value() / base->joules.value()), 1);
  }
  return block;
}

/// Writes trace files into one folder, and lists them as `power_trace.files`.
class Sidecars {
 public:
  explicit Sidecars(fs::path folder) : folder_(std::move(folder)) {}

  void add_window(const TracedRun& own) {
    const RunFigures& figures = own.run.figures.value();
    Json& item =
        add("primary", "measure_window", "power_trace_measure.csv", own, own.traces.window);
    item["dropped_samples"] = figures.dropped_samples.value_or(0);
    add_window_proof(item, 0, own.traces.window.size(), figures.joules.value());
  }

  /// The baseline's trace is written only in this form, because validators compare every
  /// `measure_window` file with this report's own energy.
  void add_whole_run(const char* role, const char* name, const TracedRun& traced) {
    const RunTraces& traces = traced.traces;
    Json& item = add(role, "whole_run", name, traced, traces.whole_run);
    const auto first =
        std::ranges::find(traces.whole_run, traces.window.front().t_s, &PowerSample::t_s);
    add_window_proof(item, static_cast<std::size_t>(first - traces.whole_run.begin()),
                     traces.window.size(), traced.run.figures.value().joules.value());
    std::vector<std::pair<std::string, double>> phases(traces.phases.begin(), traces.phases.end());
    std::ranges::stable_sort(phases, {}, [](const auto& phase) { return phase.second; });
    for (const auto& [phase, time] : phases) item["phases"][phase] = time;
  }

  /// Listed apart from `files`, where a reader would take one card's trace for the sum.
  void add_devices(const TracedRun& own, const SensorInfo& sensor) {
    for (std::size_t i = 0; i < own.traces.per_device.size(); ++i) {
      Json item = write(fmt::format("power_trace_device{}.csv", i), own.traces.per_device[i]);
      item["uuid"] = sensor.devices.at(i).uuid;
      devices_.push_back(std::move(item));
    }
  }

  Json block(double rate_hz) const {
    Json block{{"format", "csv"},
               {"columns", Json::array({"t_s", "power_w"})},
               {"sample_rate_hz", std::lround(rate_hz)},
               {"window", "generation"},
               {"l0_revision", "1.3-r7"},
               {"files", files_}};
    if (!devices_.empty()) block["device_files"] = devices_;
    return block;
  }

 private:
  Json write(const std::string& name, const Trace& trace) const {
    const std::string csv = trace_to_csv(trace);
    write_atomically(folder_ / name, csv);
    return describe_trace_file(name, trace.size(), csv);
  }

  Json& add(const char* role, const char* stream, const char* name, const TracedRun& traced,
            const Trace& trace) {
    Json item{{"role", role}, {"precision", traced.run.precision}, {"stream", stream}};
    item.update(write(name, trace));
    item["dropped_samples"] = traced.traces.dropped_samples;
    return files_.emplace_back(std::move(item));
  }

  fs::path folder_;
  Json files_ = Json::array();
  Json devices_ = Json::array();
};

Json write_traces(const fs::path& folder, const Session& session, const TracedRun& own,
                  const TracedRun* baseline) {
  Sidecars sidecars(folder);
  sidecars.add_window(own);
  sidecars.add_whole_run("primary", "power_trace.csv", own);
  if (baseline != nullptr && &baseline->run != &own.run) {
    sidecars.add_whole_run("fp16_baseline", "power_trace_fp16.csv", *baseline);
  }
  sidecars.add_devices(own, session.sensor);
  return sidecars.block(own.run.figures.value().achieved_rate_hz.value());
}

/// The session withholds an arm's result for a doubt about any run of it or of its baseline.
std::optional<std::string> doubt_so_far(const Session& session, const Run& run) {
  if (run.doubt) return run.doubt;
  // Failures, caches and lengths are judged over all repeats.
  if (run.level)
    return "one run under load is not enough for a verdict; session.json has the verdict of all "
           "runs";
  for (const Run& other : session.runs) {
    if (other.doubt && (other.arm == run.arm || other.arm == session.plan.baseline().label))
      return other.doubt;
  }
  return std::nullopt;
}

Json energy_report_json(const Session& session, const TracedRun& own, const TracedRun* baseline) {
  const Run& run = own.run;
  const SensorInfo& sensor = session.sensor;
  std::vector<std::string> extensions = energy_extensions(session, run.precision);
  std::ranges::move(difference_extensions(session, run.arm), std::back_inserter(extensions));
  Json report{
      {"schema_version", std::string(kEnergySchema) + (extensions.empty() ? "" : kExtendedSuffix)},
      {"benchmark", "ecocompute-energy-methodology"},
      {"certified_benchmark_result", false},
      {"scenario", run.level                      ? "Server"
                   : session.plan.batch_size == 1 ? "SingleStream"
                                                  : "Offline"},
      {"timestamp_utc", run.started_utc},
      {"system_under_test",
       {{"gpu", device_names(sensor)},
        {"gpu_arch", sensor.devices.at(0).arch},
        {"accelerator_count", sensor.devices.size() - run.figures.value().idle_cards.size()},
        {"host", session.host}}},
      {"workload", workload_block(session, run)},
      {"measurement", measurement_block(session, run)},
      {"measurement_source", sensor.is_nvml() ? "direct-nvml" : "direct-" + sensor.kind},
      {"results", results_block(own, baseline)}};
  if (run.prompt_length) {
    report["measurement"]["window"] = "generation";
  } else if (!session.plan.lengths.empty()) {
    report["differenced"] = differenced_block(session, run);
  }
  report["software"] = software_block(session, run);
  report["engine"] = engine_block(session, run);
  report["thermal"] = thermal_block(session, run);
  report["environment"] = environment_block(session, run);
  report["quality"] = quality_block(session, run);
  report["provenance"] = {{"tool", std::string("ecocompute ") + kVersion},
                          {"protocol_doi", "10.5281/zenodo.22958675"},
                          {"session_id", session.id},
                          {"arm", run.arm},
                          {"repeat", std::to_string(run.repeat)},
                          {"baseline", session.plan.baseline().precision}};
  std::vector<std::string> differs_in;
  for (const Difference& each : differences_from_baseline(session, run.arm))
    differs_in.push_back(each.key);
  if (!differs_in.empty())
    report["provenance"]["differs_in"] = fmt::to_string(fmt::join(differs_in, ";"));
  set_if_known(report, "withheld", doubt_so_far(session, run));
  if (!extensions.empty()) report["extensions"] = extensions;
  if (!session.warnings.empty()) report["warnings"] = session.warnings;
  report["notice"] = "Not an MLPerf result, nor any other certified benchmark.";
  return report;
}

}  // namespace

std::string run_folder(const Plan& plan, const Run& run) {
  const std::string folder = fmt::format("{}/{}", run.arm, run.repeat);
  if (run.level) return folder + "/" + level_slug(*run.level);
  if (run.prompt_length) return fmt::format("{}/prompt-{}", folder, *run.prompt_length);
  return plan.lengths.empty() ? folder : fmt::format("{}/{}", folder, run.length);
}

std::string write_energy_report(const fs::path& session_folder, const Session& session,
                                const TracedRun& own, const TracedRun* baseline) {
  const std::string folder = run_folder(session.plan, own.run);
  Json report = energy_report_json(session, own, baseline);
  if (!own.traces.window.empty()) {
    report["power_trace"] = write_traces(session_folder / folder, session, own, baseline);
  }
  std::string path = folder + "/energy.json";
  write_atomically(session_folder / path, to_text(shareable_document(std::move(report))));
  return path;
}

}  // namespace ecocompute
