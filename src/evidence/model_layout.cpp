#include "evidence/model_layout.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "core/json.hpp"
#include "embedded/shape_table.hpp"
#include "evidence/weight_files.hpp"
#include "io/csv_table.hpp"
#include "io/files.hpp"

namespace ecocompute {
namespace {

/// A name's size is rounded, or leaves out the embeddings.
constexpr double kSizeAgreesWithin = 0.25;
constexpr double kUsualActiveShare = 0.12;

const std::map<std::string, ModelLayout, std::less<>>& known_layouts() {
  static const auto layouts = [] {
    std::vector<CsvColumn> columns{{"name"}};
    for (const char* name :
         {"params_b", "active_b", "layers", "query_width", "kv_width", "kv_heads", "full_attention",
          "window", "embedding_b", "tied", "experts", "active_experts"})
      columns.push_back({name, CsvColumn::Kind::number});
    const CsvTable csv(embedded::shape_table(), "model_shapes.csv", columns);
    std::map<std::string, ModelLayout, std::less<>> read;
    for (const CsvTable::Row& row : csv.rows()) {
      const auto cell = [&](const char* name) { return row.number(name).value_or(0); };
      read[row.text("name").value_or("")] = {
          .params_b = cell("params_b"),
          .active_b = row.number("active_b").value_or(cell("params_b")),
          .layers = cell("layers"),
          .query_width = cell("query_width"),
          .kv_width = cell("kv_width"),
          .kv_heads = cell("kv_heads"),
          .full_attention = cell("full_attention"),
          .window = cell("window"),
          .embedding_b = cell("embedding_b"),
          .tied = cell("tied") > 0,
          .expert_share = cell("active_experts") / row.number("experts").value_or(1),
          .known = true};
    }
    return read;
  }();
  return layouts;
}

ModelLayout typical_layout(const ModelFacts& facts, double params_b) {
  const bool agrees =
      std::abs(std::log(facts.params_b.value_or(params_b) / params_b)) <= kSizeAgreesWithin;
  if (facts.params_b == params_b) params_b = facts.counted_params_b.value_or(params_b);
  ModelLayout layout{.params_b = params_b, .active_b = params_b};
  if (facts.mixture_of_experts) {
    layout.active_b = agrees && facts.active_b ? std::min(*facts.active_b, params_b)
                                               : params_b * kUsualActiveShare;
    // Attention and the embeddings are the rest of what a token uses.
    layout.expert_share = 0.6 * layout.active_b / params_b;
  }
  layout.layers = agrees && facts.layers ? *facts.layers
                                         : typical_layers(std::sqrt(params_b * layout.active_b));
  // A layer holds about 13 squares of its width, and shares each key among four heads or more.
  layout.query_width = std::sqrt(layout.active_b * 1e9 / layout.layers / 13);
  layout.kv_width = std::min(1024.0, layout.query_width / 4);
  layout.tied = layout.active_b < 4.5;
  // Both matrices: 0.13 billion of Qwen2-0.5B, 1.05 of Llama-3-8B, 2.1 of -70B.
  layout.embedding_b =
      std::min(layout.active_b / 4, std::pow(layout.active_b, 0.35) / 2) / (layout.tied ? 1 : 2);
  return layout;
}

}  // namespace

ModelLayout layout_of(const ModelFacts& facts, double params_b) {
  for (std::string_view name = facts.key; !name.empty();) {
    const auto found = known_layouts().find(name);
    if (found != known_layouts().end() &&
        std::abs(std::log(found->second.params_b / params_b)) < kSizeAgreesWithin) {
      return found->second;
    }
    const std::size_t dash = name.rfind('-');
    name = name.substr(0, dash == std::string_view::npos ? 0 : dash);
  }
  return typical_layout(facts, params_b);
}

ModelLayout layout_from_folder(const fs::path& folder, const ModelFacts& facts, double params_b) {
  if (!fs::exists(folder / "config.json")) return layout_of(facts, params_b);
  const Json config = language_config(folder);
  const auto stated = [&](const char* key) {
    const auto value = find_number(config, key);
    return value > 0 && value < 1e7 ? value : std::nullopt;
  };
  const auto width = stated("hidden_size");
  const auto heads = stated("num_attention_heads");
  if (!width || !heads) return layout_of(facts, params_b);

  ModelLayout layout = typical_layout(facts, params_b);
  const double head_size = stated("head_dim").value_or(*width / *heads);
  layout.query_width = *heads * head_size;
  layout.kv_heads = stated("num_key_value_heads").value_or(*heads);
  layout.kv_width = layout.kv_heads * head_size;
  if (const auto latent = stated("kv_lora_rank")) {
    // One latent vector stands for both keys and values.
    layout.kv_heads = 1;
    layout.kv_width = (*latent + stated("qk_rope_head_dim").value_or(0)) / 2;
  }
  if (const Json& kinds = find(config, "layer_types"); kinds.is_array() && !kinds.empty()) {
    layout.full_attention = static_cast<double>(std::ranges::count(kinds, Json("full_attention"))) /
                            static_cast<double>(kinds.size());
    layout.window = stated("sliding_window").value_or(0);
  }
  if (const Json& tied = find(config, "tie_word_embeddings"); tied.is_boolean())
    layout.tied = tied.get<bool>();
  if (const auto vocabulary = stated("vocab_size"))
    layout.embedding_b = std::min(*vocabulary * *width / 1e9, layout.active_b / 2);
  for (const char* key : {"num_local_experts", "num_experts", "n_routed_experts"}) {
    if (const auto picked = stated("num_experts_per_tok"); picked && picked < stated(key))
      layout.expert_share = *picked / stated(key).value_or(1);
  }
  layout.known = true;
  return layout;
}

}  // namespace ecocompute
