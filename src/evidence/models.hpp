// What a model's name or folder tells of it, without the network.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace ecocompute {

struct ModelFacts {
  /// Shared by a model's tunes: "qwen2.5-3b". Empty for a bare size.
  std::string key;
  /// In billions, as the name has it: 7 for Qwen2-7B.
  std::optional<double> params_b;
  /// As counted, where known: 7.62 for Qwen2-7B.
  std::optional<double> counted_params_b;
  bool mixture_of_experts = false;
  /// The part of a mixture that one token uses.
  std::optional<double> active_b;
  std::optional<int> layers;
};

/// From a hub id, an Ollama tag, a file name or a size: "Qwen/Qwen3-30B-A3B", "llama3.1:8b",
/// "500M", "8x7B". A size that the name leaves open is absent.
ModelFacts facts_from_name(std::string_view name);

/// From config.json and the weights' sizes. Throws unreadable_input if there is no config.json.
ModelFacts facts_from_folder(const std::filesystem::path& folder);

/// From a folder, or from a GGUF file's tensors. Nothing for any other path.
std::optional<ModelFacts> facts_from_disk(const std::filesystem::path& path);

/// Lower case, without owner, folders or ".gguf".
std::string model_base_name(std::string_view name);

/// How many layers models of this size usually have.
double typical_layers(double params_b);

/// For a `ModelFacts::key`, where the table has one.
std::optional<std::string> hub_id_of(const std::string& key);

/// The hub id of a common dense model of about this size.
std::optional<std::string> example_model(double params_b);

}  // namespace ecocompute
