#include "catalog/model.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "catalog/model_table.hpp"

namespace ecocompute {
namespace {

/// Of a mixture's weights, the share that one token usually uses.
constexpr double kUsualActiveShare = 0.12;

/// A name's size is rounded, or leaves out the embeddings: gemma-7b has 8.5 billion weights.
bool sizes_agree(double a, double b) { return std::abs(std::log(a / b)) <= 0.25; }

double typical_layers(double params_b) {
  constexpr std::array sizes{0.125, 0.5, 1.1, 1.5, 3.0, 7.0, 14.0, 32.0, 70.0, 405.0};
  constexpr std::array layers{16.0, 24.0, 22.0, 26.0, 32.0, 30.0, 44.0, 62.0, 80.0, 126.0};
  const double size = std::clamp(params_b, sizes.front(), sizes.back());
  std::size_t i = 1;
  while (sizes.at(i) < size) ++i;
  return std::lerp(layers.at(i - 1), layers.at(i),
                   std::log(size / sizes.at(i - 1)) / std::log(sizes.at(i) / sizes.at(i - 1)));
}

/// Most models have widths that divide into GGUF's blocks.
double in_whole_blocks(double width) { return 256 * std::max(1.0, std::round(width / 256)); }

/// Fills in what is not known of a model that has its `total_b`.
void guess_shape(Model& model) {
  model.shape = Shape::guessed;
  if (!model.mixture_of_experts) {
    model.active_b = model.total_b;
  } else {
    model.active_b = model.active_b > 0 ? std::min(model.active_b, model.total_b)
                                        : model.total_b * kUsualActiveShare;
    // Attention and the embeddings are the rest of what a token uses.
    model.expert_share = 0.6 * model.active_b / model.total_b;
  }
  if (!model.counted || model.layers == 0)
    model.layers = typical_layers(std::sqrt(model.total_b * model.active_b));
  model.full_layers = model.layers;
  model.window_layers = model.recurrent_layers = 0;
  model.has_delta_net = false;
  model.window_kv_bytes = model.state_bytes = model.lookup_b = model.heads = 0;
  // A layer holds about 13 squares of its width, and shares each key among four heads or more.
  model.query_width = std::sqrt(model.active_b * 1e9 / model.layers / 13);
  model.full_kv_bytes = 4 * std::min(1024.0, model.query_width / 4) * model.layers;
  model.hidden = in_whole_blocks(model.query_width);
  model.ffn_width = in_whole_blocks(3 * model.query_width);
  model.tied = model.active_b < 4.5;
  // Both matrices: 0.13 billion of Qwen2-0.5B, 1.05 of Llama-3-8B, 2.1 of -70B.
  model.embedding_b =
      std::min(model.active_b / 4, std::pow(model.active_b, 0.35) / 2) / (model.tied ? 1 : 2);
}

/// Whether people might give `size_b` as the size of a model whose shape is not guessed.
bool goes_by_size(const Model& model, double size_b) {
  return sizes_agree(model.total_b, size_b) ||
         sizes_agree(model.params_b.value_or(model.total_b), size_b) ||
         sizes_agree(model.total_b - model.lookup_b, size_b);
}

}  // namespace

const ModelFile* Model::file_at(const Precision& precision) const {
  if (files.empty()) return nullptr;
  const Precision format = precision.gguf_format().value_or(precision);
  auto found = std::ranges::find(files, format.name,
                                 [](const ModelFile& file) { return file.precision.name; });
  if (found == files.end()) {
    found = std::ranges::find_if(
        files, [&](const ModelFile& file) { return file.precision.counts_as(format); });
  }
  return found == files.end() ? nullptr : &*found;
}

void Model::count_layers(std::string_view kinds) {
  const auto among = [&](std::string_view letters) {
    return static_cast<double>(std::ranges::count_if(
        kinds, [&](char kind) { return letters.find(kind) != std::string_view::npos; }));
  };
  layers = static_cast<double>(kinds.size());
  full_layers = among("FLfl");
  window_layers = among("SCsc");
  recurrent_layers = among("DM");
  has_delta_net = among("D") > 0;
}

Model Model::at_size(double size_b) const {
  const bool is_own_size = params_b == size_b;
  if (is_own_size && hidden > 0) return *this;
  const bool agrees = sizes_agree(params_b.value_or(size_b), size_b);
  Model sized{.mixture_of_experts = mixture_of_experts};
  if (shape != Shape::guessed && goes_by_size(*this, size_b)) {
    sized = *this;
  } else if (auto listed = params_b ? std::nullopt : listed_model_of_size(key, size_b)) {
    sized = std::move(*listed);
  } else {
    if (agrees) sized = *this;
    if (!is_own_size || !counted) sized.total_b = size_b;
    sized.experts_in_mxfp4 = experts_in_mxfp4;
    guess_shape(sized);
  }
  sized.name = name;
  sized.stored_format = stored_format;
  sized.params_b = size_b;
  return sized;
}

Model Model::as_mixture() const {
  if (mixture_of_experts) return *this;
  Model mixture = *this;
  mixture.mixture_of_experts = true;
  mixture.active_b = 0;
  guess_shape(mixture);
  return mixture;
}

std::optional<std::string> example_model(double params_b) {
  constexpr auto examples = std::to_array<std::pair<double, const char*>>({
      {0.135, "smollm2-135m"},
      {0.36, "smollm2-360m"},
      {0.5, "qwen2-0.5b"},
      {1.1, "tinyllama-1.1b"},
      {1.5, "qwen2-1.5b"},
      {3, "qwen2.5-3b"},
      {4, "qwen3-4b"},
      {7, "qwen2-7b"},
      {8, "llama-3.1-8b"},
      {14, "qwen2.5-14b"},
      {32, "qwen2.5-32b"},
      {70, "llama-3.1-70b"},
  });
  const auto distance = [&](const auto& example) {
    return std::abs(std::log(example.first / params_b));
  };
  const auto nearest = std::ranges::min(examples, {}, distance);
  if (!(distance(nearest) < std::log(1.2))) return std::nullopt;
  return model_named(nearest.second).hub_id;
}

}  // namespace ecocompute
