#include "api/estimator_json.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "advice/advice_json.hpp"
#include "advice/crossover.hpp"
#include "advice/estimator_terms.hpp"
#include "advice/long_context.hpp"
#include "advice/next_step.hpp"
#include "base/text.hpp"
#include "catalog/precision.hpp"
#include "formats/quality_fields.hpp"
#include "render/text/advice.hpp"
#include "render/text/advice_phrases.hpp"

namespace ecocompute {
namespace {

Json curves_to_json(const std::vector<Crossover>& curves) {
  Interval sizes{HUGE_VAL, 0};
  Json stacks = Json::array();
  for (const Crossover& curve : curves) {
    const Interval range{curve.points.front().params_b, curve.points.back().params_b};
    sizes = {std::min(sizes.low, range.low), std::max(sizes.high, range.high)};
    stacks.push_back({{"gpu", curve.gpu_model},
                      {"engine", curve.engine},
                      {"stack_id", curve.stack_id},
                      {"measured_range_b", range},
                      {"crossover_b", rounded(curve.threshold_b, 2)}});
  }
  return {{"measured_range_b", sizes},
          {"crossover_b", rounded(common_threshold_b(curves), 2)},
          {"stacks", std::move(stacks)}};
}

Json architecture_to_json(const std::string& arch, const Advisor& advisor) {
  const Question any{.card = card_named("", arch)};
  std::map<std::string, std::vector<Crossover>> by_precision;
  for (Crossover& curve : advisor.crossovers(any))
    by_precision[curve.precision].push_back(std::move(curve));

  Json entry{{"label", upper(arch.substr(0, 1)) + arch.substr(1)}, {"precisions", Json::object()}};
  for (const auto& [precision, curves] : by_precision)
    entry["precisions"][precision] = curves_to_json(curves);
  if (by_precision.empty()) {
    const Question usual{.card = any.card, .params_b = 7, .precision = kNf4};
    set_if_known(entry, "borrows_from", nearest_architecture(advisor.advise(usual)));
  }
  return entry;
}

}  // namespace

Vocabulary collect_vocabulary(const Advisor& advisor) {
  std::vector<std::string> architectures = known_architectures();
  std::erase_if(architectures,
                [](const std::string& arch) { return !is_nvidia_architecture(arch); });
  std::set<std::string> precisions{kNf4.name, kInt8.name, kNvfp4.name, kMxfp4.name};
  for (const Measurement& row : advisor.evidence().measurements) {
    if (!row.compares_energy()) continue;
    if (!Precision(row.conditions.precision).is_16_bit())
      precisions.insert(row.conditions.precision);
    if (!row.conditions.gpu_arch.empty() &&
        std::ranges::find(architectures, row.conditions.gpu_arch) == architectures.end()) {
      architectures.push_back(row.conditions.gpu_arch);
    }
  }
  return {std::move(architectures), {precisions.begin(), precisions.end()}};
}

std::optional<std::string> nearest_architecture(const Advice& advice) {
  if (advice.evidence.empty()) return std::nullopt;
  const std::string& asked = advice.question.card.arch;
  const bool on_asked = std::ranges::any_of(
      advice.evidence, [&](const Measurement& row) { return row.conditions.gpu_arch == asked; });
  return on_asked ? asked : advice.evidence.front().conditions.gpu_arch;
}

Json architectures_json(const Advisor& advisor, const Vocabulary& vocabulary) {
  Json all = Json::object();
  for (const std::string& arch : vocabulary.architectures)
    all[arch] = architecture_to_json(arch, advisor);
  return all;
}

namespace {

/// The bits that the name promises, without scales or the layers that stay wider.
Json nominal_weight_gb(double params_b, const Precision& precision) {
  const auto bits = precision.named_bits();
  return bits ? Json(rounded(params_b * *bits / 8, 2)) : Json();
}

constexpr std::size_t kMostKeysInAnswer = 64;

/// An ordered object copies all its values whenever it grows, and braces copy them once more.
Json object_with_room(std::size_t keys) {
  Json object = Json::object();
  object.get_ref<Json::object_t&>().reserve(keys);
  return object;
}

Json anchors_to_json(const Advice& advice) {
  Json anchors = Json::array();
  for (const Measurement& row : advice.evidence) {
    Json& anchor = anchors.emplace_back(object_with_room(10));
    anchor["N"] = row.conditions.params_b;
    anchor["dE"] = rounded(row.comparison.delta_percent.value(), 2);
    anchor["model"] = row.conditions.model;
    anchor["gpu"] = row.conditions.gpu_model;
    anchor["n"] = row.n;
    anchor["stack_id"] = row.conditions.stack_id;
    anchor["doi"] = text_or_null(row.source.doi);
    anchor["prompt_tokens"] = row.conditions.prompt_tokens;
    anchor["tokens"] = row.conditions.tokens;
    anchor["num_gpus"] = row.conditions.num_gpus;
    add_known_quality(row, anchor);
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
  input["gpu"] = text_or_null(question.card.name);
  input["engine"] = question.engine.name;
  input["stack"] = text_or_null(question.stack);
  input["model"] = text_or_null(question.model.name);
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
  answer["change_is_unknown"] = change_is_unknown(advice);
  answer["perplexity_delta_pct"] = rounded(advice.perplexity_delta_percent, 2);
  answer["eco_gate"] = eco_gate_name(advice.decision.allow_quant());
  add_details_to_json(answer, advice);
}

}  // namespace

Json ranking_line_to_json(const Advice& advice) {
  const Question& question = advice.question;
  Json line = object_with_room(kMostKeysInAnswer);
  line["gpu"] = text_or_null(question.card.name);
  line["cards"] = question.cards;
  line["model"] = text_or_null(question.model.name);
  line["params_b"] = question.params_b;
  line["precision"] = question.precision.name;
  line["engine"] = question.engine.name;
  add_figures(line, advice);
  return line;
}

Json ranking_display_to_json(const Ranking& ranking, RankedFormats formats) {
  const Advice& first = ranking.front();
  const Question& question = first.question;
  const Table table = ranking_table(ranking, formats);
  const std::vector<std::size_t> filled = filled_columns(table);
  Json columns = Json::array();
  for (const std::size_t at : filled) {
    const auto& [heading, align] = table.columns[at];
    columns.push_back({{"heading", heading}, {"is_figure", align == Align::right}});
  }
  Json rows = Json::array();
  for (const TableRow& row : table.rows) {
    Json& cells = rows.emplace_back(Json::array());
    for (const std::size_t at : filled) cells.push_back(row[at]);
  }
  std::vector<std::string> remarks{certainty_sentence(first)};
  for (const Note& note : first.notes) {
    if (!note.brief.empty()) remarks.push_back(note.text);
  }
  remarks.insert(remarks.end(), table.notes.begin(), table.notes.end());
  std::erase(remarks, "");
  const bool has_one_engine =
      formats == RankedFormats::usual || ranking.back().question.engine == question.engine;
  return {{"title", question_title(question, has_one_engine ? question.engine : Engine())},
          {"workload", workload_phrase(question, first.memory.context)},
          {"columns", std::move(columns)},
          {"rows", std::move(rows)},
          {"remarks", remarks}};
}

Json estimate_to_json(const Advice& advice, int context) {
  const Question& question = advice.question;
  Json answer = object_with_room(kMostKeysInAnswer);
  answer["input"] = question_to_json(question, context);
  add_figures(answer, advice);
  answer["confidence"] = name_of(estimator_confidence(advice));
  answer["notes"] = advice.notes;
  answer["crossover_b"] = rounded(advice.crossover_threshold_b, 2);
  answer["anchors"] = anchors_to_json(advice);
  Json& measurements = answer["measurements"] = Json::array();
  for (const Measurement& row : advice.measurements) measurements.push_back(shown_measurement(row));
  answer["arch_used"] = nearest_architecture(advice).value_or(question.card.arch);
  answer["modelled"] = context > kShortContext || ((question.batch_size != 1 || question.rate) &&
                                                   advice.basis == Basis::predicted);
  answer["weight_gb"] = nominal_weight_gb(question.params_b, question.precision);
  answer["weight_gb_fp16"] = nominal_weight_gb(question.params_b, kFp16);
  answer["n"] = advice.n;
  answer["stack_id"] = text_or_null(advice.stack_id);
  answer["lock_reason"] = advice.decision.lock;
  answer["measure_command"] = settling_command(advice);
  if (question.usage) answer["per_day"] = footprint_to_json(advice);
  return answer;
}

}  // namespace ecocompute
