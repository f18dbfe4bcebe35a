#include "catalog/stated_format.hpp"

#include <algorithm>
#include <vector>

#include "base/text.hpp"
#include "catalog/format_words.hpp"
#include "catalog/gguf_names.hpp"
#include "catalog/model.hpp"

namespace ecocompute {
namespace {

std::string last_part_of_name(const std::string& name) { return name.substr(name.rfind('/') + 1); }

/// In capitals, with those of its owner or its folder.
std::vector<std::string> words_in_checkpoint_name(const std::string& name) {
  const std::size_t last = name.rfind('/');
  const std::size_t owner =
      last == std::string::npos || last == 0 ? 0 : name.rfind('/', last - 1) + 1;
  std::string text = replace_all(upper(name.substr(owner)), "-BIT", "BIT");
  std::ranges::replace_if(text, [](char c) { return contains("_./:@ ", {&c, 1}); }, '-');
  return split(text, '-');
}

/// Whether a word of a name gives a format or a width, as "W4A16", "NF4", "4BIT" and "Q4" do.
bool tells_a_format(const std::string& word) {
  if (word.size() < 2 || word.find_first_of("123456789") == std::string::npos) return false;
  if (is_uncovered_format(word)) return true;
  const bool may_be = word.ends_with("BIT") || word.starts_with("INT") || word.starts_with("NF") ||
                      word.starts_with("IQ") || (word[0] == 'Q' && word[1] <= '9') ||
                      (word[0] == 'W' && contains(word, "A"));
  const auto meanings = may_be ? format_meanings(word) : std::vector<Precision>{};
  return !meanings.empty() && !meanings[0].is_unquantized();
}

}  // namespace

bool is_ollama_tag(const std::string& name) {
  return contains(name, ":") && !contains(name, "/") && !is_synthetic(name);
}

bool is_gguf_name(const std::string& name) {
  return contains(lower(last_part_of_name(name)), "gguf");
}

bool is_mlx_name(const std::string& name) {
  return !is_gguf_name(name) && !is_ollama_tag(name) &&
         std::ranges::count(words_in_checkpoint_name(name), "MLX") > 0;
}

std::string checkpoint_format_in_name(const std::string& name) {
  const std::vector<std::string> words = split(replace_all(upper(name), "_", "-"), '-');
  const auto has = [&](const char* word) { return std::ranges::count(words, word) > 0; };
  if (has("GPTQ") && has("INT8")) return "GPTQ_INT8";
  for (const char* format : {"NVFP4", "MXFP4", "AWQ", "GPTQ"}) {
    if (has(format)) return format;
  }
  // Beside these, FP8 is the format of the cache or of the activations.
  return has("FP8") && !has("KV") && !contains(upper(name), "W4") ? "FP8" : "";
}

std::string format_words_in_name(const std::string& name) {
  // Ollama writes a format after a colon, and LM Studio after an at sign.
  const std::string last_part =
      replace_all(replace_all(last_part_of_name(name), ":", "-"), "@", "-");
  const bool is_gguf = is_ollama_tag(name) || is_gguf_name(name);
  const std::vector<std::string> words = words_in_checkpoint_name(last_part);
  const auto has = [&](const char* word) { return std::ranges::count(words, word) > 0; };
  if (has("GPTQ") && has("8BIT")) return "GPTQ_INT8";
  if (std::string format = is_gguf ? "" : checkpoint_format_in_name(last_part); !format.empty())
    return format;
  if (const Precision stated = precision_in_name(last_part); stated.is_gguf()) return stated.name;
  // NVIDIA calls its NVFP4 checkpoints FP4, and Google trains Gemma's QAT files for Q4_0.
  if (has("FP4") && !is_gguf) return has("BNB") ? "FP4" : kNvfp4.name;
  if (has("QAT") && is_ollama_tag(name) && words[0].starts_with("GEMMA")) return kQ4_0.name;
  const auto word = std::ranges::find_if(words, tells_a_format);
  if (word == words.end()) return {};
  if (is_mlx_name(name)) return "MLX-" + lower(*word);
  if (has("BNB")) return "bnb-" + lower(*word);
  // A checkpoint that is published in INT8 is for a server, and not of bitsandbytes.
  if (*word == "INT8") return is_gguf ? "8bit" : kW8A8.name;
  return lower(*word);
}

std::string stated_format_words(const Model& model) {
  return model.stored_format.empty() ? format_words_in_name(model.name) : model.stored_format;
}

Precision stated_format(const Model& model) {
  const std::string words = stated_format_words(model);
  const auto meanings = words.empty() ? std::vector<Precision>{} : format_meanings(words);
  return meanings.size() == 1 && !meanings[0].is_unquantized() ? meanings[0] : Precision();
}

}  // namespace ecocompute
