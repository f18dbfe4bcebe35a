#include "mlcube/settings.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

#include "advice/comparisons/row.hpp"
#include "base/excerpt.hpp"
#include "base/setting_error.hpp"
#include "base/text.hpp"
#include "catalog/model.hpp"
#include "formats/document.hpp"

namespace ecocompute {
namespace {

constexpr double kMostMlcubeTokens = 10'000'000;

/// The rows that may also stand in the parameters file. None of them can run a command, since such
/// files are shared.
SettingTable workload_settings(MlcubeSettings& settings) {
  // clang-format off
  return {
      {"model_name", "ID", "The model's Hugging Face id or folder (default TinyLlama/TinyLlama-1.1B-Chat-v1.0)", {}, &settings.model_name},
      {"params_b", "N", "The model's size in billions of parameters (default: read from the model)", {}, &settings.params_b, {1e-6, 1e4}},
      {"precision", "P", "The format to compare with FP16 (default NF4)", {"FP16", "NF4", "INT8"}, &settings.precision},
      {"gpu_arch", "ARCH", "The GPU to estimate for: an architecture, a card's name, or auto for this machine's", {}, &settings.gpu_arch},
      {"batch_size", "N", "How many sequences are generated at once (default {})", {}, &settings.batch_size, {1, 65536}},
      {"context_length", "N", "The length of the prompt, in tokens (default {})", {}, &settings.context_length, {1, kMostMlcubeTokens}},
      {"tokens", "N", "How many tokens to generate for each prompt (default {})", {}, &settings.tokens, {1, kMostMlcubeTokens}},
      {"iterations", "N", "How many generations are measured (default {})", {}, &settings.iterations, {1, 1e6}},
      {"warmup", "N", "The least number of generations that warm the model up (default {})", {}, &settings.warmup, {0, 1e5}},
      {"sample_rate_hz", "HZ", "The least number of times a second that power is read (default {})", {}, &settings.sample_rate_hz, {kProtocolMinimumRateHz, 500}},
      {"thermal_mode", "MODE", "steady waits until the card's temperature has stopped rising (default cold)", {"cold", "steady"}, &settings.thermal_mode},
      {"quality_text", "FILE", "Measure perplexity on this text (default: a built-in one)", {}, &settings.quality_text},
      {"quality_seq_len", "N", "How many tokens of that text are scored at once (default {})", {}, &settings.quality_seq_len, {2, kMostMlcubeTokens}},
      {"power_trace", "", "Save every power reading in CSV files beside the report", {}, &settings.power_trace}};
  // clang-format on
}

Error unknown_key(const std::string& key, const SettingTable& table) {
  std::vector<std::string> keys;
  for (const Setting& setting : table) keys.push_back(setting.name);
  const std::string shown = excerpt(key);
  const auto likely = key == "model" ? "model_name" : closest_match(shown, keys);
  return usage_error(fmt::format("unknown key '{}'", shown),
                     likely ? "Did you mean " + *likely + "?"
                            : fmt::format("The keys are {}.", fmt::join(keys, ", ")));
}

/// Returns whether the file names a model.
bool apply_parameters_file(const fs::path& path, MlcubeSettings& settings) {
  const Document document = open_document(path);
  if (document.value.is_null()) return false;
  if (!document.value.is_object()) {
    throw invalid_input(path.string() + " is not a mapping of keys to values",
                        "Write one `key: value` on each line.");
  }
  SettingTable table = workload_settings(settings);
  table.push_back({.name = "quality_probe", .field = &settings.quality_probe});
  for (const auto& [key, value] : document.value.items()) {
    try {
      const Setting* setting = find_setting(table, key);
      if (setting == nullptr) throw unknown_key(key, table);
      // The MLCube's own file has an empty quality_text for the built-in text.
      if (key != "quality_text" || value != "") apply_json(*setting, value);
    } catch (const Error& error) {
      const Error in_keys = respelt(error, as_key);
      const auto line = document.find_line(key);
      throw invalid_input(fmt::format("{}{}: {}", path.string(),
                                      line ? fmt::format(", line {}", *line) : "", in_keys.what()),
                          in_keys.remedy());
    }
  }
  return !find(document.value, "model_name").is_null();
}

/// The file's size is that of the file's model, and is easily left behind when the name changes.
void drop_stale_size(MlcubeSettings& settings, const std::optional<std::string>& file_model) {
  const auto named = model_named(settings.model_name).params_b;
  const bool renamed = file_model && file_model != settings.model_name;
  // A name's size is rounded, or leaves out the embeddings.
  const double slack = renamed ? 1.02 : 1.5;
  if (named ? size_distance(*named, *settings.params_b) <= std::log(slack) : !renamed) return;
  settings.warnings.push_back(
      fmt::format("The file's params_b of {:g} is not that of {}, and is ignored. To set a size "
                  "that differs from the model's name, use --params_b.",
                  *settings.params_b, excerpt(settings.model_name)));
  settings.params_b.reset();
}

}  // namespace

SettingTable mlcube_settings(MlcubeSettings& settings) {
  SettingTable table{{"parameters_file",
                      "FILE",
                      "A YAML file with these flags' names as its keys. A flag overrides the file",
                      {},
                      &settings.parameters_file},
                     {"output_dir",
                      "DIR",
                      "The folder to write energy.json into (default workspace/outputs)",
                      {},
                      &settings.output_dir},
                     {"model", "ID", "Another name for --model_name", {}, &settings.model_name}};
  for (Setting& setting : workload_settings(settings)) table.push_back(std::move(setting));
  table.insert(table.end(),
               {{"no_quality_probe", "", "Do not measure perplexity", {}, &settings.quality_probe},
                {"dry_run",
                 "",
                 "Only estimate, even if there is a card to measure on",
                 {},
                 &settings.dry_run},
                {"prefetch", "", "Print the estimate before measuring", {}, &settings.prefetch},
                {"api_base", "URL",
                 "Accepted for compatibility, and never contacted, since the published "
                 "measurements are built in"},
                {"share",
                 "",
                 "Write a link that holds the result, for you to share. Nothing is sent",
                 {},
                 &settings.share},
                {"site",
                 "URL",
                 "Where that link leads (default " + settings.site + ")",
                 {},
                 &settings.site}});
  const SettingTable of_measure = plan_settings(settings.measure);
  for (const char* key : {"worker_cmd", "python", "stack", "device", "cooldown", "timeout"})
    table.emplace_back(*find_setting(of_measure, key)).name = key;
  table.push_back({.name = "sensor",
                   .value_name = "KIND",
                   .help = "Where power readings come from (default: the card's own power sensor)",
                   .choices = {"nvml", "nvml-counter", "amdgpu"},
                   .field = &settings.measure.plan.sensor});
  return table;
}

MlcubeSettings read_mlcube_settings(const SettingTexts& flags) {
  MlcubeSettings settings;
  const SettingTable table = mlcube_settings(settings);
  // The flags name the file, and are applied again to override it.
  apply_settings(table, flags);
  std::optional<std::string> file_model;
  if (settings.parameters_file && apply_parameters_file(*settings.parameters_file, settings))
    file_model = settings.model_name;
  apply_settings(table, flags);
  const bool model_named = file_model || flags.contains("model") || flags.contains("model_name");
  if (settings.params_b && model_named && !flags.contains("params_b"))
    drop_stale_size(settings, file_model);
  if (flags.contains("cooldown")) settings.measure.chosen.insert("cooldown");
  return settings;
}

}  // namespace ecocompute
