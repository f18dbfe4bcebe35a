#include "cli/bare_words.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>

#include "base/setting_error.hpp"
#include "base/text.hpp"
#include "catalog/format_words.hpp"
#include "catalog/model.hpp"
#include "catalog/model_family.hpp"

namespace ecocompute {
namespace {

/// A folder that happens to be called "on" or "4090" does not change a question.
bool is_models_path(const std::string& operand, bool stands_alone) {
  std::error_code absent;
  if (!std::filesystem::exists(operand, absent)) return false;
  return contains(operand, "/") || lower(operand).ends_with(".gguf") ||
         std::filesystem::exists(std::filesystem::path(operand) / "config.json", absent) ||
         (stands_alone && read_question(operand).settings.empty());
}

}  // namespace

Operands question_operands() {
  return {"WORDS", "The model, or the whole question in words: qwen3 32b q4 on dual 3090", 0,
          Operands::kAny};
}

ReadQuestion read_operands(const Arguments& arguments) {
  if (arguments.operands.empty()) return {};
  std::vector<std::string> paths;
  std::string words;
  for (const std::string& operand : arguments.operands) {
    if (is_models_path(operand, arguments.operands.size() == 1)) {
      paths.push_back(operand);
    } else {
      words += (words.empty() ? "" : " ") + operand;
    }
  }
  if (words.size() > kLongestQuestionBytes)
    throw usage_error(fmt::format("the question is over {} bytes long", kLongestQuestionBytes));
  // An unset shell variable must not bring in the default unnoticed.
  if (paths.empty() && trim(words).empty()) throw usage_error("the model's name is empty");
  ReadQuestion read = read_question(words);
  for (std::string& path : paths) read.settings["model"].push_back(std::move(path));
  if (!arguments.has("model")) read.take_unknown_model();
  return read;
}

SettingTexts with_words_as_flags(SettingTexts flags, const ReadQuestion& read,
                                 const SettingTable& table) {
  for (const auto& [name, values] : read.settings) {
    const std::string said = fmt::to_string(fmt::join(values, ", "));
    const Setting* setting = find_setting(table, as_key(name));
    if (setting == nullptr) {
      throw usage_error(
          fmt::format("'{}' would be --{}, which this command does not take", said, name),
          "Leave those words out.");
    }
    if (values.size() > 1 && !setting->is_repeatable()) {
      throw usage_error(fmt::format("the words name several values for --{}: {}", name, said),
                        "Ask about one at a time, or compare them with `ecocompute advise`.");
    }
    const auto [flag, is_new] = flags.try_emplace(name, values);
    if (is_new || std::ranges::equal(flag->second, values, equals_ignoring_case)) continue;
    throw usage_error(
        fmt::format("the words say '{}', but --{} says '{}'", said, name, flag->second.back()),
        "Leave one of them out.");
  }
  return flags;
}

Arguments with_operand_as_model(Arguments arguments, const Env& env) {
  if (arguments.operands.empty()) return arguments;
  std::string model = arguments.operands.front();
  if (arguments.has("model")) {
    throw usage_error(fmt::format("both '{}' and --model name the model", model),
                      "Leave one of them out. Several values of one flag take commas, not spaces.");
  }
  // A listed model's own name stands for its id on the hub. Another spelling may be of another
  // fine-tune, and would download the wrong weights.
  const std::string id = hub_id_as_named(model_named(model));
  if (std::error_code absent; !id.empty() && model_base_name(id) == lower(model) &&
                              !std::filesystem::exists(model, absent)) {
    env.note(reading_note(model, id));
    model = id;
  }
  arguments.flags["model"] = {std::move(model)};
  return arguments;
}

}  // namespace ecocompute
