#include "advice/asked_model.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "base/setting_error.hpp"
#include "base/text.hpp"
#include "catalog/format_words.hpp"
#include "catalog/model_family.hpp"
#include "catalog/stated_format.hpp"

namespace ecocompute {
namespace {

/// A link to Ollama's library becomes the tag that it shows.
std::string without_ollama_address(std::string_view typed) {
  const std::string_view name = trim(typed);
  for (const std::string_view library : {"ollama.com/library/", "registry.ollama.ai/library/"}) {
    const std::size_t at = name.find(library);
    if (at == 0 || (at != std::string_view::npos && name.substr(0, at) == "https://"))
      return std::string(name.substr(at + library.size()));
  }
  return std::string(name);
}

/// A path that was mistyped would get an answer for whatever its name suggests. One that the store
/// has may rightly be gone.
void require_named_path(const std::string& model, const Advisor& advisor) {
  const auto begins = [&](const char* start) { return model.starts_with(start); };
  std::error_code unreadable;
  if (std::ranges::none_of(std::array{"/", "./", "../", "~/"}, begins) ||
      std::filesystem::exists(model, unreadable) || in_evidence(advisor, &Conditions::model, model))
    return;
  throw setting_error({"there is no file or folder '{}'", model},
                      "Correct the path, or give --model the model's name alone.");
}

[[noreturn]] void refuse_model_without_size(const std::string& name, const Model& model,
                                            const LocalMachine& local) {
  const std::string examples =
      local.models.reads_paths ? "Qwen3-8B, qwen3:8b, 7B or a folder" : "Qwen3-8B, qwen3:8b or 7B";
  if (name.empty()) {
    throw setting_error("no model is named",
                        {"Give a --model such as {}, or its size with --params-b.", examples});
  }
  if (const auto sizes = models_of_family(name.substr(0, name.find(':'))); sizes.size() > 1) {
    throw setting_error(
        {"'{}' comes in several sizes", name},
        {"Did you mean {}? You can also give the size with --params-b.", joined_with_or(sizes)});
  }
  const std::string& cause = model.why_unread;
  const std::vector<std::string> similar = similar_models(name.substr(0, name.find(':')));
  throw setting_error(
      {"cannot tell the size of '{}'{}", name, cause.empty() ? "" : ", because " + one_line(cause)},
      {"{}Give its size in billions with --params-b, or a --model such as {}.",
       similar.empty() ? "" : fmt::format("Did you mean {}? ", joined_with_or(similar)), examples});
}

/// A name only rounds a model's size, and the user's result for that very model has it exactly.
double size_by_own_results(const std::string& model, double named_b, const Advisor& advisor) {
  double size = named_b;
  for (const Measurement& row : advisor.evidence().measurements) {
    const auto& measured_b = row.conditions.params_b;
    if (row.conditions.model == model && row.own() && measured_b > named_b / 1.5 &&
        measured_b < named_b * 1.5)
      size = *measured_b;
  }
  return size;
}

/// "deepseek-r1" is the whole model, though Ollama has far smaller ones under that name.
void note_smaller_namesakes(Question& question, const std::string& name) {
  const Model& model = question.model;
  if (model.shape != Shape::known || contains(name, "/") || model.total_b < 100) return;
  const std::vector<std::string> sizes = models_of_family(name);
  if (sizes.empty() || model_named(sizes.front()).total_b > model.total_b / 20) return;
  question.add_reading(
      fmt::format("'{}' is read as the full {:g}B model. For a smaller one, add its size.",
                  one_line(name), question.params_b));
}

}  // namespace

std::vector<std::string> family_named(const std::string& typed, const Advisor& advisor,
                                      const LocalMachine& local) {
  const std::string name = without_ollama_address(typed);
  std::error_code unreadable;
  if (name.empty() || model_named(name).params_b ||
      (local.models.reads_paths && std::filesystem::exists(name, unreadable)) ||
      in_evidence(advisor, &Conditions::model, name))
    return {};
  if (!is_ollama_tag(name)) return models_of_family(name);
  // A tag without a size is of one size, which only its publisher knows if there are several.
  const std::size_t colon = name.find(':');
  const std::vector<std::string> sizes = models_of_family(name.substr(0, colon));
  if (sizes.size() != 1) return {};
  const std::string rest = name.substr(colon + 1);
  return {fmt::format("{}:{:g}b{}", name.substr(0, colon), model_named(sizes[0]).params_b.value(),
                      lower(rest) == "latest" ? "" : "-" + rest)};
}

void take_asked_model(Question& question, const QuestionRequest& request, const Advisor& advisor,
                      const LocalMachine& local) {
  std::string model = without_ollama_address(request.model);
  auto size = request.params_b;
  if (const auto family = size ? std::vector<std::string>{} : family_named(model, advisor, local);
      family.size() == 1) {
    question.add_reading(reading_note(model, family.front()));
    model = family.front();
  }
  if (!model.empty()) question.model = inspect_model(model, size, local.models);
  if (question.model.shape != Shape::read && contains(model, ",") &&
      !in_evidence(advisor, &Conditions::model, model)) {
    refuse_list("model", model,
                [](const std::string& piece) { return model_named(piece).params_b.has_value(); });
  }
  if (!size) size = question.model.params_b;
  if (size && !request.params_b && !model.empty() && question.model.shape == Shape::guessed)
    size = size_by_own_results(model, *size, advisor);
  if (const auto bare = parse_number(model); bare && !question.model.params_b) {
    question.model = {};
    size = size.value_or(*bare);
  }
  for (const Measurement& row : advisor.evidence().measurements) {
    if (!size && !model.empty() && row.conditions.model == model) size = row.conditions.params_b;
  }
  if (!size || *size < kLeastParamsB || *size > kMostParamsB)
    refuse_model_without_size(model, question.model, local);
  if (local.models.reads_paths && !request.params_b) require_named_path(model, advisor);
  question.params_b = *size;
  question.model = question.model.at_size(*size);
  note_smaller_namesakes(question, model);
}

}  // namespace ecocompute
