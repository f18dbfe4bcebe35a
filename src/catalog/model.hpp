// A language model: its size, and the shape that decides its bytes and its arithmetic. All of it
// comes from the name and data/models.csv, without the network.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace ecocompute {

/// Counts of weights are in billions. A model whose `params_b` is absent has no shape until
/// `at_size` gives it one. What is not known of a shape is typical of the model's size.
struct Model {
  /// The name as it was typed or stored. It is empty for a bare size, such as "7B".
  std::string name;
  /// The name that a model's fine-tunes and files share, such as "qwen2.5-3b". It is empty for a
  /// bare size, and for a size that the name rules out.
  std::string key;
  /// Its id on the Hugging Face hub, if the table has one.
  std::string hub_id;
  /// The nominal size, which published tables use: 7 for Qwen2-7B.
  std::optional<double> params_b;
  /// Whether `total_b` and `layers` come from the table or from the model's own files.
  bool counted = false;
  /// Whether the sizes of its attention and its embeddings are known too, and not guessed.
  bool shape_known = false;
  bool mixture_of_experts = false;
  /// Whether all its published files keep the experts in MXFP4, whatever they are called.
  bool experts_in_mxfp4 = false;
  /// The longest context that it was made for, in tokens.
  std::optional<int> context_limit;

  /// The true count of its weights: 7.62 for Qwen2-7B.
  double total_b = 0;
  /// The weights that one token uses, which are fewer only in a mixture of experts.
  double active_b = 0;
  double layers = 0;
  /// The number of attention heads times their size, for queries and for keys.
  double query_width = 0;
  double kv_width = 0;
  double kv_heads = 8;
  /// The share of the layers that see the whole context; the others see `window` tokens.
  double full_attention = 1;
  double window = 0;
  /// The size of one embedding matrix. There are two unless they are tied.
  double embedding_b = 0;
  bool tied = false;
  /// Of a mixture's experts, the share that one token picks; 0 for a dense model.
  double expert_share = 0;

  /// This model with the nominal size `size_b`, which must be above 0, and with its whole shape
  /// filled in. What was known of the model is kept if `size_b` is near its own size.
  Model at_size(double size_b) const;
  /// This model as a mixture of experts, for when other evidence than its name says that it is one.
  /// The model must have a size.
  Model as_mixture() const;
};

/// From a hub id, an Ollama tag, a file's name, a synthetic shape or a size: "Qwen/Qwen3-30B-A3B",
/// "llama3.1:8b", "synthetic:qwen2-7b", "500M", "8x7B". A size that the name leaves open is absent.
Model model_named(std::string_view name);

/// A dense model that is typical of this size.
inline Model typical_model(double params_b) { return Model().at_size(params_b); }

/// The model's name in lower case, without the owner, folders or ".gguf".
std::string model_base_name(std::string_view name);

/// The hub id of a common dense model of about this size.
std::optional<std::string> example_model(double params_b);

inline constexpr std::string_view kSyntheticPrefix = "synthetic:";

/// Whether the name asks for random weights in a real model's shape.
inline bool is_synthetic(std::string_view model) { return model.starts_with(kSyntheticPrefix); }

}  // namespace ecocompute
