#include "advice/words/amounts.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "catalog/card.hpp"
#include "catalog/typed_card.hpp"

namespace ecocompute {
namespace {

using WordChoices = std::initializer_list<std::string_view>;

// Each take_ function returns the amount as it was typed, or an empty text.

/// Takes "2 million tokens a day" or "50m tokens/day".
std::string take_tokens_per_day(QuestionWords& words) {
  for (std::size_t at = 1; at < words.size(); ++at) {
    const bool is_spelt_out = words[at] == "tokens" && words[at + 2] == "day";
    if (!is_spelt_out && words[at] != "tokens/day") continue;
    const std::size_t first =
        words.is(at - 1, {"thousand", "million", "billion"}) ? at - 2 : at - 1;
    if (!words.is_numeric(first)) continue;
    words.take(at, is_spelt_out ? 3 : 1);
    return words.take(first, at - first);
  }
  return {};
}

/// Where the count stands that follows the keyword at `at`.
std::optional<std::size_t> count_after(const QuestionWords& words, std::size_t at) {
  std::size_t next = at + 1;
  while (words.is(next, {"size", "length", "len", "window", "of", "is"})) ++next;
  if (!words.is_numeric(next) || words[next].ends_with('b') || contains(words[next], "bit") ||
      contains(words[next], "x"))
    return std::nullopt;
  return next;
}

/// Where the length stands that leads to the keyword at `at`, as in "32k context" and "2000 token
/// prompts". `after` is its rival on the keyword's other side.
std::optional<std::size_t> count_before(const QuestionWords& words, std::size_t at,
                                        std::optional<std::size_t> after) {
  constexpr double least_bare_length = 16;
  std::size_t first = at;
  while (words.is(first - 1, {"token", "tokens", "of"})) --first;
  if (!words.is_numeric(--first)) return std::nullopt;
  const std::string& word = words[first];
  const bool is_marked = word.ends_with('k') || is_one_of(word, {"1m", "2m", "10m"}) ||
                         words[first + 1].starts_with("token");
  if (!is_marked && (after || parse_number(word) < least_bare_length || find_card(word)))
    return std::nullopt;
  // In "context 8k prompt 512" the 8k is the context's.
  const bool is_anothers =
      after && !find_card(words[*after]) &&
      words.is(first - 1, {"ctx", "context", "prompt", "prompts", "input", "output", "of"});
  return is_anothers ? std::nullopt : std::optional(first);
}

/// Takes the number that goes with a keyword, as in "batch 8", "batch size of 8", "bs8",
/// "batch-size=8" and "8k context".
std::string take_count_by_keyword(QuestionWords& words, WordChoices keywords) {
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::size_t digits = std::min(words[i].find_first_of("0123456789"), words[i].size());
    std::string keyword = replace_all(replace_all(words[i].substr(0, digits), "-", ""), "_", "");
    if (!is_one_of(keyword, keywords)) continue;
    if (digits < words[i].size()) return words.take(i).substr(digits);
    const auto after = count_after(words, i);
    const auto before = keyword.starts_with('b') ? std::nullopt : count_before(words, i, after);
    if (!before && !after) continue;
    const std::size_t at = before ? *before : *after;
    std::string count = words[at];
    words.take(std::min(i, at), std::max(i, at) - std::min(i, at) + 1);
    if (before && words.is(i + 1, {"length", "window", "size"})) words.take(i + 1);
    return count;
  }
  return {};
}

/// Takes "200 W" or "64GB", if one of the `cues` stands within two words of it or there are none.
std::string take_amount(QuestionWords& words, WordChoices units, WordChoices cues) {
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::size_t end = std::min(words[i].find_first_not_of("0123456789."), words[i].size());
    const std::size_t last = end == words[i].size() ? i + 1 : i;
    if (end == 0 ||
        !is_one_of(last == i ? replace_all(words[i].substr(end), "-", "") : words[last], units))
      continue;
    bool is_cued = cues.size() == 0;
    for (std::size_t near = i < 2 ? 0 : i - 2; near <= last + 2 && !is_cued; ++near) {
      is_cued = words.is(near, cues);
      // A cue beyond another amount is that one's.
      if (!is_cued && near > last && (words.is_numeric(near) || words[near] == "vram")) break;
      if (is_cued) words.take(near);
    }
    if (is_cued) return words.take(i, last - i + 1).substr(0, end);
  }
  return {};
}

/// Takes a number that stands before its unit, as in "4 req/s", "4 requests per second" or "32
/// concurrent".
std::string take_number_before(QuestionWords& words, WordChoices units) {
  for (std::size_t i = 0; i < words.size(); ++i) {
    const bool spelt_out =
        words.is(i + 1, {"requests", "req"}) && words.is(i + 3, {"second", "sec"});
    if (!parse_number(words[i]) || !is_one_of(spelt_out ? "requests/s" : words[i + 1], units))
      continue;
    const bool has_noun = words.is(i + 2, {"users", "requests"});
    words.take(i + 1, spelt_out ? 3 : 1 + (has_noun ? 1 : 0));
    return words.take(i);
  }
  return {};
}

/// Takes "8 GPUs", "two cards" or "tp 4".
std::string take_count_of_cards(QuestionWords& words) {
  for (std::size_t i = 0; i < words.size(); ++i) {
    const auto count = count_of_cards(words[i]);
    if (!count || !words.is(i + 1, {"gpus", "cards"})) continue;
    words.take(i, 2);
    return std::to_string(*count);
  }
  return take_count_by_keyword(words, {"tp", "tensorparallelsize"});
}

/// Takes a lone "32k" or "32k tokens", but not "50k requests" or "100k tokens per hour".
std::string take_lone_context(QuestionWords& words) {
  for (std::size_t at = 0; at < words.size(); ++at) {
    const std::string& word = words[at];
    const bool is_length =
        !words.counts_traffic(at) ||
        (words[at + 1] == "tokens" && !words.is(at + 2, {"per", "a", "an", "each", "every"}));
    if (is_length && word.ends_with('k') && parse_number(word.substr(0, word.size() - 1)))
      return lower(words.take(at));
  }
  return {};
}

/// Fills the setting from `take`, unless earlier words have filled it.
void keep_amount(SettingTexts& found, const char* setting, const auto& take) {
  if (found.contains(setting)) return;
  if (std::string amount = take(); !amount.empty()) found[setting] = {std::move(amount)};
}

}  // namespace

void take_amounts(QuestionWords& words, SettingTexts& found) {
  const auto by_keyword = [&](const char* setting, WordChoices keywords) {
    keep_amount(found, setting, [&] { return take_count_by_keyword(words, keywords); });
  };
  const auto by_unit = [&](const char* setting, WordChoices units, WordChoices cues) {
    keep_amount(found, setting, [&] { return take_amount(words, units, cues); });
  };
  const auto by_noun = [&](const char* setting, WordChoices nouns) {
    keep_amount(found, setting, [&] { return take_number_before(words, nouns); });
  };
  if (const std::string rating = take_amount(words, {"w", "watt", "watts"}, {"psu", "supply"});
      !rating.empty())
    words.pass_over(rating + " W power supply");
  by_unit("host-watts", {"w", "watt", "watts"}, {"host", "system", "machine"});
  by_unit("power-limit", {"w", "watt", "watts"}, {});
  by_unit("ram-gb", {"g", "gb", "gib", "gigs"}, {"ram", "ddr4", "ddr5", "system"});
  keep_amount(found, "tokens-per-day", [&] { return take_tokens_per_day(words); });
  by_noun("rate", {"rps", "qps", "req/s", "req/sec", "requests/s", "requests/sec"});
  by_unit("rate", {"rps", "qps", "req/s"}, {});
  by_keyword("prompt-tokens", {"prompt", "prompts", "input", "inputs", "isl"});
  by_keyword("tokens", {"output", "outputs", "osl", "answer", "answers", "reply", "replies"});
  by_noun("batch-size", {"concurrent", "parallel", "simultaneous", "users", "streams"});
  by_keyword("batch-size", {"batch", "batchsize", "bs", "concurrency"});
  by_keyword("context-length", {"ctx", "context", "contextlength", "ctxsize", "numctx",
                                "maxmodellen", "seq", "seqlen", "sequence"});
  keep_amount(found, "cards", [&] { return take_count_of_cards(words); });
}

void take_remaining_amounts(QuestionWords& words, SettingTexts& found) {
  keep_amount(found, "batch-size", [&] { return take_count_by_keyword(words, {"b"}); });
  // Any other size may be that of a file or of the RAM.
  if (!found.contains("gpu")) {
    keep_amount(found, "memory-gb",
                [&] { return take_amount(words, {"g", "gb", "gib", "gigs"}, {"vram"}); });
  }
  keep_amount(found, "context-length", [&] { return take_lone_context(words); });
}

}  // namespace ecocompute
