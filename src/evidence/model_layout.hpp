// What decides the bytes and the arithmetic of a model: its layers, cache and experts.
#pragma once

#include <filesystem>
#include <optional>

#include "evidence/models.hpp"

namespace ecocompute {

/// Counts of weights are in billions.
struct ModelLayout {
  double params_b = 0;
  /// What one token uses.
  double active_b = 0;
  double layers = 0;
  /// Heads times their size.
  double query_width = 0;
  double kv_width = 0;
  double kv_heads = 8;
  /// The share of the layers that see the whole context; the others see `window` tokens.
  double full_attention = 1;
  double window = 0;
  /// One such matrix; there are two unless they are tied.
  double embedding_b = 0;
  bool tied = false;
  /// Of a mixture's experts, the share that one token picks; 0 for a dense model.
  double expert_share = 0;
  /// Whether this is the model's own, rather than what is typical of its size.
  bool known = false;

  bool mixture() const { return expert_share > 0; }
};

/// From data/model_shapes.csv where that has the model at this size, else typical.
ModelLayout layout_of(const ModelFacts& facts, double params_b);

/// With the attention and the experts that config.json states.
ModelLayout layout_from_folder(const std::filesystem::path& folder, const ModelFacts& facts,
                               double params_b);

}  // namespace ecocompute
