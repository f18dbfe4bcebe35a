#include "mlcube/estimated_report.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "advice/advice_json.hpp"
#include "advice/comparisons/scope.hpp"
#include "advice/requests.hpp"
#include "base/text.hpp"
#include "base/version.hpp"
#include "catalog/engine.hpp"
#include "formats/energy_report.hpp"
#include "formats/weight_files.hpp"

namespace ecocompute {
namespace {

constexpr const char* kDefaultArch = "blackwell";

struct ChosenCard {
  std::optional<Card> card;
  /// Why there is no card, or what was assumed.
  std::string remark;
};

ChosenCard choose_estimated_card(const MlcubeSettings& settings, const std::optional<Device>& local,
                                 const Advisor& advisor) {
  const bool automatic = equals_ignoring_case(settings.gpu_arch.value_or("auto"), "auto");
  if (automatic && local)
    return {advisor.find_card(local->name).value_or(card_named(local->name, local->arch))};
  if (automatic && settings.gpu_arch) {
    return {
        .remark =
            "gpu_arch is auto, but there is no card. Set it to an architecture or a card's name."};
  }
  const std::string typed = settings.gpu_arch.value_or(kDefaultArch);
  const auto card = card_from_gpu_arch(typed, advisor);
  if (!card) {
    return {.remark = fmt::format("gpu_arch '{}' is neither a known card nor one of {}.", typed,
                                  fmt::join(known_architectures(), ", "))};
  }
  const Card* typical = card->name.empty() ? typical_card(card->arch) : nullptr;
  if (typical == nullptr) return {card};
  return {*typical, fmt::format("The {} stands for {}{}.", typical->name, card->arch,
                                settings.gpu_arch ? "" : ", the default gpu_arch")};
}

/// The published measurements are labelled with the default lengths, so those ask for just them.
bool has_default_lengths(const MlcubeSettings& settings) {
  const MlcubeSettings defaults;
  return settings.context_length == defaults.context_length && settings.tokens == defaults.tokens;
}

/// Returns nothing if the model's size is unknown.
std::optional<Question> estimate_question(const MlcubeSettings& settings, const Card& card) {
  std::error_code ignored;
  const fs::path folder = settings.model_name;
  const bool readable = !settings.params_b && fs::exists(folder / "config.json", ignored);
  const Model model = readable ? inspect_model(folder) : model_named(settings.model_name);
  const auto size = settings.params_b ? settings.params_b : model.params_b;
  if (!size) return std::nullopt;
  Question question{.card = card,
                    .model = model,
                    .params_b = *size,
                    .precision = settings.precision,
                    .engine = kTransformers,
                    .batch_size = settings.batch_size};
  if (!has_default_lengths(settings)) {
    question.prompt_tokens = settings.context_length;
    question.tokens = settings.tokens;
  }
  return question;
}

/// Whether this card was measured at this precision, batch and lengths, at sizes on both sides of
/// the asked one.
bool brackets_size(const Advice& advice) {
  if (advice.basis != Basis::predicted) return true;
  const Question& question = advice.question;
  Interval sizes{HUGE_VAL, 0};
  for (const Measurement& row : advice.evidence) {
    const bool alike =
        row.conditions.precision == question.precision &&
        row.conditions.batch_size == question.batch_size &&
        workload_band(row.conditions) == workload_band(question) &&
        card_named(row.conditions.gpu_model, row.conditions.gpu_arch).id == question.card.id;
    if (alike && row.conditions.params_b)
      sizes = {std::min(sizes.low, *row.conditions.params_b),
               std::max(sizes.high, *row.conditions.params_b)};
  }
  return sizes.low <= question.params_b && question.params_b <= sizes.high;
}

/// FP16 is measured only as a baseline, so its sizes are those of NF4, which was measured most.
bool within_measured_range(const Advice& advice, const Advisor& advisor) {
  Question question = advice.question;
  if (advice.basis != Basis::predicted || question.precision != kFp16) return brackets_size(advice);
  question.precision = "NF4";
  return brackets_size(advisor.advise(question));
}

Json unavailable_results(const std::string& reason) {
  return {{"basis", "unavailable"},
          {"energy_per_token_mj", nullptr},
          {"fp16_energy_per_token_mj", nullptr},
          {"vs_fp16_energy_pct", nullptr},
          {"note", "Nothing was measured, and there is no estimate. " + reason}};
}

Json estimated_results(const Advice& advice, const MlcubeSettings& settings,
                       const std::string& remark, const Advisor& advisor) {
  const bool is_baseline = settings.precision == kFp16;
  const auto& own = advice.quantized.joules_per_token;
  const auto baseline = is_baseline ? own : advice.baseline.joules_per_token;
  if (!own || !baseline || !(is_baseline || advice.delta_percent))
    return unavailable_results(fmt::to_string(fmt::join(advice.notes, " ")));
  const bool within = within_measured_range(advice, advisor);
  return {{"basis", within ? "interpolated" : "extrapolated"},
          {"energy_per_token_mj", rounded(own->millijoules(), 2)},
          {"fp16_energy_per_token_mj", rounded(baseline->millijoules(), 2)},
          {"vs_fp16_energy_pct", is_baseline ? 0 : rounded(*advice.delta_percent, 1)},
          {"note",
           trim("An estimate from earlier measurements; nothing was measured for this report. " +
                remark)}};
}

Json report_frame(const MlcubeSettings& settings, const std::optional<Card>& card, bool has_card,
                  const Env& env) {
  return {
      {"schema_version", kEnergySchema},
      {"benchmark", "ecocompute-energy-methodology"},
      {"certified_benchmark_result", false},
      {"scenario", settings.batch_size == 1 ? "SingleStream" : "Offline"},
      {"timestamp_utc", env.utc_now()},
      {"system_under_test",
       {{"gpu", card && !card->name.empty() ? card->name : "unknown"},
        {"gpu_arch", card ? card->arch : "unknown"},
        {"accelerator_count", 1}}},
      {"workload",
       {{"model_name", settings.model_name},
        {"params_b", settings.params_b},
        {"precision", settings.precision},
        {"batch_size", settings.batch_size},
        {"context_length", settings.context_length}}},
      {"measurement",
       {{"method", "none: an estimate. The figures here are the settings that the schema requires"},
        {"sample_rate_hz", std::lround(settings.sample_rate_hz)},
        {"tokens_per_run", settings.tokens},
        {"iterations", settings.iterations},
        {"warmup", settings.warmup}}},
      {"measurement_source",
       has_card ? "ecocompute-dataset (dry run)" : "ecocompute-dataset (no local GPU)"},
      {"results", nullptr},
      {"software", Json::object()},
      {"provenance", {{"tool", std::string("ecocompute ") + kVersion}}}};
}

}  // namespace

std::optional<Card> card_from_gpu_arch(const std::string& gpu_arch, const Advisor& advisor) {
  if (auto card = advisor.find_card(gpu_arch)) return card;
  const std::string typed = lower(gpu_arch);
  for (const std::string& arch : known_architectures()) {
    if (contains(typed, arch)) return card_named("", arch);
  }
  for (const char* part : {"t4", "4090", "5090", "a100", "a800"}) {
    if (contains(typed, part)) return card_named("", find_card(part).value().arch);
  }
  return std::nullopt;
}

Json estimated_report(const MlcubeSettings& settings, const std::optional<Device>& local,
                      const Advisor& advisor, const Env& env) {
  const auto [card, remark] = choose_estimated_card(settings, local, advisor);
  Json report = report_frame(settings, card, local.has_value(), env);
  const auto question = card ? estimate_question(settings, *card) : std::nullopt;
  if (!question) {
    report["results"] = unavailable_results(
        card ? "The model's name does not give its size; set params_b." : remark);
    return report;
  }
  const Advice advice = advisor.advise(*question);
  report["results"] = estimated_results(advice, settings, remark, advisor);
  if (settings.precision == kFp16) return report;
  // The interval and the rows behind it. Advice's own basis is left out: it may say "measured".
  const Json whole = advice_to_json(advice);
  for (const char* key :
       {"params_b", "confidence_interval", "recommendation", "eco_gate", "evidence"}) {
    report["estimate"][key] = whole.at(key);
  }
  return report;
}

}  // namespace ecocompute
