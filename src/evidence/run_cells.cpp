#include "evidence/run_cells.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "catalog/engine.hpp"
#include "core/text.hpp"

namespace ecocompute {
namespace {

/// The engine, where the versions name it and nothing of transformers.
std::string engine_among(const std::string& versions) {
  const auto names = [&](const char* package) { return contains(versions, package); };
  if (names("transformers=") || names("bitsandbytes=") || names("torchao=")) return "";
  if (names("vllm=") == names("llama.cpp=")) return "";
  return (names("vllm=") ? kVllm : kLlamaCpp).name;
}

/// The engine in the column `backend`, if it is one: that column may also say "CUDA" or the like.
std::string engine_as_backend(const CsvTable::Row& line) {
  const Engine engine = engine_named(line.text("backend").value_or(""));
  return engine.runtime ? engine.name : "";
}

/// Whether this is one of the words that tell transformers or vLLM not to quantize a model.
bool means_unquantized(const std::string& word) {
  static const auto words = split("none no false off auto unquantized baseline", ' ');
  return std::ranges::count(words, lower(word)) > 0;
}

}  // namespace

std::string precision_on(const CsvTable::Row& line) {
  std::string wide;
  Precision narrow;
  bool unquantized = false;
  for (const char* column : {"precision", "quantization", "dtype"}) {
    unquantized = unquantized || means_unquantized(std::string(line.typed(column)));
    const auto typed = line.text(column);
    if (!typed || means_unquantized(*typed)) continue;
    const Precision spelt(replace_all(lower(*typed), "torch.", ""));
    if (spelt.is_unquantized()) {
      if (wide.empty()) wide = spelt.name;
    } else if (narrow.empty()) {
      narrow = spelt;
    } else if (spelt == kAwq || spelt == kGptq) {
      // One column has the width and the other the method.
      if (!narrow.is_recognized() && narrow.named_bits() == 4) narrow = spelt;
      if (narrow == kInt8) narrow = replace_all(spelt.name, kInt4.name, kInt8.name);
    }
  }
  // A quantized model's dtype is only that of its arithmetic.
  if (!narrow.empty()) return narrow.name;
  return wide.empty() && unquantized ? kAny16Bit.name : wide;
}

bool says_yes(const CsvTable::Row& line, const char* column) {
  const std::string word = lower(line.text(column).value_or(""));
  return !word.empty() && word != "false" && word != "no" && word != "n" && word != "off" &&
         parse_number(word) != 0;
}

std::string engine_implied(const CsvTable::Row& line, const std::string& versions) {
  const std::string engine = engine_among(versions);
  return engine.empty() ? engine_as_backend(line) : engine;
}

std::string options_on(const CsvTable::Row& line) {
  std::string options = line.text("options").value_or("");
  for (const std::string key : {"flash_attention", "kv_cache", "threads"}) {
    if (const auto value = line.text(key); value && !contains(options, key + "="))
      options += fmt::format("{}{}={}", options.empty() ? "" : ",", key, lower(*value));
  }
  return options;
}

}  // namespace ecocompute
