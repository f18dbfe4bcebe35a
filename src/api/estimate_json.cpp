#include "api/estimate_json.hpp"

#include <cmath>

#include "advice/advice_json.hpp"
#include "advice/estimator_terms.hpp"
#include "advice/long_context.hpp"
#include "advice/next_step.hpp"
#include "api/architectures.hpp"
#include "catalog/precision.hpp"
#include "core/text.hpp"
#include "render/advice_text.hpp"

namespace ecocompute {
namespace {

Json known_text(const std::string& text) { return text.empty() ? Json() : Json(text); }

/// The bits that the name promises, without scales or the layers that stay wider.
Json nominal_weight_gb(double params_b, const Precision& precision) {
  const auto bits = precision.named_bits();
  return bits ? Json(rounded(params_b * *bits / 8, 2)) : Json();
}

/// An ordered object copies all its values whenever it grows, and braces copy them once more.
Json object_with_room(std::size_t keys) {
  Json object = Json::object();
  object.get_ref<Json::object_t&>().reserve(keys);
  return object;
}

Json anchors_to_json(const Advice& advice) {
  Json anchors = Json::array();
  for (const record::Measurement& row : advice.evidence) {
    Json& anchor = anchors.emplace_back(object_with_room(10));
    anchor["N"] = row.conditions.params_b;
    anchor["dE"] = rounded(row.comparison.delta_percent.value(), 2);
    anchor["model"] = row.conditions.model;
    anchor["gpu"] = row.conditions.gpu_model;
    anchor["n"] = row.n;
    anchor["stack_id"] = row.conditions.stack_id;
    anchor["doi"] = known_text(row.source.doi);
    anchor["prompt_tokens"] = row.conditions.prompt_tokens;
    anchor["tokens"] = row.conditions.tokens;
    anchor["num_gpus"] = row.conditions.num_gpus;
  }
  return anchors;
}

Json question_to_json(const Question& question, int context) {
  Json input = object_with_room(15);
  input["params_b"] = question.params_b;
  input["arch"] = question.card.arch;
  input["precision"] = question.precision.name;
  input["batch"] = question.batch_size;
  input["ctx"] = context;
  input["gpu"] = known_text(question.card.name);
  input["engine"] = question.engine.name;
  input["stack"] = known_text(question.stack);
  input["model"] = known_text(question.model.name);
  input["prompt_tokens"] = question.prompt_tokens;
  input["tokens"] = question.tokens;
  input["baseline"] = question.baseline.name;
  input["cards"] = question.cards;
  input["rate"] = question.rate;
  input["power_limit_w"] = question.power_limit_w;
  input["host_watts"] = question.host_watts;
  return input;
}

void add_figures(Json& answer, const Advice& advice) {
  const auto& joules = advice.quantized.joules_per_token;
  const auto& interval = advice.confidence_interval;
  answer["delta_pct"] = rounded(advice.delta_percent, 1);
  answer["ci"] = interval ? Json(estimator_interval(*interval)) : Json();
  answer["basis"] = estimator_basis(advice.basis);
  answer["recommendation"] = estimator_recommendation(advice.decision.recommendation);
  answer["verdict"] = advice_sentence(advice);
  answer["joules_per_token"] = joules ? Json(rounded(joules->value(), 6)) : Json();
  answer["tokens_per_s"] = rounded(advice.quantized.tokens_per_s, 2);
  answer["fits"] = advice.memory.fits;
  add_details_to_json(answer, advice);
}

}  // namespace

Json ranking_to_json(const std::vector<Advice>& ranking) {
  Json lines = Json::array();
  for (const Advice& advice : ranking) {
    Json& line = lines.emplace_back(object_with_room(20));
    line["precision"] = advice.question.precision.name;
    line["engine"] = advice.question.engine.name;
    add_figures(line, advice);
    line["eco_gate"] = eco_gate_name(advice.decision.allow_quant());
  }
  return lines;
}

Json estimate_to_json(const Advice& advice, int context) {
  const Question& question = advice.question;
  Json answer = object_with_room(36);
  answer["input"] = question_to_json(question, context);
  add_figures(answer, advice);
  answer["confidence"] = name_of(confidence_of(advice));
  answer["notes"] = advice.notes;
  answer["crossover_b"] = rounded(advice.crossover_threshold_b, 2);
  answer["anchors"] = anchors_to_json(advice);
  Json& measurements = answer["measurements"] = Json::array();
  for (const record::Measurement& row : advice.measurements)
    measurements.push_back(shown_measurement(row));
  answer["arch_used"] = nearest_architecture(advice).value_or(question.card.arch);
  answer["modelled"] = context > kShortContext || ((question.batch_size != 1 || question.rate) &&
                                                   advice.basis == Basis::predicted);
  answer["weight_gb"] = nominal_weight_gb(question.params_b, question.precision);
  answer["weight_gb_fp16"] = nominal_weight_gb(question.params_b, kFp16);
  answer["n"] = advice.n;
  answer["stack_id"] = known_text(advice.stack_id);
  answer["perplexity_delta_pct"] = rounded(advice.perplexity_delta_percent, 2);
  answer["eco_gate"] = eco_gate_name(advice.decision.allow_quant());
  answer["lock_reason"] = advice.decision.lock;
  answer["measure_command"] = settling_command(advice);
  if (question.usage) answer["per_day"] = footprint_to_json(advice, *question.usage);
  return answer;
}

}  // namespace ecocompute
