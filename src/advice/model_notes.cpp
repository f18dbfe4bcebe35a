#include "advice/model_notes.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "catalog/model_family.hpp"
#include "catalog/stated_format.hpp"

namespace ecocompute {
namespace {

/// A question about the one listed family that an unknown name may be a slip for, or nothing.
std::string spelling_question(const std::string& name) {
  if (contains(name, "/")) return {};
  const std::vector<std::string> similar =
      similar_models(name.substr(0, contains(name, ":") ? name.find(':') : name.rfind('-')));
  return similar.size() == 1 ? fmt::format(" Did you mean {}?", similar.front()) : "";
}

Note guess_note(const Model& model) {
  std::string cause = one_line(model.why_unread);
  const bool is_resized = cause.empty() && model_named(model.name).shape == Shape::known;
  const bool is_unlisted = cause.empty() && !is_resized;
  if (is_resized) cause = "we know that model at another size";
  if (is_unlisted) cause = "it is not a model that we know";
  const std::string question = is_unlisted ? spelling_question(model.name) : "";
  return essential_note(
      fmt::format(
          "The shape of {} is a guess, because {}. It is treated as a typical {} of its size, so "
          "its KV cache and its speed may be far off.{}{}",
          one_line(model.name), cause,
          model.mixture_of_experts ? "mixture of experts" : "dense model",
          is_unlisted ? " Its hub id, its folder or its GGUF file gives the real shape." : "",
          question),
      "The model's shape is a guess, so its KV cache and its speed may be far off." + question);
}

/// The table may know the shape of a model whose files, with their real sizes, were asked for.
bool lacks_asked_files(const Model& model) {
  return !model.why_unread.empty() && model.files.empty() && contains(lower(model.name), "gguf");
}

}  // namespace

void add_model_notes(Advice& advice) {
  const Question& question = advice.question;
  const Model& model = question.model;
  for (const std::string& reading : question.readings)
    advice.notes.push_back(essential_note(reading));
  if (model.shape == Shape::guessed && !model.name.empty()) {
    advice.notes.push_back(guess_note(model));
  } else if (lacks_asked_files(model)) {
    advice.notes.push_back(fmt::format(
        "The sizes of the files are computed from the model's shape, and not read, because {}.",
        one_line(model.why_unread)));
  }
  if (model.has_only_files && model.file_at(question.precision) == nullptr) {
    advice.notes.push_back(
        essential_note(fmt::format("{} has no file for {}, so its size is computed.",
                                   one_line(model.name), question.precision),
                       fmt::format("There is no file for {} there, so its size is computed.",
                                   question.precision)));
  }
  if (const Precision stated = stated_format(model);
      !stated.empty() && !advice.is_baseline() &&
      question.engine.resolve(stated) != question.precision) {
    const std::string differs =
        fmt::format("The model's name says {}, but this is for {}.", stated, question.precision);
    advice.notes.push_back(essential_note(fmt::format("{} To ask about {}, give it in {}.", differs,
                                                      stated, question.spell_setting("precision")),
                                          differs));
  }
  if (question.context_is_beyond_model()) {
    const std::string beyond =
        fmt::format("A context of {} tokens is beyond this model's limit of {}.",
                    question.longest_context(), *model.context_limit);
    advice.notes.push_back(essential_note(
        beyond + " The engine may refuse it, or the answers may get worse.", beyond));
  }
}

}  // namespace ecocompute
