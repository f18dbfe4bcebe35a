// Reads the models from a question in words.
#include <algorithm>
#include <cctype>

#include "advice/words/names.hpp"
#include "base/text.hpp"
#include "catalog/model.hpp"
#include "catalog/model_family.hpp"

namespace ecocompute {
namespace {

constexpr std::size_t kMostWordsInModel = 7;

/// Whether the word is a size alone, such as "8b" or "8x7b". "1M tokens" is none.
bool is_size_word(const QuestionWords& words, std::size_t at) {
  return words.is_numeric(at) && model_named(words[at]).params_b && !is_mobile_chip(words, at) &&
         !(words[at].ends_with('m') && words.counts_traffic(at));
}

/// How many words from `at` on go on with a name: its size, its active size and its kind of tuning.
std::size_t count_words_of_ending(const QuestionWords& words, std::size_t at, bool has_size) {
  std::size_t next = at;
  for (;; ++next) {
    const bool is_size = !has_size && is_size_word(words, next);
    const bool is_active_size =
        words[next].starts_with('a') && model_named(words[next]).mixture_of_experts;
    // "it" is English too, and ends only Gemma's names.
    const bool is_tuning = words.is(next, {"instruct", "chat", "thinking", "distill", "moe"}) ||
                           (words[next] == "it" && has_size);
    if (!is_size && !is_active_size && !is_tuning) return next - at;
    has_size = has_size || is_size;
  }
}

/// How many words from `first` on name a listed model or family, as "llama 3.1" and "qwq" do.
std::size_t count_words_of_listed_name(const QuestionWords& words, std::size_t first) {
  std::size_t longest = 0;
  for (std::size_t count = 1; count <= kMostWordsInModel; ++count) {
    const std::string name = words.run(first, count, "-");
    if (name.empty() || !begins_listed_model(name)) break;
    if (!words.is(first + count - 1, {"it", "meta", "latest"})) longest = count;
    // The number in "qwen3 4 x 3090" only begins a name.
    if (count > 1 && parse_number(words[first + count - 1]) && !model_named(name).counted &&
        models_of_family(name).empty())
      longest = count - 1;
  }
  const bool is_english = words.is(first, {"opt", "solar", "step", "seed", "stable", "dots"});
  return is_english && longest == 1 && !is_size_word(words, first + 1) ? 0 : longest;
}

/// Takes the model that begins at `first`, if one does.
std::string take_model_at(QuestionWords& words, std::size_t first) {
  if (is_whole_model_name(words[first])) return words.take(first);
  std::size_t count = count_words_of_listed_name(words, first);
  if (count == 0 && (words.is_numeric(first) ? is_size_word(words, first)
                                             : model_named(words[first]).params_b.has_value()))
    count = 1;
  if (count == 0 && words[first] == "moe" && is_size_word(words, first + 1))
    return words.take(first + 1) + "-" + words.take(first);
  if (count > 0) {
    const std::string name = lower(words.run(first, count, "-"));
    const bool has_size = is_size_word(words, first + count - 1) ||
                          (name.ends_with('b') && model_named(name).params_b);
    return words.take(first, count + count_words_of_ending(words, first + count, has_size), "-");
  }
  const bool in_millions = words.is(first + 1, {"m", "million"});
  const bool in_billions = words.is(first + 1, {"b", "billion", "param", "params", "parameters"});
  if (words.counts_traffic(in_millions || in_billions ? first + 1 : first)) return {};
  if (words.is_numeric(first) && words[first].ends_with("illion")) {
    const std::string word = lower(words.take(first));
    return word.substr(0, word.size() - std::string_view("illion").size());
  }
  if (!parse_number(words[first]) || (!in_millions && !in_billions)) return {};
  words.take(first + 1);
  return words.take(first) + (in_millions ? "m" : "b");
}

/// Whether the name is of a family or a line, to which a size can be added.
bool lacks_size_word(const std::string& name) {
  return !name.empty() && !is_whole_model_name(name) &&
         std::ranges::none_of(split(name, '-'), [](const std::string& word) {
           return std::isdigit(word[0] & 0xff) != 0 && model_named(word).params_b;
         });
}

}  // namespace

void take_models(QuestionWords& words, SettingTexts& found) {
  std::vector<std::string> models;
  bool follows_size = false;
  for (std::size_t first = 0; first < words.size(); ++first) {
    const bool is_size = is_size_word(words, first);
    std::string model = words[first].empty() ? "" : take_model_at(words, first);
    if (is_size && !models.empty() && words[first + 1] == "active") {
      // "30B with 3B active" is one mixture of experts.
      words.take(first + 1);
      models.back() += "-A" + model;
    } else if (follows_size && lacks_size_word(model)) {
      // "32B Qwen3" is one model, with its size first.
      models.back() = model + "-" + models.back();
    } else if (!model.empty()) {
      models.push_back(std::move(model));
    }
    follows_size = is_size;
  }
  if (!models.empty()) found["model"] = std::move(models);
}

}  // namespace ecocompute
