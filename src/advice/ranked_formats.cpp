#include "advice/ranked_formats.hpp"

#include <algorithm>
#include <string_view>

#include "advice/comparisons/scope.hpp"
#include "advice/physics_answer.hpp"
#include "base/error.hpp"
#include "catalog/stated_format.hpp"
#include "catalog/support.hpp"

namespace ecocompute {
namespace {

/// The model's quantized files, if the engine runs them. A 16-bit file is their baseline, which a
/// ranking adds by itself.
Arms arms_of_files(const Model& model, const Engine& asked) {
  const Engine& engine = asked.empty() ? kLlamaCpp : asked;
  Arms arms;
  for (const ModelFile& file : model.files) {
    if (engine.runs_gguf() && !file.precision.is_16_bit())
      arms.emplace(engine.name, file.precision.name);
  }
  return arms;
}

/// Whether the question leaves only its likeliest engine to rank.
bool settles_the_engine(const Question& question) {
  return !question.engine.empty() || !engine_of_stack(question.stack).empty() ||
         !question.baseline.is_16_bit() || usually_runs_llama_cpp(question.card);
}

Arms measured_arms(const Question& question, const Engine& only, const EvidenceIndex& index) {
  const Engine implied = only.empty() ? implied_engine(question) : Engine();
  std::set<std::pair<std::string_view, std::string_view>> measured;
  for (const ComparisonRow& row : index.rows()) {
    const Conditions& of = row.seen->conditions;
    if (row.scenario.card->id != question.card.id && row.scenario.precision == kNvfp4) continue;
    if (!implied.empty() && !row.scenario.own && implied != of.engine) continue;
    if (only.empty() || only == of.engine) measured.emplace(of.engine, of.precision);
  }
  // Comparisons under load are not among those rows.
  if (question.rate) {
    for (const Measurement* row : index.comparisons()) {
      const Conditions& of = row->conditions;
      if (row->own() && of.rate && only == of.engine && of.model == question.model.name)
        measured.emplace(of.engine, of.precision);
    }
  }
  return {measured.begin(), measured.end()};
}

void add_usual_arms(Arms& arms, const Question& question, const Engine& engine) {
  // Nobody quantizes a model again that was published in MXFP4.
  if (question.model.experts_in_mxfp4 && (engine.runs_gguf() || engine.batches_continuously())) {
    std::erase_if(arms, [&](const auto& arm) { return arm.first == engine; });
    arms.emplace(engine.name, engine.resolve(kMxfp4).name);
    return;
  }
  const bool mixture = question.model.at_size(question.params_b).mixture_of_experts;
  for (const Precision& format : engine.usual_precisions()) {
    // Without FP4 arithmetic, people take an integer format of the same width.
    const bool is_emulated = format.family == Precision::Family::fp4 &&
                             nvidia_generation(question.card.arch) < NvidiaGeneration::blackwell;
    // Ollama's library offers Q8_0 and K-quants; other types must be brought from elsewhere.
    const bool is_unoffered = engine == kOllama && !format.is_k_quant() && format != kQ8_0;
    if (!is_emulated && !is_unoffered && (mixture || format != kMxfp4))
      arms.emplace(engine.name, format.name);
  }
}

/// What a ranking covers if no format is named.
Arms arms_to_rank(const Question& question, const std::vector<Engine>& engines,
                  const EvidenceIndex& index) {
  Arms files = arms_of_files(
      question.model, question.engine.empty() ? engine_of_stack(question.stack) : question.engine);
  if (question.model.has_only_files && !files.empty()) return files;
  const Engine only = settles_the_engine(question) ? engines.front() : Engine();
  Arms arms = measured_arms(question, only, index);
  const Engine likely = only.empty() ? implied_engine(question) : only;
  if (index.fitted_physics().compares()) {
    for (const Engine& engine : likely.empty() ? engines : std::vector{likely})
      add_usual_arms(arms, question, engine);
  }
  if (const Precision stated = stated_format(question.model);
      !stated.empty() && !likely.empty() && !why_unsupported(likely, stated, question.card))
    arms.emplace(likely.name, likely.resolve(stated).name);
  arms.merge(files);
  arms.erase({only.name, only.resolve(question.baseline).name});
  if (arms.empty() && is_fixed_in_mxfp4(question, only)) {
    throw usage_error("this model's files all keep their experts in MXFP4, so no other type ranks",
                      "Leave out the baseline, to set it against 16 bits.");
  }
  return arms;
}

/// Each format in the engine that a question about it alone would get. 16 bits belong to every
/// engine, so beside other formats they are those formats' baseline.
Arms named_arms(const Question& question, const std::vector<Precision>& precisions,
                const EvidenceIndex& index) {
  const bool all_16_bit = std::ranges::all_of(precisions, &Precision::is_16_bit);
  Arms arms;
  for (const Precision& precision : precisions) {
    if (precision.is_16_bit() && !all_16_bit) continue;
    Question one = question;
    one.precision = precision;
    settle_engine(one, index);
    arms.emplace(one.engine.name, one.precision.name);
  }
  return arms;
}

}  // namespace

Arms ranked_formats(const Question& question, const std::vector<Precision>& named,
                    const std::vector<Engine>& engines, const EvidenceIndex& index) {
  const Arms arms =
      named.empty() ? arms_to_rank(question, engines, index) : named_arms(question, named, index);
  Arms all = arms;
  for (const auto& [engine, precision] : arms) {
    if (!Precision(precision).is_16_bit())
      all.emplace(engine, engine_named(engine).resolve(question.baseline).name);
  }
  return all;
}

std::vector<Arms> split_by_engine(const Arms& arms, std::vector<Engine> engines) {
  std::vector<Arms> groups(engines.size());
  for (const auto& arm : arms) {
    const auto is_its = [&](const Engine& engine) { return engine == arm.first; };
    const auto at = std::ranges::find_if(engines, is_its) - engines.begin();
    if (at == std::ssize(engines)) {
      engines.push_back(engine_named(arm.first));
      groups.emplace_back();
    }
    groups[at].insert(arm);
  }
  std::erase(groups, Arms());
  return groups;
}

}  // namespace ecocompute
