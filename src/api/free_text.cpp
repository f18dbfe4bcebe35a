#include "api/free_text.hpp"

#include <algorithm>
#include <cctype>
#include <initializer_list>

#include "base/text.hpp"
#include "catalog/card.hpp"
#include "catalog/engine.hpp"
#include "catalog/model.hpp"

namespace ecocompute {
namespace {

/// The words of a question, in lower case. A word is emptied once it has been understood.
using QuestionWords = std::vector<std::string>;
using Choices = std::initializer_list<std::string_view>;

constexpr std::size_t kMostWordsInCardName = 6;

bool digit_at(std::string_view text, std::size_t at) {
  return at < text.size() && std::isdigit(static_cast<unsigned char>(text[at])) != 0;
}

QuestionWords question_words(std::string_view question) {
  std::string text = lower(question);
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto c = static_cast<unsigned char>(text[i]);
    const bool within_number = c == ',' && digit_at(text, i - 1) && digit_at(text, i + 1);
    if (std::isalnum(c) == 0 && !contains(".-_/", text.substr(i, 1)) && !within_number)
      text[i] = ' ';
  }
  QuestionWords words = split(text, ' ');
  for (std::string& word : words) {
    word.erase(word.find_last_not_of('.') + 1);
    for (const char* suffix : {"-parameters", "-parameter", "-params", "-param"})
      word = replace_all(word, suffix, "");
    word = replace_all(replace_all(word, "-billion", "b"), "-million", "m");
  }
  return words;
}

/// "4k" is 4096. Anything else stays as typed, to be checked with the other parameters.
Json parse_count_word(const std::string& word) {
  const auto thousands =
      word.ends_with('k') ? parse_number(word.substr(0, word.size() - 1)) : std::nullopt;
  return thousands ? Json(*thousands * 1024) : Json(word);
}

/// Takes the number that goes with a keyword, as in "batch 8", "batch size of 8", "bs8" and
/// "batch-size=8", or failing those as in "8k context".
Json take_count_by_keyword(QuestionWords& words, Choices keywords) {
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::size_t digits = std::min(words[i].find_first_of("0123456789"), words[i].size());
    std::string keyword = replace_all(replace_all(words[i].substr(0, digits), "-", ""), "_", "");
    if (!is_one_of(keyword, keywords)) continue;
    if (digits < words[i].size())
      return parse_count_word(std::exchange(words[i], "").substr(digits));
    std::size_t next = i + 1;
    while (next < words.size() &&
           is_one_of(words[next], {"size", "length", "len", "window", "of", "is"}))
      ++next;
    if (next < words.size() && digit_at(words[next], 0))
      return parse_count_word(std::exchange(words[next], ""));
    if (i > 0 && digit_at(words[i - 1], 0) && words[i - 1].ends_with('k'))
      return parse_count_word(std::exchange(words[i - 1], ""));
  }
  return nullptr;
}

/// The size at `at`, with the words around it that belong to a name: "llama 3.1 8b", "30b a3b".
std::string take_spaced_name(QuestionWords& words, std::size_t at) {
  constexpr std::size_t most_words_before = 3;
  std::string name = std::exchange(words[at], "");
  if (at + 1 < words.size() && words[at + 1].starts_with('a') &&
      model_named(words[at + 1]).mixture_of_experts)
    name += "-" + std::exchange(words[at + 1], "");
  if (std::ranges::find(words, "moe") != words.end()) name += "-moe";
  std::string longer = name;
  for (std::size_t before = 1; before <= std::min(at, most_words_before); ++before) {
    longer = words[at - before] + "-" + longer;
    if (!model_named(longer).counted) continue;
    std::ranges::fill(std::span(words).subspan(at - before, before), "");
    return longer;
  }
  return name;
}

/// Takes the model, written as "7b", "7 billion", "500M params" or a model's name.
Json take_model_words(QuestionWords& words) {
  for (std::size_t i = 0; i < words.size(); ++i) {
    std::string& word = words[i];
    if (digit_at(word, 0)) word = replace_all(replace_all(word, "billion", "b"), "million", "m");
    if (!word.empty() && model_named(word).params_b) return take_spaced_name(words, i);
  }
  for (std::size_t i = 0; i + 1 < words.size(); ++i) {
    const bool millions = is_one_of(words[i + 1], {"m", "million"});
    const bool billions =
        is_one_of(words[i + 1], {"b", "billion", "param", "params", "parameters"});
    if (!parse_number(words[i]) || (!millions && !billions)) continue;
    words[i + 1].clear();
    return std::exchange(words[i], "") + (millions ? "m" : "b");
  }
  return nullptr;
}

/// The longest run of words that names a card, so that "4070 ti" is not taken for a 4070.
Json take_card(QuestionWords& words) {
  for (std::size_t length = std::min(kMostWordsInCardName, words.size()); length >= 1; --length) {
    for (std::size_t first = 0; first + length <= words.size(); ++first) {
      const std::span run(&words[first], length);
      if (std::ranges::any_of(run, &std::string::empty)) continue;
      std::string name;
      for (const std::string& word : run) name += word + " ";
      if (const auto card = find_card(name)) {
        std::ranges::fill(run, "");
        return card->name;
      }
    }
  }
  return nullptr;
}

Json architecture_in(const QuestionWords& words) {
  const std::vector<std::string> known = known_architectures();
  for (const std::string& word : words) {
    if (std::ranges::find(known, word) != known.end()) return word;
    // Cards that the table lacks, by NVIDIA's numbering.
    const std::string number = replace_all(word, "rtx", "");
    if (number.size() != 4 || !digit_at(number, 2) || number[3] != '0') continue;
    if (number.starts_with("40")) return "ada";
    if (number.starts_with("50")) return "blackwell";
  }
  return nullptr;
}

Engine engine_in(const QuestionWords& words) {
  for (const std::string& word : words) {
    if (Engine engine = engine_named(word); engine.runtime) return engine;
  }
  return std::ranges::find(words, "gguf") != words.end() ? kLlamaCpp : Engine();
}

std::optional<Precision> precision_named(const std::string& word, const Engine& engine) {
  if (word == "q8") return kQ8_0;
  if (is_one_of(word, {"8bit", "8bits"})) {
    if (engine.batches_continuously()) return kFp8;
    return engine.runs_gguf() ? kQ8_0 : kInt8;
  }
  if (is_one_of(word, {"4bit", "4bits", "q4"})) {
    if (engine.batches_continuously()) return kAwq;
    return engine.runs_gguf() ? engine.default_precision : kNf4;
  }
  const std::string stem = word.substr(0, word.find_first_of("0123456789"));
  const bool numbered =
      stem != word && is_one_of(stem, {"int", "fp", "nf", "q", "iq", "mxfp", "nvfp"});
  const bool bits = stem.empty() && (word.ends_with("bit") || word.ends_with("bits"));
  if (is_one_of(word, {"fp16", "fp32", "16bit", "32bit"}))
    return std::nullopt;  // what it is compared with
  if (numbered || bits || is_one_of(word, {"awq", "gptq", "w4a16", "w4a8", "w8a8"})) return word;
  return std::nullopt;
}

Json precision_in(const QuestionWords& words, const Engine& engine) {
  std::string text;
  for (const std::string& word : words)
    text += " " + replace_all(replace_all(word, "-", " "), "/", " ");
  Json found;
  for (const std::string& word : split(replace_all(text, " bit", "bit"), ' ')) {
    const auto precision = precision_named(word, engine);
    // "4-bit AWQ" is AWQ.
    if (precision && (found.is_null() || precision == kInt8 || is_one_of(word, {"awq", "gptq"})))
      found = precision->name;
  }
  return found;
}

/// Takes the baseline from words such as "Q4_K_M against Q8_0". 16 bits are the baseline anyway, on
/// whichever side they stand.
Json take_baseline(QuestionWords& words, const Engine& engine) {
  for (std::size_t i = 1; i + 1 < words.size(); ++i) {
    if (!is_one_of(words[i], {"vs", "versus", "against"})) continue;
    const QuestionWords before(words.begin(), words.begin() + static_cast<std::ptrdiff_t>(i));
    Json baseline = precision_in({words[i + 1]}, engine);
    if (baseline.is_null() || precision_in(before, engine).is_null()) continue;
    words[i + 1].clear();
    return baseline;
  }
  return nullptr;
}

/// Takes a number that stands before its unit, as in "4 req/s", "4 requests per second" or "32
/// concurrent".
Json take_number_before(QuestionWords& words, Choices units) {
  for (std::size_t i = 0; i + 1 < words.size(); ++i) {
    const bool spelt_out =
        i + 3 < words.size() && words[i + 1] == "requests" && words[i + 3] == "second";
    if (parse_number(words[i]) && is_one_of(spelt_out ? "requests/s" : words[i + 1], units))
      return std::exchange(words[i], "");
  }
  return nullptr;
}

/// Takes the number of cards from "2x3090", "4 x H100", "two L40S" or "8 GPUs". "8x7b" is a model.
Json take_cards(QuestionWords& words) {
  const auto is_card = [](std::string_view word) {
    return is_one_of(word, {"gpus", "cards", "rtx"}) || find_card(word).has_value();
  };
  for (std::size_t i = 0; i < words.size(); ++i) {
    std::string& word = words[i];
    const std::size_t times = word.find('x');
    if (times <= 2 && parse_number(word.substr(0, times)) && is_card(word.substr(times + 1))) {
      std::string count = word.substr(0, times);
      word.erase(0, times + 1);
      return count;
    }
    const std::size_t next = i + 1 < words.size() && words[i + 1] == "x" ? i + 2 : i + 1;
    if (next >= words.size()) continue;
    // "two 3090s"
    const bool plural = !is_card(words[next]) && words[next].ends_with('s') &&
                        is_card(words[next].substr(0, words[next].size() - 1));
    if (!plural && !is_card(words[next])) continue;
    std::string count = word.ends_with('x') ? word.substr(0, word.size() - 1) : word;
    const bool marked =
        word.ends_with('x') || next == i + 2 || plural || is_one_of(words[next], {"gpus", "cards"});
    if (is_one_of(word, {"two", "dual", "four", "eight"})) {
      count = word == "four" ? "4" : (word == "eight" ? "8" : "2");
    } else if (!parse_number(count) || !(marked || (i > 0 && words[i - 1] == "on"))) {
      continue;
    }
    if (plural) words[next].pop_back();
    word.clear();
    return count;
  }
  return nullptr;
}

}  // namespace

Json parameters_in(std::string_view question) {
  QuestionWords words = question_words(question);
  Json found = Json::object();
  const auto keep = [&](const char* name, const Json& value) {
    if (!value.is_null() && !found.contains(name)) found[name] = value;
  };
  const Engine engine = engine_in(words);
  if (!engine.empty()) keep("engine", engine.name);
  keep("baseline", take_baseline(words, engine));
  keep("precision", precision_in(words, engine));
  if (std::ranges::any_of(
          words, [](const auto& word) { return is_one_of(word, {"rank", "best", "which"}); }))
    keep("precision", "all");
  keep("rate", take_number_before(words, {"rps", "qps", "req/s", "requests/s", "requests/sec"}));
  keep("prompt_tokens", take_count_by_keyword(words, {"prompt", "input", "isl"}));
  keep("tokens", take_count_by_keyword(words, {"output", "osl"}));
  keep("batch", take_number_before(words, {"concurrent", "users", "streams"}));
  keep("batch", take_count_by_keyword(words, {"batch", "batchsize", "bs", "concurrency"}));
  keep("ctx", take_count_by_keyword(
                  words, {"ctx", "context", "contextlength", "seq", "seqlen", "sequence"}));
  keep("cards", take_cards(words));
  keep("model", take_model_words(words));
  keep("gpu", take_card(words));
  if (!found.contains("gpu")) keep("arch", architecture_in(words));
  // Last, as "7 b" is a size and "b200" a card.
  keep("batch", take_count_by_keyword(words, {"b"}));
  return found;
}

}  // namespace ecocompute
