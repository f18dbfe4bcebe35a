// Everything that decides what a session measures, with every default filled in.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace ecocompute {

struct Arm {
  /// Unique in its plan, and safe as a folder name.
  std::string label;
  std::string precision;
  /// From --arm: a model, a base URL or a shell command, depending on the engine.
  std::optional<std::string> value;
  /// From --arm-start: the shell command that runs this arm's server.
  std::optional<std::string> start_command;
  /// From --arm-model: the name that this arm's server knows the model by.
  std::optional<std::string> served_model;
  /// From --arm-option: what this arm sets otherwise than the plan, by key.
  std::map<std::string, std::string> options;

  std::optional<std::string> option(const std::string& key) const {
    const auto found = options.find(key);
    return found == options.end() ? std::nullopt : std::optional(found->second);
  }
};

/// The protocol's workload, which level B demands.
inline constexpr int kProtocolTokens = 256;
inline constexpr int kProtocolIterations = 10;
inline constexpr int kProtocolMinimumRateHz = 10;

inline constexpr int kMostRepeats = 10000;
/// Over all arms and lengths. A session.json of more could not be read again.
inline constexpr int kMostRuns = 50000;

struct Plan {
  /// "llama.cpp", "transformers", "openai", "ollama", "command" or "worker".
  std::string engine;
  /// Empty until the engine has chosen its default.
  std::string model;
  std::optional<double> params_b;
  /// The baseline comes first.
  std::vector<Arm> arms;
  std::optional<std::string> worker_cmd;
  /// For the transformers engine: the user's interpreter, or a published stack to install.
  std::optional<std::string> python;
  std::optional<std::string> stack;
  std::optional<std::string> preset;
  /// CPU threads for an engine that takes a number; its own choice otherwise.
  std::optional<int> threads;

  int tokens = kProtocolTokens;
  int iterations = kProtocolIterations;
  int warmup = 2;
  int batch_size = 1;
  /// If not empty, every arm runs at each length and `tokens` is unused.
  std::vector<int> lengths;
  int context_length = 2048;
  int prompt_tokens = 32;

  int repeats = 4;
  std::optional<double> until_ci;
  int max_repeats = 30;
  std::uint32_t seed = 0;

  bool quality = true;
  std::optional<std::string> quality_text;
  std::optional<double> max_perplexity_increase;

  /// As asked, so possibly "auto".
  std::string sensor = "auto";
  /// Indices, UUIDs or UUID prefixes; empty means the first visible card.
  std::vector<std::string> devices;
  double sample_rate = 16;
  /// "cold" or "steady".
  std::string thermal = "cold";
  double cooldown = 120;
  double timeout = 600;
  bool allow_remote = false;

  const Arm& baseline() const { return arms.front(); }
  /// The model that a local engine loads for `arm`.
  const std::string& model_of(const Arm& arm) const { return arm.value ? *arm.value : model; }
  std::vector<int> output_lengths() const {
    return lengths.empty() ? std::vector{tokens} : lengths;
  }
};

inline constexpr std::string_view kSyntheticPrefix = "synthetic:";

/// Random weights in a real model's shape.
inline bool is_synthetic(std::string_view model) { return model.starts_with(kSyntheticPrefix); }

}  // namespace ecocompute
