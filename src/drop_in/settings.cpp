#include "drop_in/settings.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "advice/setting.hpp"
#include "core/error.hpp"
#include "core/plan.hpp"
#include "core/text.hpp"
#include "evidence/models.hpp"
#include "report/document.hpp"
#include "report/excerpt.hpp"
#include "study/plan_flags.hpp"

namespace ecocompute {
namespace {

constexpr const char* kDefaultSite = "https://quantenergy.tech";
constexpr int kLargestCount = 10'000'000;

/// Those that take a value and may also stand in the file.
const std::vector<Flag>& workload_flags() {
  static const std::vector<Flag> flags{
      {"model_name", "ID", "A hub id or a folder (default TinyLlama/TinyLlama-1.1B-Chat-v1.0)"},
      {"params_b", "N", "The size in billions (default: from the model)"},
      {"precision", "P", "What to compare with FP16 (default NF4)", {"FP16", "NF4", "INT8"}},
      {"gpu_arch", "ARCH", "For an estimate: an architecture, a card's name or auto"},
      {"batch_size", "N", "Sequences at once (default 1)"},
      {"context_length", "N", "The prompt's length (default 2048)"},
      {"tokens", "N", "New tokens in one generation (default 256)"},
      {"iterations", "N", "Generations in the window (default 10)"},
      {"warmup", "N", "Generations before the window, at least (default 2)"},
      {"sample_rate_hz", "HZ", "Power reads a second, at least (default 10)"},
      {"thermal_mode", "MODE", "steady warms up to a plateau (default cold)", {"cold", "steady"}},
      {"quality_text", "FILE", "Score perplexity on your own text"},
      {"quality_seq_len", "N", "Tokens in each window of that text (default 1024)"}};
  return flags;
}

/// Never read from the file: a shared parameters file must not be able to run a command.
std::vector<Flag> flags_for_measure() {
  std::vector<Flag> flags = plan_flags();
  std::erase_if(flags, [](const Flag& flag) {
    return std::ranges::count(split("python stack worker-cmd device cooldown timeout", ' '),
                              flag.name) == 0;
  });
  flags.push_back(
      {"sensor", "KIND", "By default the card's power", {"nvml", "nvml-counter", "amdgpu"}});
  return flags;
}

std::string underscored(const std::string& name) { return replace_all(name, "-", "_"); }

std::optional<std::string> filled_text(const Arguments& arguments, const std::string& name) {
  auto text = arguments.text(name);
  if (text && trim(*text).empty()) throw usage_error("--" + name + " is empty");
  return text;
}

void apply_workload(const Arguments& given, DropInSettings& settings) {
  const auto take = [](auto& target, const auto& value) {
    if (value) target = *value;
  };
  take(settings.model_name, filled_text(given, "model"));
  take(settings.model_name, filled_text(given, "model_name"));
  if (given.has("params_b")) settings.params_b = given.number("params_b", 1e-6, 1e4);
  take(settings.precision, given.text("precision"));
  take(settings.gpu_arch, filled_text(given, "gpu_arch"));
  take(settings.batch_size, given.integer("batch_size", 1, 65536));
  take(settings.context_length, given.integer("context_length", 1, kLargestCount));
  take(settings.tokens, given.integer("tokens", 1, kLargestCount));
  take(settings.iterations, given.integer("iterations", 1, 1'000'000));
  take(settings.warmup, given.integer("warmup", 0, 100'000));
  take(settings.sample_rate_hz, given.number("sample_rate_hz", kProtocolMinimumRateHz, 500));
  take(settings.thermal_mode, given.text("thermal_mode"));
  take(settings.quality_text, filled_text(given, "quality_text"));
  take(settings.quality_seq_len, given.integer("quality_seq_len", 2, kLargestCount));
}

bool yes_or_no(const std::string& key, const Json& value) {
  const std::string word = lower(value.is_string() ? value.get<std::string>() : value.dump());
  if (word == "true" || word == "yes" || word == "on") return true;
  if (word == "false" || word == "no" || word == "off") return false;
  throw usage_error(fmt::format("{} takes true or false, not {}", key, excerpt_of(value)));
}

Error unknown_key(const std::string& key) {
  std::vector<std::string> keys{"power_trace", "quality_probe"};
  for (const Flag& flag : workload_flags()) keys.push_back(flag.name);
  const std::string shown = excerpt(key);
  const auto likely = key == "model" ? "model_name" : closest_match(shown, keys);
  return usage_error(fmt::format("unknown key '{}'", shown),
                     likely ? "Did you mean " + *likely + "?"
                            : fmt::format("The keys are {}.", fmt::join(keys, ", ")));
}

/// Null leaves the default.
void apply_key(const std::string& key, const Json& value, DropInSettings& settings) {
  if (key == "power_trace" || key == "quality_probe") {
    if (!value.is_null())
      (key == "power_trace" ? settings.power_trace : settings.quality_probe) =
          yes_or_no(key, value);
    return;
  }
  const auto flag = std::ranges::find(workload_flags(), key, &Flag::name);
  if (flag == workload_flags().end()) throw unknown_key(key);
  if (value.is_null() || (key == "quality_text" && value == "")) return;
  if (!value.is_string() && !value.is_number()) {
    throw usage_error(fmt::format("{} takes one number or word, not {}", key, excerpt_of(value)));
  }
  Arguments one;
  one.add(*flag, value.is_string() ? value.get<std::string>() : value.dump());
  apply_workload(one, settings);
}

/// Returns whether the file names a model.
bool apply_file(const fs::path& path, DropInSettings& settings) {
  const Document document = open_document(path);
  if (document.value.is_null()) return false;
  if (!document.value.is_object()) {
    throw invalid_input(path.string() + " is not a mapping",
                        "Write one `key: value` on each line.");
  }
  for (const auto& [key, value] : document.value.items()) {
    try {
      apply_key(key, value, settings);
    } catch (const Error& error) {
      const auto line = document.line_of(key);
      throw invalid_input(
          fmt::format("{}{}: {}", path.string(), line ? fmt::format(", line {}", *line) : "",
                      replace_all(error.what(), "--" + key, key)),
          error.remedy());
    }
  }
  return !find(document.value, "model_name").is_null();
}

/// The file's size is that of the file's model, and is easily left behind when the name changes.
void drop_stale_size(DropInSettings& settings, const std::optional<std::string>& file_model) {
  const auto named = facts_from_name(settings.model_name).params_b;
  const bool renamed = file_model && file_model != settings.model_name;
  // A name's size is rounded, or leaves out the embeddings.
  const double slack = renamed ? 1.02 : 1.5;
  if (named ? size_distance(*named, *settings.params_b) <= std::log(slack) : !renamed) return;
  settings.warnings.push_back(
      fmt::format("The file's params_b of {:g} is not that of {}, and is ignored; --params_b "
                  "sets the size whatever the name says.",
                  *settings.params_b, excerpt(settings.model_name)));
  settings.params_b.reset();
}

}  // namespace

std::vector<Flag> drop_in_flags() {
  std::vector<Flag> flags{
      {"parameters_file", "FILE", "YAML with these flags' names as keys; flags override it"},
      {"output_dir", "DIR", "Where energy.json goes (default workspace/outputs)"},
      {"model", "ID", "Another name for --model_name"}};
  flags.insert(flags.end(), workload_flags().begin(), workload_flags().end());
  flags.insert(
      flags.end(),
      {{"power_trace", "", "Put the power traces beside the report"},
       {"no_quality_probe", "", "Do not score perplexity"},
       {"dry_run", "", "Estimate, even where there is a card to measure"},
       {"prefetch", "", "Print the estimate before measuring"},
       {"api_base", "URL", "Accepted and never contacted: the evidence is built in"},
       {"share", "", "Write a link that holds the result; nothing is sent"},
       {"site", "URL", std::string("Where that link leads (default ") + kDefaultSite + ")"}});
  for (Flag& flag : flags_for_measure()) {
    flag.name = underscored(flag.name);
    flags.push_back(std::move(flag));
  }
  return flags;
}

DropInSettings drop_in_settings(const Arguments& arguments) {
  DropInSettings settings{.dry_run = arguments.has("dry_run"),
                          .prefetch = arguments.has("prefetch")};
  const auto file = filled_text(arguments, "parameters_file");
  std::optional<std::string> file_model;
  if (file && apply_file(*file, settings)) file_model = settings.model_name;
  apply_workload(arguments, settings);
  const bool model_named = file_model || arguments.has("model") || arguments.has("model_name");
  if (settings.params_b && model_named && !arguments.has("params_b"))
    drop_stale_size(settings, file_model);
  if (const auto folder = filled_text(arguments, "output_dir")) settings.output_dir = *folder;
  if (arguments.has("power_trace")) settings.power_trace = true;
  if (arguments.has("no_quality_probe")) settings.quality_probe = false;
  if (arguments.has("share"))
    settings.share_site = filled_text(arguments, "site").value_or(kDefaultSite);
  for (const Flag& flag : flags_for_measure()) {
    for (const std::string& value : arguments.texts(underscored(flag.name)))
      settings.measure_flags.add(flag, value);
  }
  return settings;
}

}  // namespace ecocompute
