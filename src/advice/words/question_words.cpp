#include "advice/words/question_words.hpp"

#include <algorithm>
#include <cctype>

#include "base/text.hpp"
#include "catalog/format_words.hpp"
#include "catalog/model.hpp"
#include "catalog/model_family.hpp"
#include "catalog/typed_card.hpp"

namespace ecocompute {
namespace {

bool digit_at(std::string_view text, std::size_t at) {
  return at < text.size() && std::isdigit(static_cast<unsigned char>(text[at])) != 0;
}

/// Drops a comma that sets off thousands, keeps a decimal one, and makes any other a space.
std::string with_commas_read(const std::string& text) {
  std::string read;
  for (std::size_t i = 0; i < text.size(); ++i) {
    std::size_t digits = 0;
    while (text[i] == ',' && digit_at(text, i - 1) && digit_at(text, i + 1 + digits)) ++digits;
    if (digits != 3) read += text[i] == ',' && (digits == 0 || digits > 3) ? ' ' : text[i];
  }
  return read;
}

/// Whether the word ends in a unit such as "req/s" or "tokens/day".
bool ends_in_a_rate(const std::string& word) {
  const std::size_t slash = word.rfind('/');
  return slash != std::string::npos &&
         is_one_of(lower(word.substr(slash + 1)), {"s", "sec", "second", "day"});
}

/// The pieces of a word that is no model's name.
std::vector<std::string> plain_pieces(std::string word) {
  // "w/" is no unit of power.
  if (lower(word).starts_with("w/")) word.replace(0, 2, "with ");
  word = replace_all(replace_all(word, "\u00d7", "x"), "*", "x");
  const bool keeps_slash = ends_in_a_rate(word);
  const bool keeps_colon = read_typed_card(word).count.has_value();
  for (char& c : word) {
    const bool stays = std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '.' || c == '-' ||
                       c == '_' || c == ',' || c == '$' || (c == '/' && keeps_slash) ||
                       (c == ':' && keeps_colon);
    if (!stays) c = ' ';
  }
  for (const char* suffix : {"-parameters", "-parameter", "-params", "-param"})
    word = replace_all(word, suffix, "");
  word = replace_all(replace_all(word, "-billion", "b"), "-million", "m");
  return split(replace_all(word, "-token", " token"), ' ');
}

std::string without_outer_punctuation(std::string word) {
  word.erase(word.find_last_not_of(".?!;:)]\"'`") + 1);
  word.erase(0, word.find_first_not_of("([\"'`"));
  return word;
}

}  // namespace

bool is_whole_model_name(const std::string& word) {
  if (lower(word).ends_with(".gguf")) return true;
  const std::size_t mark = word.find_first_of("/:");
  if (mark == std::string::npos || word.size() == 1 || ends_in_a_rate(word)) return false;
  const std::string head = lower(word.substr(0, mark));
  const std::string tail = lower(word.substr(mark + 1));
  if (tail.empty() || is_one_of(head, {"model", "size", "params", "and", "w", "gpu"})) return false;
  // "3090/4090", "q4/q8" and "7b/14b" are lists.
  if (word[mark] == '/') {
    const bool is_size = digit_at(head, 0) && model_named(head).params_b;
    return !is_size && !parse_number(head) && !find_typed_card({head}) &&
           format_meanings(head).empty();
  }
  return tail.starts_with("//") || tail == "latest" || model_named(word).params_b ||
         begins_listed_model(head);
}

QuestionWords::QuestionWords(std::string_view question) {
  std::string text = with_commas_read(std::string(question));
  std::ranges::replace_if(text, [](char c) { return std::isspace(c & 0xff) != 0; }, ' ');
  for (const std::string_view phrase : {"mixture of experts", "mixture-of-experts"}) {
    if (const std::size_t at = lower(text).find(phrase); at != std::string::npos)
      text.replace(at, phrase.size(), "MoE");
  }
  for (const std::string& spaced : split(text, ' ')) {
    const std::string word = without_outer_punctuation(spaced);
    for (std::string& piece : is_whole_model_name(word) ? std::vector{word} : plain_pieces(word)) {
      piece.erase(piece.find_last_not_of('.') + 1);
      if (!piece.empty()) words_.push_back({piece, lower(piece)});
    }
  }
}

const std::string& QuestionWords::operator[](std::size_t at) const {
  static const std::string none;
  return at < words_.size() ? words_[at].text : none;
}

bool QuestionWords::is(std::size_t at, std::initializer_list<std::string_view> choices) const {
  return is_one_of((*this)[at], choices);
}

bool QuestionWords::has(std::initializer_list<std::string_view> choices) const {
  return std::ranges::any_of(words_,
                             [&](const auto& word) { return is_one_of(word.text, choices); });
}

bool QuestionWords::is_numeric(std::size_t at) const { return digit_at((*this)[at], 0); }

bool QuestionWords::counts_traffic(std::size_t at) const {
  const std::string& noun = (*this)[at + 1];
  return is_one_of(noun.substr(0, noun.find('/')),
                   {"tok", "token", "tokens", "req", "requests", "queries", "users", "rpm", "tpm"});
}

std::string QuestionWords::run(std::size_t first, std::size_t count,
                               std::string_view separator) const {
  std::string joined;
  for (std::size_t step = 0; step < count; ++step) {
    if ((*this)[first + step].empty()) return {};
    if (step > 0) joined += separator;
    joined += words_[first + step].typed;
  }
  return joined;
}

std::string QuestionWords::take(std::size_t first, std::size_t count, std::string_view separator) {
  std::string joined = run(first, count, separator);
  for (std::size_t at = first; at < std::min(first + count, size()); ++at) words_[at].text.clear();
  return joined;
}

}  // namespace ecocompute
