#include "advice/likeliest_engine.hpp"

#include <algorithm>
#include <ranges>

#include "advice/comparisons/scope.hpp"
#include "base/text.hpp"
#include "catalog/name_cache.hpp"
#include "catalog/stated_format.hpp"
#include "catalog/support.hpp"
#include "model/stack.hpp"

namespace ecocompute {
namespace {

bool serves_many_at_once(const Question& question) {
  return question.rate || question.batch_size > 1;
}

Engine engine_in_asked_stack(const std::string& stack, const EvidenceIndex& index) {
  if (stack.empty()) return {};
  // A server's stack may list transformers too, so servers come first.
  if (Engine server = engine_of_stack(stack); !server.empty()) return server;
  for (const auto& [package, version] : asked_versions(stack)) {
    if (Engine engine = engine_named(package); engine.runtime) return engine;
  }
  for (const ComparisonRow& row : index.rows()) {
    if (row.seen->conditions.stack_id == stack) return engine_named(row.seen->conditions.engine);
  }
  return {};
}

Engine engine_of_quantized_baseline(Question question, const EvidenceIndex& index) {
  if (question.baseline.is_16_bit()) return {};
  question.precision = question.baseline;
  settle_engine(question, index);
  return question.engine;
}

/// The engine of the user's newest result on the card. One request at a time says nothing of what
/// they would serve many with.
Engine engine_of_own_results(const Question& question, const EvidenceIndex& index) {
  if (question.card.id.empty()) return {};
  NameCache names;
  for (const MeasurementList* rows : {&index.comparisons(), &index.unpaired()}) {
    for (const Measurement* row : *rows | std::views::reverse) {
      const Conditions& of = row->conditions;
      if (!row->own() || (serves_many_at_once(question) && !of.rate && of.batch_size == 1) ||
          names.card(of.gpu_model).id != question.card.id)
        continue;
      // Of an engine that physics does not know, only a comparison can be ranked.
      Engine engine = engine_named(of.engine);
      if (engine.runtime || (!engine.empty() && row->compares_energy())) return engine;
    }
  }
  return {};
}

bool suggests_a_server(const Question& question) {
  const Card& card = question.card;
  if (usually_runs_llama_cpp(card) || why_unsupported(kVllm, kFp16, card)) return false;
  if (serves_many_at_once(question)) return true;
  const Card* known = card.chip.empty() || card.name.empty() ? typical_card(card.arch) : &card;
  // Current releases of vLLM have given up older cards, which now mostly run at home.
  return known != nullptr && known->is_for_datacenters &&
         nvidia_generation(card.arch) >= NvidiaGeneration::turing;
}

Engine engine_with_a_clue(const Question& question, const EvidenceIndex& index) {
  Engine engine = question.engine;
  if (engine.empty()) engine = engine_of_quantized_baseline(question, index);
  if (engine.empty()) engine = engine_in_asked_stack(question.stack, index);
  if (engine.empty()) engine = implied_engine(question);
  if (engine.empty()) engine = engine_of_own_results(question, index);
  return engine;
}

}  // namespace

std::vector<Engine> engines_by_likelihood(const Question& question, const EvidenceIndex& index) {
  std::vector engines{kLlamaCpp, kVllm};
  if (suggests_a_server(question)) std::ranges::reverse(engines);
  if (Engine first = engine_with_a_clue(question, index); !first.empty()) {
    std::erase(engines, first);
    engines.insert(engines.begin(), std::move(first));
  }
  return engines;
}

std::vector<Engine> other_engines(const Question& question) {
  const Model& model = question.model;
  Precision format = stated_format(model);
  if (format.empty()) format = model.has_only_files || is_gguf_name(model.name) ? kQ8_0 : kFp16;
  const Card& card = question.card;
  // Quantizing in transformers was measured only for dense models on NVIDIA's cards.
  const bool knows_transformers =
      card.vendor() == Vendor::nvidia && !model.mixture_of_experts && !format.is_gguf();
  std::vector engines{kLlamaCpp, kOllama, kVllm, kMlx, kTransformers};
  std::erase_if(engines, [&](const Engine& engine) {
    return engine == question.engine || (engine == kTransformers && !knows_transformers) ||
           (engine == kMlx && card.vendor() != Vendor::apple) ||
           why_unsupported(engine, format, card);
  });
  return engines;
}

std::string proper_name(const Engine& engine) {
  for (const char* name : {"Ollama", "vLLM", "SGLang", "TensorRT-LLM", "MLX"}) {
    if (equals_ignoring_case(engine.name, name)) return name;
  }
  return engine.name;
}

}  // namespace ecocompute
