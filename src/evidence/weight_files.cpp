#include "evidence/weight_files.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>

#include "core/text.hpp"
#include "io/gguf_file.hpp"
#include "report/document.hpp"

namespace ecocompute {
namespace {

std::optional<double> weights_in_safetensors(const fs::path& path) {
  constexpr std::uint64_t longest_header = 100 << 20;  // the format's own limit
  std::ifstream file(path, std::ios::binary);
  std::uint64_t length = 0;
  if (!file.read(reinterpret_cast<char*>(&length), sizeof length) || length > longest_header) {
    return std::nullopt;
  }
  std::string text(length, ' ');
  file.read(text.data(), std::ssize(text));
  // Not our Json: finding a key among a large model's tensors would be linear there.
  const auto header = nlohmann::json::parse(text, nullptr, false);
  if (!header.is_object()) return std::nullopt;
  double weights = 0;
  for (const auto& tensor : header) {
    if (!tensor.contains("shape") || !tensor.contains("dtype")) continue;
    if (tensor["dtype"] == "I32" || tensor["dtype"] == "U32" || tensor["dtype"] == "U8") {
      return std::nullopt;
    }
    double count = 1;
    for (const auto& extent : tensor["shape"])
      count *= extent.is_number() ? extent.get<double>() : 0;
    weights += count;
  }
  return weights > 0 && weights < 1e14 ? std::optional(weights) : std::nullopt;
}

}  // namespace

Json language_config(const fs::path& folder) {
  Json config = read_document(folder / "config.json");
  // A model with eyes or ears keeps it one or two levels down.
  for (const char* key : {"thinker_config", "llm_config", "language_config", "text_config"}) {
    if (find(config, key).is_object()) config = Json(config[key]);
  }
  return config;
}

std::optional<double> count_safetensors(const fs::path& folder) {
  std::vector<std::string> files;
  std::error_code unreadable;
  for (const auto& entry : fs::directory_iterator(folder, unreadable)) {
    const std::string name = entry.path().filename();
    if (name.starts_with("model") && name.ends_with(".safetensors") &&
        entry.is_regular_file(unreadable)) {
      files.push_back(name);
    }
  }
  double weights = 0;
  for (const std::string& name : files) {
    const bool of_whole_set = contains(name, "-of-")
                                  ? name.ends_with(fmt::format("{:05}.safetensors", files.size()))
                                  : files.size() == 1;
    const auto count = of_whole_set ? weights_in_safetensors(folder / name) : std::nullopt;
    if (!count) return std::nullopt;
    weights += *count;
  }
  return weights > 0 ? std::optional(weights / 1e9) : std::nullopt;
}

std::optional<ModelFacts> facts_from_gguf(const fs::path& file) {
  auto gguf = read_gguf_file(file);
  if (!gguf) return std::nullopt;
  const double total_b = static_cast<double>(gguf->weights.count()) / 1e9;
  const double experts = gguf->counts["expert_count"];
  ModelFacts facts{.counted_params_b = total_b, .mixture_of_experts = experts > 1};
  if (const double layers = gguf->counts["block_count"]; layers >= 1 && layers < 1e5) {
    facts.layers = static_cast<int>(layers);
  }
  if (const double used = gguf->counts["expert_used_count"]; used >= 1 && used < experts) {
    facts.active_b = total_b;
    for (const GgufTensor& tensor : gguf->weights.tensors) {
      if (!contains(tensor.name, "_exps.")) continue;
      *facts.active_b -= static_cast<double>(tensor.weights) / 1e9 * (1 - (used / experts));
    }
  }
  return facts;
}

}  // namespace ecocompute
