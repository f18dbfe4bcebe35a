#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "base/excerpt.hpp"
#include "base/text.hpp"
#include "catalog/engine.hpp"
#include "formats/report_reader.hpp"
#include "model/plan.hpp"
#include "model/stack.hpp"
#include "validate/energy_rules.hpp"

namespace ecocompute {
namespace {

class ProtocolRules {
 public:
  ProtocolRules(const Json& report, RuleFindings& findings)
      : report_(report),
        findings_(findings),
        extended_(is_extended(report)),
        source_(text("measurement_source")) {}

  void check() {
    check_version();
    check_source();
    check_baseline();
    check_workload();
    check_window();
    check_content();
    check_software();
    check_pins();
    check_thermal();
  }

 private:
  const Json& at(std::string_view place) const { return find(report_, place); }
  std::string text(std::string_view place) const { return string_or_empty(report_, place); }
  std::optional<double> number(std::string_view place) const { return find_number(report_, place); }

  /// "PLACE is VALUE, but DEMAND".
  void violate(const char* clause, std::string_view place, std::string_view demand,
               std::string remedy) {
    findings_.violate(
        clause, std::string(place),
        fmt::format("{} is {}, but {}", dotted_place(place), shown(at(place)), demand),
        std::move(remedy));
  }

  /// A +ext report may name another sensor than NVML, and NVML's rules then do not apply.
  bool has_other_sensor() const {
    return extended_ && source_.starts_with("direct-") && source_ != "direct-nvml";
  }

  std::vector<std::string> extension_reasons() const {
    std::vector<std::string> reasons;
    for (const Json& reason : at("extensions")) {
      if (!is_blank(reason)) reasons.push_back(excerpt(reason.get<std::string>(), 200));
    }
    if (!reasons.empty()) return reasons;
    const std::string precision = text("workload/precision");
    if (precision != kFp16 && precision != kNf4 && precision != kInt8) {
      reasons.push_back("the schema has no precision " + excerpt(precision));
    }
    if (has_other_sensor()) reasons.push_back("its source is " + excerpt(source_));
    if (reasons.empty()) reasons.emplace_back("the protocol does not know that version");
    return reasons;
  }

  void check_version() {
    if (extended_) {
      findings_.violate("4.8", "schema_version",
                        fmt::format("schema_version is +ext, which stops at level A: {}",
                                    fmt::join(extension_reasons(), "; ")),
                        "nothing needs to change for your own use; level B takes only FP16, NF4 "
                        "and INT8, measured with --sensor nvml");
    }
    const std::string version = text("schema_version");
    if (version == "ecocompute-energy/1.0" || version == "ecocompute-energy/1.1") {
      violate("4.5.2", "schema_version", "level B needs 1.2 or newer",
              "measure again with a tool that writes 1.3");
    }
    if (version == "ecocompute-energy/1.1") {
      findings_.note("the reference validator refuses version 1.1 as schema-invalid");
    }
  }

  void check_source() {
    if (!is_measured(report_)) {
      return violate("3", "results/basis", "level B needs a measurement",
                     "measure on a card; an estimate can only be archived");
    }
    if (!has_other_sensor() && source_ != "direct-nvml") {
      violate("4.1.4", "measurement_source", "a measured figure must come from \"direct-nvml\"",
              "sample NVML, or give results.basis as the estimate that it is");
    }
    if (!has_other_sensor() && !contains(lower(text("measurement/method")), "nvml")) {
      violate("4.1.1", "measurement/method", "power must be sampled through NVML",
              "sample NVML's package power, and say so here");
    }
    const auto rate = number("measurement/sample_rate_hz");
    // A counter, which only +ext reports use, has no rate.
    if (rate ? *rate < kProtocolMinimumRateHz : !extended_) {
      violate("4.1.2", "measurement/sample_rate_hz", "the protocol needs 10 Hz or more",
              "measure again at a higher rate");
    }
  }

  void check_baseline() {
    const bool has_energy = number("results/fp16_energy_per_token_mj").has_value();
    const bool has_delta = number("results/vs_fp16_energy_pct").has_value();
    const char* lacking =
        has_energy ? "results/vs_fp16_energy_pct" : "results/fp16_energy_per_token_mj";
    const bool is_baseline = text("workload/precision") == kFp16;
    if (is_measured(report_) && !is_baseline && !(has_energy && has_delta)) {
      violate("4.2.1", lacking, "a quantized run needs an FP16 run from the same session and card",
              "measure both, and give the baseline's energy and the delta");
    } else if (has_delta && !has_energy) {
      violate("4.2.2", lacking, "there is a delta", "give the baseline's energy, or no delta");
    }
  }

  void check_workload() {
    const auto batch = number("workload/batch_size");
    if (batch != 1) {
      violate("4.3.1", "workload/batch_size", "level B needs 1",
              "measure with batch 1; keep other batches as exploratory results");
    }
    if (number("measurement/tokens_per_run") != kProtocolTokens) {
      violate("4.3.2", "measurement/tokens_per_run", "level B needs 256",
              "measure with 256 tokens");
    }
    if (number("measurement/iterations") != kProtocolIterations) {
      violate("4.3.2", "measurement/iterations", "level B needs 10", "measure with 10 iterations");
    }
    if (text("workload/decoding") != "greedy") {
      violate("4.3.2", "workload/decoding", "level B needs \"greedy\"",
              "decode greedily, and record it");
    }
    if (number("measurement/warmup").value_or(0) < 1) {
      violate("4.3.4", "measurement/warmup", "at least one warm-up is needed",
              "generate once or more before the window, and record how often");
    }
    if (number("workload/context_length").value_or(0) < 1) {
      violate("4.3.3", "workload/context_length", "the prompt's length must be recorded",
              "give it in tokens");
    }
    const std::string precision = text("workload/precision");
    if (reported_engine(report_) != kTransformers && (precision == kNf4 || precision == kInt8)) {
      violate(
          "4.3.2", "workload/precision",
          "that name means bitsandbytes, and the engine is " + excerpt(reported_engine(report_)),
          "give the format's own name, in a +ext report");
    }
    const char* scenario = batch == 1 ? "SingleStream" : "Offline";
    if (batch && text("scenario") != scenario) {
      violate("5", "scenario", fmt::format("the batch size is {}", *batch),
              fmt::format("write \"{}\"", scenario));
    }
  }

  void check_window() {
    const std::string window = text("measurement/window");
    if (window != "generation" && !(extended_ && window == "differenced")) {
      violate("4.4.1", "measurement/window", "level B needs \"generation\"",
              "count energy only while tokens are generated, without loading and warm-up, and "
              "record that");
    }
  }

  void check_content() {
    for (const char* place :
         {"system_under_test/gpu", "system_under_test/gpu_arch", "workload/model_name"}) {
      if (is_blank(at(place))) violate("4.5.1", place, "every report must name it", "fill it in");
    }
    if (number("workload/params_b").value_or(0) <= 0) {
      violate("4.5.1", "workload/params_b", "every report must give the model's size",
              "give it in billions of parameters (`measure --params-b`)");
    }
    if (!is_measured(report_)) return;
    for (const char* place : {"results/energy_per_token_mj", "results/throughput_tokens_per_s",
                              "results/avg_power_watts"}) {
      if (!number(place)) violate("4.5.1", place, "every measurement must give it", "record it");
    }
  }

  void require_version(const char* place) {
    if (is_blank(at(place))) {
      violate("4.5.1", place, "every software version must be recorded",
              "give the version that ran");
    }
  }

  void check_software() {
    if (at("software").empty()) {
      violate("4.5.1", "software", "the software versions must be recorded",
              "give the versions of Python, torch, transformers, bitsandbytes and the driver");
    } else {
      // The official format wants these whatever the engine.
      if (!extended_ || reported_engine(report_) == kTransformers) {
        require_version("software/python");
        require_version("software/packages/torch");
        require_version("software/packages/transformers");
      }
      const std::string precision = text("workload/precision");
      if (!extended_ || precision == kNf4 || precision == kInt8) {
        require_version("software/packages/bitsandbytes");
      }
      if (!has_other_sensor()) require_version("software/nvidia_driver");
    }
    if (!at("engine").is_null()) {
      require_version("engine/name");
      require_version("engine/version");
    }
    for (const char* place : {"provenance/code_commit", "provenance/image"}) {
      if (!at(place).is_null() && is_blank(at(place))) {
        violate("4.5.4", place, "it must name something", "fill it in, or leave the key out");
      }
    }
  }

  /// Worked out from the versions as well: the report's own list may be empty and wrong.
  void check_pins() {
    if (at("software/matches_reference_pins") == false) return;
    std::vector<std::string> differences;
    for (const auto& [name, pinned] : reference_pins()) {
      const std::string version = text("software/packages/" + name);
      if (!trim(version).empty() && version != pinned) {
        differences.push_back(fmt::format("{} {} != {}", name, excerpt(version), pinned));
      }
    }
    const Json& declared = at("software/differs_from_reference_pins");
    if (differences.empty() && !declared.empty()) differences.push_back(json_excerpt(declared));
    if (differences.empty()) return;
    violate("4.5.3", "software/matches_reference_pins",
            fmt::format("the software versions differ from those that the protocol pins: {}",
                        fmt::join(differences, ", ")),
            "write false, and list the differences in differs_from_reference_pins");
  }

  void check_thermal() {
    if (!at("thermal").is_object()) {
      return violate("4.6.1", "thermal", "the card's thermal state must be recorded",
                     "add the block; its basis is \"unavailable\" where there is no sensor");
    }
    const std::string mode = text("thermal/mode");
    const std::string basis = text("thermal/basis");
    if (mode != "cold" && mode != "steady") {
      violate("4.6.3", "thermal/mode", "there are two modes", "write \"cold\" or \"steady\"");
    }
    if (basis == "measured") {
      check_temperatures();
    } else if (basis != "unavailable") {
      violate("4.6.4", "thermal/basis", "there are only two choices",
              "write \"measured\" or \"unavailable\"");
    }
    check_cooldown();
    check_arm_order();
  }

  void check_temperatures() {
    for (const char* place :
         {"thermal/warmup_runs", "thermal/cooldown_s", "thermal/temperature_start_c",
          "thermal/temperature_end_c", "thermal/temperature_peak_c"}) {
      if (!number(place)) violate("4.6.1", place, "the basis is \"measured\"", "record it");
    }
    if (!number("thermal/temperature_steady_c") && at("thermal/steady_state_reached") != false) {
      violate("4.6.1", "thermal/temperature_steady_c", "steady_state_reached is not false",
              "give the temperature at which the card levelled off, or set steady_state_reached to "
              "false");
    }
    const auto peak = number("thermal/temperature_peak_c");
    const auto highest =
        std::max(number("thermal/temperature_start_c"), number("thermal/temperature_end_c"));
    if (peak && highest > peak) {
      violate("4.6.1", "thermal/temperature_peak_c", fmt::format("the card was at {} °C", *highest),
              "give the highest temperature of the run");
    }
    const auto warmups = number("thermal/warmup_runs");
    if (warmups && number("measurement/warmup").value_or(*warmups) != *warmups) {
      findings_.note("thermal.warmup_runs and measurement.warmup differ");
    }
  }

  void check_cooldown() {
    constexpr std::array words{"cool", "wait", "pause", "back to back", "back-to-back", "4.6.2"};
    const std::string note = lower(text("thermal/note"));
    const bool disclosed =
        std::ranges::any_of(words, [&](auto word) { return contains(note, word); });
    const auto cooldown = number("thermal/cooldown_s");
    if (cooldown && *cooldown < 0) {
      violate("4.6.2", "thermal/cooldown_s", "a wait cannot be negative",
              "give the seconds waited");
    } else if (cooldown == 0 && !disclosed) {
      violate("4.6.2", "thermal/cooldown_s", "thermal.note does not disclose that",
              "let the card cool between arms, or say in thermal.note that there was no cooldown");
    }
  }

  void check_arm_order() {
    const std::string order = text("thermal/arm_order");
    if (order == "randomised") {
      findings_.note("the reference validator takes only the spelling \"randomized\"");
    } else if (lower(order).starts_with("fixed")) {
      if (!is_blank(at("thermal/note"))) return;
      violate("4.6.2", "thermal/arm_order", "thermal.note does not disclose that",
              "shuffle the arms, or explain their order in thermal.note");
    } else if (order != "randomized" && order != "counterbalanced") {
      violate("4.6.2", "thermal/arm_order", "the order of the arms must be recorded",
              "write \"randomized\", \"counterbalanced\", or \"fixed\" with a note");
    }
  }

  const Json& report_;
  RuleFindings& findings_;
  bool extended_;
  std::string source_;
};

}  // namespace

void check_protocol_rules(const Json& report, RuleFindings& findings) {
  ProtocolRules(report, findings).check();
}

}  // namespace ecocompute
