#include "advice/words/free_text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>

#include "advice/words/amounts.hpp"
#include "advice/words/names.hpp"
#include "base/text.hpp"

namespace ecocompute {
namespace {

/// The words of a question that say nothing of what is asked about.
constexpr std::string_view kIdleWords =
    " a about actually against all am amd an and any apple are as at be best better between both "
    "but by can cap capped card cards choose compare compared compression cost costs could d do "
    "does efficiency efficient electricity energy enough fast faster fit fits for format formats "
    "from geforce get go good got gpu gpus has have hello help hi how i if in inference instead "
    "intel into is it its just language less limit limited ll llm load local locally m mac max me "
    "memory meta model models more most much my need needs nvidia of ok on one or our over per "
    "pick please plus power precision pull quality quant quantisation quantise quantised "
    "quantization quantize quantized quantizing quants rank rather recommend rig run running runs "
    "s save saves second serve server serving setup should so speed t than thanks that the there "
    "this to token tokens try under use uses using ve version versus via vram vs w want we what "
    "whats when whether which will with work works worth would you ";

std::vector<std::string> words_left(const QuestionWords& words) {
  std::vector<std::string> left = words.passed_over();
  for (std::size_t at = 0; at < words.size(); ++at) {
    if (std::ranges::any_of(words[at], [](char c) { return std::isalnum(c & 0xff) != 0; }) &&
        !contains(kIdleWords, " " + words[at] + " "))
      left.push_back(words.run(at, 1));
  }
  return left;
}

}  // namespace

void ReadQuestion::take_unknown_model() {
  const bool is_only_word = settings.empty() && unknown_words.size() == 1;
  const auto name = std::ranges::find_if(unknown_words, [&](const std::string& word) {
    const bool is_like_a_name = std::isalpha(word[0] & 0xff) != 0 && !contains(word, " ") &&
                                word.find_first_of("0123456789-_") != std::string::npos;
    return is_only_word || is_like_a_name;
  });
  if (settings.contains("model") || name == unknown_words.end()) return;
  settings["model"] = {*name};
  unknown_words.erase(name);
}

std::vector<std::string> ReadQuestion::notes() const {
  std::vector<std::string> sentences;
  if (mixes_cards)
    sentences.emplace_back("A mix of different cards is not modelled, so each is ranked alone.");
  if (!unknown_words.empty()) {
    sentences.push_back(fmt::format("These words were not understood, and are ignored: {}.",
                                    fmt::join(unknown_words, ", ")));
  }
  return sentences;
}

ReadQuestion read_question(std::string_view question) {
  QuestionWords words(question);
  ReadQuestion read{.asks_for_ranking = words.has({"rank", "best", "which"})};
  SettingTexts& found = read.settings;
  const bool adds = words.has({"plus"}) || contains(replace_all(lower(question), "max+", ""), "+");
  take_software(words, found);
  take_amounts(words, found);
  take_models(words, found);
  take_cards(words, found);
  take_remaining_amounts(words, found);
  read.mixes_cards = adds && found.contains("gpu") && found["gpu"].size() > 1;
  read.unknown_words = words_left(words);
  return read;
}

}  // namespace ecocompute
