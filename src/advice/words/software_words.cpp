// Reads the formats and the engine from a question in words.
#include <algorithm>
#include <map>

#include "advice/words/names.hpp"
#include "base/text.hpp"
#include "catalog/engine.hpp"
#include "catalog/fits.hpp"
#include "catalog/format_words.hpp"
#include "catalog/model.hpp"

namespace ecocompute {
namespace {

/// "UD Q4 K XL" has the most.
constexpr std::size_t kMostWordsInFormat = 4;
constexpr std::size_t kMostWordsInEngine = 3;

/// The names of formats by where they begin.
using FormatsInWords = std::map<std::size_t, std::string>;

/// The type of the KV cache that the words name, if they can be one. A type of llama.cpp's that is
/// not modelled is passed on to be refused, since it would pass for the format of the weights.
std::string cache_type_in(const std::string& run, const Engine& engine) {
  if (run.empty() || parse_number(run)) return {};
  const auto bits = Precision(run) == kInt8 ? std::optional(8) : bare_width(run);
  if (bits == 8) return name_of(engine.batches_continuously() ? CacheType::fp8 : CacheType::q8_0);
  if (bits == 4) return name_of(CacheType::q4_0);
  const std::string type = cache_type_spelling(run);
  const bool is_type =
      is_one_of(type, {"f16", "q8_0", "q4_0", "fp8", "q4_1", "q5_0", "q5_1", "iq4_nl"});
  return is_type ? type : "";
}

/// Takes the type from "q8_0 KV cache", "8 bit KV cache" or "KV cache in fp8".
void take_cache_type(QuestionWords& words, const Engine& engine, SettingTexts& found) {
  const auto is_cache = [&](std::size_t at) {
    return words.is(at, {"kv", "cache", "kv-cache", "kv_cache", "kvcache"});
  };
  for (std::size_t first = 0; first < words.size(); ++first) {
    if (!is_cache(first)) continue;
    std::size_t next = first + 1;
    while (is_cache(next) || words.is(next, {"in", "at", "type"})) ++next;
    const std::size_t count_before = words.is(first - 1, {"bit", "bits"}) ? 2 : 1;
    const std::size_t count_after = words.is(next + 1, {"bit", "bits"}) ? 2 : 1;
    const std::string before = cache_type_in(words.run(first - count_before, count_before), engine);
    const std::string after = cache_type_in(words.run(next, count_after), engine);
    // In "q4 kv cache at q8" the first is the format of the weights.
    const bool is_after = !after.empty() && (!is_cache(next - 1) || before.empty());
    if (!is_after && before.empty()) continue;
    found["kv-cache"] = {is_after ? after : before};
    const std::size_t start = is_after ? first : first - count_before;
    words.take(start, next + (is_after ? count_after : 0) - start);
    return;
  }
}

/// Takes a name, unless it is one that the asker does not want, as in "not AWQ".
std::string take_wanted(QuestionWords& words, std::size_t first, std::size_t count) {
  if (!words.is(first - 1, {"not", "no", "without", "except", "avoid"}))
    return words.take(first, count);
  words.pass_over(words.take(first - 1, count + 1));
  return {};
}

/// What only looks like a format, such as "nf5", is passed on as one, to be refused rather than
/// answered for another.
bool looks_like_a_format(const std::string& word) {
  const std::string stem = word.substr(0, word.find_first_of("0123456789"));
  return stem.empty() ? word.ends_with("bit") && !model_named(word).params_b
                      : stem != word && is_one_of(stem, {"int", "fp", "nf", "q", "iq", "mxfp"}) &&
                            !model_named(word).params_b;
}

bool is_format_run(const QuestionWords& words, std::size_t first, std::size_t count) {
  const std::string run = words.run(first, count);
  const std::string& last = words[first + count - 1];
  // A bare number is more likely a count, "half" is mostly English, and "4 w" is a power.
  if (run.empty() || (parse_number(last) && last != "0") || last == "w" ||
      (last == "half" && !words.is(first - 1, {"in", "at"})) ||
      words.is(first, {"w", "quant", "quants"}))
    return false;
  if (!format_meanings(run).empty()) return true;
  if (count == 2) return last == "bpw" && is_uncovered_format(run);
  return count == 1 && (is_uncovered_format(run) || looks_like_a_format(last));
}

FormatsInWords take_format_runs(QuestionWords& words) {
  FormatsInWords found;
  for (std::size_t count = kMostWordsInFormat; count >= 1; --count) {
    for (std::size_t first = 0; first < words.size(); ++first) {
      if (!is_format_run(words, first, count)) continue;
      if (std::string format = take_wanted(words, first, count); !format.empty())
        found[first] = std::move(format);
    }
  }
  return found;
}

bool is_method_word(const std::string& word) {
  return is_one_of(lower(word), {"gguf", "mlx", "bnb", "bitsandbytes"});
}

std::string take_engine(QuestionWords& words) {
  for (std::size_t count = kMostWordsInEngine; count >= 1; --count) {
    for (std::size_t first = 0; first < words.size(); ++first) {
      const std::string run = words.run(first, count);
      // "MLX" and "bnb" may be part of a format's name, and are read with the formats.
      if (!is_name_of_an_engine(run) || (count == 1 && is_method_word(run))) continue;
      if (std::string engine = take_wanted(words, first, count); !engine.empty()) return engine;
    }
  }
  return {};
}

/// "gguf", "mlx" and "bnb" tell the engine, unless a format of another engine stands against them.
/// Returns that engine's name, or nothing.
std::string take_engine_of_method(FormatsInWords& formats) {
  for (const auto& [at, word] : formats) {
    if (!is_method_word(word)) continue;
    const Engine engine = home_engine(format_meanings(word).front()).value();
    const auto is_foreign = [&](const auto& other) {
      const auto meanings = format_meanings(other.second, engine);
      return !meanings.empty() && !meanings[0].is_16_bit() && home_engine(meanings[0]) != engine;
    };
    if (std::ranges::any_of(formats, is_foreign)) return {};
    formats.erase(std::size_t{at});
    return engine.name;
  }
  return {};
}

/// "4-bit, in AWQ" is AWQ.
void drop_needless_widths(FormatsInWords& formats) {
  const FormatsInWords all = formats;
  std::erase_if(formats, [&](const auto& each) {
    const auto bits = bare_width(each.second);
    return bits && std::ranges::any_of(all, [&](const auto& other) {
             return !bare_width(other.second) && Precision(other.second).named_bits() == bits;
           });
  });
}

/// Takes the baseline from "Q4_K_M vs Q8_0". Formats that cannot be paired so stay a list.
std::string take_baseline(FormatsInWords& formats, const QuestionWords& words,
                          const Engine& engine) {
  if (formats.size() != 2) return {};
  const auto [at, baseline] = *formats.rbegin();
  const auto ours = format_meanings(formats.begin()->second, engine);
  const auto theirs = format_meanings(baseline, engine);
  const auto pairs_with_it = [&](const Precision& format) {
    return format.is_gguf() == theirs[0].is_gguf();
  };
  if (!words.is(at - 1, {"vs", "versus", "against"}) || theirs.size() != 1 ||
      std::ranges::none_of(ours, pairs_with_it))
    return {};
  formats.erase(at);
  return baseline;
}

/// 16 bits are what the others are compared with, unless the question is about them alone.
void drop_16_bits(FormatsInWords& formats, const QuestionWords& words) {
  const auto is_unquantized = [](const auto& each) {
    const auto meanings = format_meanings(each.second);
    return meanings.size() == 1 && meanings[0].is_unquantized();
  };
  bool asks_for_a_change = words.has({"vs", "versus", "against", "than", "best", "which", "rank"});
  for (std::size_t at = 0; at < words.size(); ++at)
    asks_for_a_change = asks_for_a_change || words[at].starts_with("quanti");
  if (asks_for_a_change || !std::ranges::all_of(formats, is_unquantized))
    std::erase_if(formats, is_unquantized);
}

}  // namespace

void take_software(QuestionWords& words, SettingTexts& found) {
  std::string engine = take_engine(words);
  take_cache_type(words, engine_named(engine), found);
  FormatsInWords formats = take_format_runs(words);
  if (engine.empty()) engine = take_engine_of_method(formats);
  // Beside such an engine, "gguf" adds nothing.
  if (engine_named(engine).runs_gguf() || !engine_inside(engine_named(engine)).empty())
    std::erase_if(formats, [](const auto& each) { return lower(each.second) == "gguf"; });
  if (!engine.empty()) found["engine"] = {engine};
  drop_16_bits(formats, words);
  drop_needless_widths(formats);
  if (std::string baseline = take_baseline(formats, words, engine_named(engine)); !baseline.empty())
    found["baseline"] = {std::move(baseline)};
  for (auto& [at, format] : formats) found["precision"].push_back(std::move(format));
}

}  // namespace ecocompute
