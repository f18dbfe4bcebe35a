#include "advice/asked_formats.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "advice/comparisons/scope.hpp"
#include "base/text.hpp"
#include "catalog/format_words.hpp"
#include "catalog/stated_format.hpp"
#include "catalog/support.hpp"

namespace ecocompute {
namespace {

using Meanings = std::vector<Precision>;

Engine usual_engine_for(const Precision& format) {
  return format.is_fp8() ? kVllm : home_engine(format).value_or(kVllm);
}

/// The engine that the question names or implies; empty if it leaves that open.
Engine engine_in_question(const Question& question) {
  Engine engine = question.engine;
  if (engine.empty()) engine = engine_of_stack(question.stack);
  if (engine.empty()) engine = implied_engine(question);
  if (engine.empty() && !question.baseline.is_16_bit())
    engine = usual_engine_for(question.baseline);
  return engine;
}

/// Keeps the meanings that `holds` is true of, unless that would leave none.
void prefer(Meanings& meanings, const auto& holds) {
  if (std::ranges::any_of(meanings, holds)) std::erase_if(meanings, std::not_fn(holds));
}

/// A model that comes only in certain files has only their formats.
Meanings published_meanings(const Meanings& meanings, const Model& model) {
  Meanings published;
  const auto resembles = [&](const Precision& format) {
    return std::ranges::any_of(meanings, [&](const Precision& meaning) {
      return meaning.named_bits() == format.named_bits() && meaning.is_gguf() == format.is_gguf();
    });
  };
  for (const Precision* format : {&kMxfp4Moe, &kMxfp4}) {
    if (model.experts_in_mxfp4 && resembles(*format)) published.push_back(*format);
  }
  for (const ModelFile& file : model.files) {
    if (model.has_only_files && !model.experts_in_mxfp4 && resembles(file.precision))
      published.push_back(file.precision);
  }
  return published.empty() ? meanings : published;
}

/// Leaves out what the asker can hardly mean.
Meanings likely_meanings(Meanings meanings, const Question& question, const Engine& engine) {
  if (meanings.size() < 2) return meanings;
  const Card& card = question.card;
  meanings = published_meanings(meanings, question.model);
  prefer(meanings, [&](const Precision& format) {
    const Engine usual = engine.runtime ? engine : usual_engine_for(format);
    // Without FP4 arithmetic, people take an integer format of the same width.
    const bool is_emulated =
        format == kNvfp4 && nvidia_generation(card.arch) < NvidiaGeneration::blackwell;
    const bool is_unusual = !engine.runtime && usual.runtime != Runtime::llama_cpp &&
                            (usually_runs_llama_cpp(card) ||
                             (usual == kTransformers && question.model.mixture_of_experts));
    return !is_emulated && !is_unusual && !why_unsupported(usual, format, card);
  });
  return meanings;
}

[[noreturn]] void refuse_unknown_format(const std::string& typed, const Engine& engine) {
  if (is_uncovered_format(typed)) {
    throw usage_error(fmt::format("there is no data on the format '{}'", typed),
                      "Ask about a format of a similar size, such as Q4_K_M or AWQ for 4 bits.");
  }
  std::vector<std::string> names{"AWQ", "GPTQ", kNvfp4.name, kMlx4Bit.name};
  for (const Precision& each : measurable_precisions()) names.push_back(each.name);
  for (const Precision& each : engine.usual_precisions()) names.push_back(each.name);
  const auto likely = closest_match(typed, names);
  throw usage_error(
      fmt::format("unknown format '{}'", typed),
      fmt::format(
          "{}Name a format such as Q4_K_M, Q8_0, AWQ, FP8 or NF4, or a width such as 4-bit.",
          likely ? "Did you mean " + *likely + "? " : ""));
}

/// Servers and users' own workers have formats of their own, which pass unless they are typos.
bool may_be_engines_own(const std::string& typed, const Engine& engine) {
  const Precision format(typed);
  if (is_uncovered_format(typed) && engine.runtime) return false;
  if (format.is_recognized()) return true;
  if (engine.empty() || (engine.runtime && !engine.batches_continuously())) return false;
  std::vector<std::string> usual{"AWQ", "GPTQ", kFp16.name, kBf16.name};
  for (const Precision& each : engine.usual_precisions()) usual.push_back(each.name);
  return format.bits || !closest_match(format.name, usual);
}

/// The meanings, and whether they only spell the word otherwise.
std::pair<Meanings, bool> find_meanings(const std::string& typed, const Question& question,
                                        const Advisor& advisor) {
  const Engine engine = engine_in_question(question);
  Meanings meanings = format_meanings(typed, engine);
  const auto is_in_row = [name = Precision(typed).name](const Measurement& row) {
    return row.conditions.precision == name;
  };
  bool is_exact = meanings.size() == 1 && spelt_format(typed);
  // The user's own results may be stored under a loose word.
  if (!is_exact && !spelt_format(typed) &&
      (std::ranges::any_of(advisor.evidence().measurements, is_in_row) ||
       (meanings.empty() && may_be_engines_own(typed, question.engine)))) {
    meanings = {typed};
    is_exact = true;
  }
  if (meanings.empty()) refuse_unknown_format(typed, engine);
  if (meanings[0] == kFp32) {
    throw usage_error("FP32 is not quantized, and advice covers nothing wider than 16 bits",
                      "Name a format such as FP16, FP8, Q4_K_M or NF4.");
  }
  meanings = likely_meanings(std::move(meanings), question, engine);
  for (Precision& meaning : meanings) meaning = question.engine.resolve(meaning);
  return {std::move(meanings), is_exact};
}

void note_meanings(const std::string& typed, const Meanings& meanings, bool is_exact,
                   Question& question) {
  if (meanings.size() > 1) {
    question.add_reading(
        fmt::format("'{}' may mean several formats, so they are compared.", one_line(typed)));
  } else if (!is_exact) {
    question.add_reading(reading_note(typed, meanings[0].name));
  } else if (meanings[0] == kFp4) {
    question.add_reading("FP4 is the format of bitsandbytes. NVFP4 and MXFP4 are other formats.");
  }
}

}  // namespace

std::vector<Precision> read_formats(const std::string& typed, Question& question,
                                    const Advisor& advisor) {
  auto [meanings, is_exact] = find_meanings(typed, question, advisor);
  note_meanings(typed, meanings, is_exact, question);
  return std::move(meanings);
}

Precision read_one_format(const char* setting, const std::string& typed, Question& question,
                          const Advisor& advisor, const std::string& beside) {
  auto [meanings, is_exact] = find_meanings(typed, question, advisor);
  const Meanings others = format_meanings(beside, engine_in_question(question));
  prefer(meanings, [&](const Precision& format) {
    return std::ranges::any_of(others, [&](const Precision& other) {
      return !other.is_16_bit() && usual_engine_for(other) == usual_engine_for(format);
    });
  });
  prefer(meanings, [stated = stated_format(question.model)](const Precision& format) {
    return format == stated;
  });
  const auto meaning = conventional_meaning(meanings, engine_in_question(question));
  if (!meaning) throw several_meanings(setting, typed, meanings);
  note_meanings(typed, {*meaning}, is_exact, question);
  return *meaning;
}

std::vector<Precision> read_formats_to_search(const std::string& typed, Question& question,
                                              const Advisor& advisor) {
  auto [meanings, is_exact] = find_meanings(typed, question, advisor);
  if (meanings.size() > 1) {
    const Engine likeliest = advisor.likeliest_engine(question);
    for (const Engine& engine : {likeliest.runs_gguf() ? kLlamaCpp : likeliest, kLlamaCpp})
      prefer(meanings, [&](const Precision& format) { return usual_engine_for(format) == engine; });
  }
  note_meanings(typed, meanings, is_exact, question);
  return std::move(meanings);
}

std::string read_stated_format(Question& question) {
  std::string words = stated_format_words(question.model);
  if (words.empty()) return words;
  const Engine engine = engine_in_question(question);
  const Meanings meanings = format_meanings(words, engine);
  if (meanings.empty()) {
    question.add_reading(fmt::format(
        "There is no data on {}, the model's own format, so this is for others.", one_line(words)));
    return {};
  }
  const auto runs = [&](const Precision& format) {
    const Engine in = engine.empty() ? usual_engine_for(format) : engine;
    return !format.is_unquantized() && in.resolve(format) != question.baseline &&
           !why_unsupported(in, in.resolve(format), question.card);
  };
  return std::ranges::any_of(meanings, runs) ? words : "";
}

}  // namespace ecocompute
