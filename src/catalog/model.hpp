// A language model: its size, and the shape that decides its bytes and its arithmetic. Here it
// comes from the name and data/models.csv alone; formats/weight_files.hpp reads a model's files.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "catalog/precision.hpp"

namespace ecocompute {

/// Where a model's shape comes from: what is typical of its size, data/models.csv, or its own
/// config.json or GGUF header.
enum class Shape { guessed, known, read };

constexpr const char* name_of(Shape shape) {
  if (shape == Shape::known) return "known";
  return shape == Shape::read ? "read" : "guessed";
}

/// A GGUF file of a model that really exists.
struct ModelFile {
  /// Its path in its repository or folder; for a split file, that of the first part.
  std::string name;
  Precision precision;
  /// Its size in 10^9 bytes, over all its parts.
  double gb = 0;
};

/// Counts of weights are in billions, and leave out any vision or audio encoder. A model whose
/// `params_b` is absent has no shape until `at_size` gives it one.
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
  Shape shape = Shape::guessed;
  /// Why the model's own files gave no shape, as a clause. It is empty if none were tried.
  std::string why_unread;
  /// Whether `total_b` and `layers` are its own. Files can give those where the rest is guessed.
  bool counted = false;
  bool mixture_of_experts = false;
  /// Whether all its published files keep the experts in MXFP4, whatever they are called.
  bool experts_in_mxfp4 = false;
  /// The longest context that it was made for, in tokens.
  std::optional<int> context_limit;

  /// The true count of its weights: 7.62 for Qwen2-7B.
  double total_b = 0;
  /// All weights but the experts that a token does not pick.
  double active_b = 0;
  /// The size of one embedding matrix. There are two unless they are tied.
  double embedding_b = 0;
  bool tied = false;
  /// Further tables of which a token reads only one row, such as Gemma's embeddings for each layer.
  double lookup_b = 0;

  double layers = 0;
  /// The layers that attend to the whole context, those that attend to the last `window` tokens at
  /// most, and those that keep a state of a fixed size. Any others are feed-forward only.
  double full_layers = 0;
  double window_layers = 0;
  double recurrent_layers = 0;
  double window = 0;
  /// Whether the recurrent layers are DeltaNet's, which GGUF stores otherwise than Mamba's.
  bool has_delta_net = false;
  /// What one token adds to a 16-bit KV cache, over all the layers of each kind.
  double full_kv_bytes = 0;
  double window_kv_bytes = 0;
  /// The recurrent state of one sequence.
  double state_bytes = 0;

  /// The width of the vector that passes from layer to layer.
  double hidden = 0;
  /// The attention heads for queries, which is 0 in a guess, and those for keys and values.
  double heads = 0;
  double kv_heads = 8;
  /// The number of query heads times their size.
  double query_width = 0;
  /// The inner width of a feed-forward block, which in a mixture is one expert, and the number of
  /// its matrices: three if it has a gate, and otherwise two.
  double ffn_width = 0;
  double ffn_matrices = 3;
  /// Of a mixture's experts, the share that one token picks; 0 for a dense model.
  double expert_share = 0;

  /// The files that were found for it, at most one for each precision. Their sizes replace ours.
  std::vector<ModelFile> files;
  /// Whether the name was that of a repository or folder of GGUF files, so that `files` are all
  /// that there is to choose from.
  bool has_only_files = false;
  /// The quantized format that its config.json or its one GGUF file states; empty if none does.
  std::string stored_format;

  /// The file of that precision, or null.
  const ModelFile* file_at(const Precision& precision) const;
  /// Counts the layers from a letter for each, as docs/models.md explains them.
  void count_layers(std::string_view kinds);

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
