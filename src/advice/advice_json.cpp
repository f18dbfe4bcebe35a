#include "advice/advice_json.hpp"

#include <fmt/format.h>

#include <cmath>

#include "advice/footprint.hpp"
#include "advice/next_step.hpp"
#include "advice/physics/kernels.hpp"
#include "advice/question_command.hpp"
#include "formats/flat_report.hpp"
#include "formats/json_fields.hpp"
#include "formats/measurement_json.hpp"
#include "formats/quality_fields.hpp"

namespace ecocompute {
namespace {

/// Rounds outwards, so that rounding never makes an interval narrower or moves it off zero.
std::optional<Interval> rounded_out(const std::optional<Interval>& interval, double steps = 100) {
  if (!interval) return std::nullopt;
  return Interval{std::floor((interval->low * steps) + 1e-9) / steps,
                  std::ceil((interval->high * steps) - 1e-9) / steps};
}

std::optional<double> rounded_joules(const Figures& figures) {
  if (!figures.joules_per_token) return std::nullopt;
  return rounded(figures.joules_per_token->value(), 6);
}

Json evidence_to_json(const Advice& advice) {
  Json rows = Json::array();
  const auto add_measurements = [&](bool own) {
    for (const Measurement& row : advice.measurements) {
      if (row.own() == own) rows.push_back(shown_measurement(row));
    }
  };
  const bool own_first = !advice.evidence.empty() && advice.evidence[0].own();
  if (!own_first) add_measurements(true);
  for (const Measurement& row : advice.evidence) rows.push_back(shown_measurement(row));
  if (own_first) add_measurements(true);
  add_measurements(false);
  return rows;
}

Json amount_to_json(const std::optional<DailyAmount>& amount) {
  if (!amount) return nullptr;
  return {{"baseline", amount->baseline},
          {"quantized", amount->quantized},
          {"change", amount->change()},
          {"change_interval", amount->change_interval}};
}

void add_speeds_to_json(Json& answer, const Advice& advice) {
  answer["decode_tokens_per_s"] = rounded(advice.decode_tokens_per_s, 2);
  answer["prompt_tokens_per_s"] = rounded(advice.prompt_tokens_per_s, 1);
  answer["ttft_ms"] = rounded(advice.ttft_ms, 1);
}

/// A format of unknown width has no figure of memory at all.
void add_memory_to_json(Json& answer, const Advice& advice) {
  const Memory& memory = advice.memory;
  const auto gigabytes = [&](double gb) {
    return memory.weights_gb ? Json(rounded(gb, 2)) : Json();
  };
  answer["weights_gb"] = rounded(memory.weights_gb, 2);
  answer["cache_gb"] = gigabytes(memory.cache_gb);
  answer["runtime_gb"] = gigabytes(memory.runtime_gb);
  answer["needs_gb"] = gigabytes(memory.needs_gb());
  answer["context_length"] = memory.context > 0 ? Json(memory.context) : Json();
  answer["max_context"] = memory.max_context;
  answer["runs"] = advice.runs();
  answer["baseline_runs"] = advice.baseline_runs();
  // Rounded up, so that any at all shows.
  answer["offloaded_gb"] = std::ceil(memory.offloaded_gb * 100) / 100;
}

void add_model_to_json(Json& answer, const Question& question) {
  const Model& model = question.model;
  const ModelFile* file = model.file_at(question.precision);
  answer["shape"] = name_of(model.shape);
  answer["total_params_b"] = rounded(model.total_b, 3);
  answer["active_params_b"] = rounded(model.active_b, 3);
  answer["context_limit"] = model.context_limit;
  answer["kv_cache"] = name_of(question.cache_type);
  answer["file"] = file != nullptr ? Json(file->name) : Json();
}

void add_pick_to_json(Json& answer, const Advice& advice) {
  answer["pick"] = advice.pick;
  answer["next_better"] = nullptr;
  answer["lower_power_limit"] = nullptr;
  if (const auto& better = advice.next_better) {
    answer["next_better"] = {{"precision", better->precision.name},
                             {"engine", better->engine.name},
                             {"delta_percent", rounded(better->energy_percent, 2)},
                             {"needs_gb", rounded(better->memory.needs_gb(), 2)},
                             {"fits", better->memory.fits}};
  }
  if (const auto& limit = advice.lower_power_limit) {
    answer["lower_power_limit"] = {{"power_limit_w", limit->watts},
                                   {"delta_percent", rounded(limit->energy_percent, 2)},
                                   {"speed_delta_percent", rounded(limit->speed_percent, 2)}};
  }
}

}  // namespace

Json count_to_json(std::optional<double> count) {
  return count ? Json(std::llround(*count)) : Json();
}

Json footprint_to_json(const Advice& advice) {
  const auto footprint = daily_footprint(advice);
  if (!footprint) return nullptr;
  return {{"scope", advice.question.host_watts ? "GPU and host" : "GPU alone"},
          {"tokens", footprint->tokens},
          {"replicas", count_to_json(footprint->replicas)},
          {"baseline_replicas", count_to_json(footprint->baseline_replicas)},
          {"kwh", amount_to_json(footprint->kwh)},
          {"money", amount_to_json(footprint->money)},
          {"kg_co2", amount_to_json(footprint->kg_co2)}};
}

Json shown_measurement(const Measurement& row) {
  const Conditions& of = row.conditions;
  Json json = Json::object();
  json.get_ref<Json::object_t&>().reserve(22);
  json["session_id"] = row.session_id;
  json["stack_id"] = of.stack_id;
  json["doi"] = text_or_null(row.source.doi);
  json["n"] = row.n;
  json["delta_percent"] =
      row.compares_energy() ? Json(rounded(*row.comparison.delta_percent, 2)) : Json();
  json["origin"] = name_of(row.source.origin);
  json["gpu_model"] = of.gpu_model;
  json["model"] = text_or_null(of.model);
  json["params_b"] = of.params_b;
  json["precision"] = of.precision;
  json["batch_size"] = of.batch_size;
  json["prompt_tokens"] = of.prompt_tokens;
  json["tokens"] = of.tokens;
  json["num_gpus"] = of.num_gpus;
  json["power_limit_w"] = of.power_limit_w;
  json["doubtful"] = least_flag_weight(row.flags) < 1;
  json["flags"] = row.flags;
  json["credit"] = text_or_null(row.source.credit);
  add_known_quality(row, json);
  if (row.compares_energy()) return json;
  json["rate"] = of.rate;
  json["joules_per_token"] = row.joules_per_token;
  json["tokens_per_s"] = row.tokens_per_s;
  return json;
}

void add_wall_to_json(Json& answer, std::optional<double> break_even_watts,
                      std::optional<WallFigures> wall, EnergyVerdict verdict) {
  if (wall) {
    wall = {Joules(rounded(wall->joules_per_token.value(), 6)), rounded(wall->delta_percent, 2),
            rounded_out(wall->confidence_interval)};
  }
  answer["break_even_host_watts"] = rounded(break_even_watts, 1);
  answer["wall"] = wall_to_json(wall, verdict);
}

void add_details_to_json(Json& answer, const Advice& advice) {
  add_wall_to_json(answer, advice.break_even_host_watts, advice.wall, advice.decision.verdict);
  answer["joules_per_token_interval"] = rounded_out(advice.joules_per_token_interval, 1e6);
  answer["tokens_per_s_interval"] = rounded_out(advice.tokens_per_s_interval);
  answer["limited_by"] = text_or_null(advice.limited_by);
  answer["reason"] = text_or_null(advice.reason);
  answer["cannot_run"] = advice.cannot_run;
  answer["saturated"] = advice.saturated;
  if (const auto& replicas = advice.replicas) {
    answer["fleet"] = {{"replicas", count_to_json(replicas->count)},
                       {"cards", replicas->cards},
                       {"command", fleet_command(advice.question)}};
  }
  Json& quality = answer["typical_quality_loss"];
  if (const auto& loss = advice.typical_quality_loss) {
    quality = {{"metric", "perplexity_percent"},
               {"typical", rounded(loss->perplexity_percent, 2)},
               {"low", rounded(loss->perplexity_range.low, 2)},
               {"high", rounded(loss->perplexity_range.high, 2)},
               {"kl_divergence", rounded(loss->kl_divergence, 4)},
               {"kl_low", rounded(loss->kl_range.low, 4)},
               {"kl_high", rounded(loss->kl_range.high, 4)},
               {"models", loss->models},
               {"derived_from", text_or_null(loss->derived_from)}};
  }
  answer["ruins_quality"] = advice.question.precision.ruins_quality();
  answer["quality"] = advice.divergence;
  answer["quality_fault"] = advice.decision.quality_fault;
  add_speeds_to_json(answer, advice);
  add_memory_to_json(answer, advice);
  add_model_to_json(answer, advice.question);
  add_pick_to_json(answer, advice);
}

Json advice_to_json(const Advice& advice) {
  const Question& question = advice.question;
  Json json{{"format", kAdviceFormat},
            {"gpu_model", text_or_null(question.card.name)},
            {"gpu_arch", question.card.arch},
            {"model", text_or_null(question.model.name)},
            {"params_b", question.params_b},
            {"mixture_of_experts", question.model.mixture_of_experts},
            {"precision", question.precision.name},
            {"engine", question.engine.name},
            {"batch_size", question.batch_size},
            {"prompt_tokens", question.prompt_tokens},
            {"tokens", question.tokens},
            {"baseline", question.baseline.name},
            {"cards", question.cards},
            {"rate", question.rate},
            {"power_limit_w", question.power_limit_w},
            {"host_watts", question.host_watts},
            {"stack_id", text_or_null(advice.stack_id)},
            {"basis", name_of(advice.basis)},
            {"delta_percent", rounded(advice.delta_percent, 2)},
            {"confidence_interval", rounded_out(advice.confidence_interval)},
            {"n", advice.n},
            {"joules_per_token", rounded_joules(advice.quantized)},
            {"tokens_per_s", rounded(advice.quantized.tokens_per_s, 2)},
            {"watts", rounded(advice.quantized.watts(), 1)},
            {"baseline_joules_per_token", rounded_joules(advice.baseline)},
            {"baseline_tokens_per_s", rounded(advice.baseline.tokens_per_s, 2)},
            {"crossover_threshold_b", rounded(advice.crossover_threshold_b, 2)},
            {"perplexity_delta_percent", rounded(advice.perplexity_delta_percent, 2)},
            {"perplexity_model", text_or_null(advice.perplexity_model)},
            {"memory_gb", question.card.memory_gb},
            {"fits", advice.memory.fits},
            {"baseline_weights_gb", rounded(advice.baseline_memory.weights_gb, 2)},
            {"baseline_fits", advice.baseline_memory.fits},
            {"recommendation", name_of(advice.decision.recommendation)},
            {"eco_gate", eco_gate_name(advice.decision.allow_quant())},
            {"lock_reason", advice.decision.lock},
            {"measure_command", settling_command(advice)},
            {"notes", advice.notes}};
  add_details_to_json(json, advice);
  if (question.usage) json["per_day"] = footprint_to_json(advice);
  json["evidence"] = evidence_to_json(advice);
  json["evidence_left_out"] = advice.evidence_left_out;
  return json;
}

Json crossover_to_json(const Crossover& crossover) {
  Json points = Json::array();
  for (const auto& [params_b, delta_percent, n] : crossover.points) {
    points.push_back(
        {{"params_b", params_b}, {"delta_percent", rounded(delta_percent, 2)}, {"n", n}});
  }
  return {{"gpu_model", crossover.gpu_model},
          {"engine", crossover.engine},
          {"precision", crossover.precision},
          {"batch_size", crossover.batch_size},
          {"stack_id", crossover.stack_id},
          {"conditions", text_or_null(crossover.conditions)},
          {"crossover_threshold_b", rounded(crossover.threshold_b, 2)},
          {"confidence_interval", rounded_out(crossover.interval)},
          {"shape", name_of(crossover.shape)},
          {"sign_changes", crossover.sign_changes},
          {"doubtful", crossover.doubtful},
          {"method", kCrossoverMethod},
          {"points", std::move(points)}};
}

std::optional<Json> advice_flat_report(const Advice& advice, const std::string& timestamp) {
  if (!advice.quantized.joules_per_token || !advice.delta_percent ||
      !advice.question.baseline.is_16_bit())
    return std::nullopt;
  const Question& question = advice.question;
  const Card& card = question.card;
  const Measurement expected{
      .conditions = {.gpu_model = card.name.empty() ? "any " + card.arch + " card" : card.name,
                     .gpu_arch = card.arch,
                     .model = question.model.name.empty() ? fmt::format("{:g}B", question.params_b)
                                                          : question.model.name,
                     .params_b = question.params_b,
                     .precision = question.precision.name,
                     .batch_size = question.batch_size},
      .joules_per_token = advice.quantized.joules_per_token,
      .comparison = {.delta_percent = advice.delta_percent,
                     .confidence_interval = rounded_out(advice.confidence_interval)}};
  Json keys{
      {"crossover_threshold_b", advice.crossover_threshold_b},
      {"measurement_method",
       fmt::format("{}: advice from earlier measurements with {}; nothing was run for this report",
                   name_of(advice.basis), question.engine)},
      {"recommendation", name_of(advice.decision.recommendation)},
      {"eco_gate", eco_gate_name(advice.decision.allow_quant())},
      {"timestamp", timestamp},
      {"basis", name_of(advice.basis)},
      {"advice", kAdviceFormat},
      {"engine", question.engine.name},
      {"prompt_tokens", question.prompt_tokens},
      {"tokens", question.tokens},
      {"cards", question.cards},
      {"rate", question.rate},
      {"evidence", evidence_to_json(advice)}};
  if (question.host_watts) {
    // The gate follows these, where the report's own figures are the card's.
    keys["host_watts"] = question.host_watts;
    add_wall_to_json(keys, advice.break_even_host_watts, advice.wall, advice.decision.verdict);
  }
  return bare_flat_report(expected, keys);
}

namespace {

Json candidate_figures(const Candidate& candidate) {
  return {{"precision", candidate.precision},
          {"batch", candidate.batch_size},
          {"context", candidate.context},
          {"energy_j_per_1k_tokens", rounded(candidate.joules_per_token.value() * 1000, 6)},
          {"latency_ms_per_token", candidate.latency_ms},
          {"throughput_tok_s", candidate.tokens_per_s},
          {"vram_gb", candidate.vram_gb}};
}

Json candidate_to_json(const Candidate& candidate, const char* role) {
  const auto& interval = candidate.confidence_interval;
  Json json = candidate_figures(candidate);
  json["energy_mj_per_token"] = rounded(candidate.joules_per_token.millijoules(), 6);
  json["energy_rel_fp16"] = rounded(as_ratio(candidate.delta_percent), 3);
  json["delta_pct_vs_fp16"] = rounded(candidate.delta_percent, 1);
  json["ci"] = interval ? Json(estimator_interval(*interval)) : Json();
  // The reference's `bound` has no word for the host.
  json["bound"] = candidate.limited_by == "memory" ? "memory" : "compute";
  json["limited_by"] = text_or_null(candidate.limited_by);
  json["basis"] = {
      {"energy", estimator_basis(candidate.energy_basis)},
      {"delta", candidate.delta_basis ? Json(estimator_basis(*candidate.delta_basis)) : Json()},
      {"latency", "modelled (roofline)"},
      {"vram", "computed"}};
  json["confidence"] = name_of(candidate.confidence);
  json["recommendation"] = candidate.decision
                               ? estimator_recommendation(candidate.decision->recommendation)
                               : "baseline";
  add_wall_to_json(json, candidate.break_even_host_watts, candidate.wall,
                   candidate.decision ? candidate.decision->verdict : EnergyVerdict::uncertain);
  json["runs"] = candidate.runs;
  json["role"] = role;
  json["summary"] = candidate_summary(candidate);
  return json;
}

Json alternative_to_json(const Candidate& other, const Candidate& best) {
  const auto change = [](double ratio) { return rounded(percent_change(ratio), 1); };
  Json json = candidate_to_json(other, "alternative");
  json["vs_recommended"] = {
      {"energy_pct", change(other.deciding_joules() / best.deciding_joules())},
      {"latency_pct", change(other.latency_ms / best.latency_ms)},
      {"throughput_pct", change(other.tokens_per_s / best.tokens_per_s)},
      {"vram_pct", change(other.vram_gb / best.vram_gb)}};
  return json;
}

Json search_to_json(const Optimization& optimization) {
  const Search& search = optimization.search;
  const Question& question = search.question;
  return {{"params_b", question.params_b},
          {"arch", question.card.arch},
          {"gpu", text_or_null(question.card.name)},
          {"engine", question.engine.name},
          {"stack", text_or_null(question.stack)},
          {"model", text_or_null(question.model.name)},
          {"prompt_tokens", question.prompt_tokens},
          {"tokens", question.tokens},
          {"baseline", question.baseline.name},
          {"cards", question.cards},
          {"rate", question.rate},
          {"host_watts", question.host_watts},
          {"objective", objective_names().at(static_cast<std::size_t>(search.objective))},
          {"constraints",
           {{"max_latency_ms", search.limits.max_latency_ms},
            {"max_vram_gb",
             search.limits.max_vram_gb ? search.limits.max_vram_gb : optimization.card_memory_gb},
            {"min_throughput", search.limits.min_throughput}}},
          {"grid",
           {{"precisions", search.precisions},
            {"batches", search.batches},
            {"contexts", search.contexts.empty() ? std::vector{kDefaultContext} : search.contexts},
            {"candidates", optimization.candidates.size()}}}};
}

}  // namespace

Json optimization_to_json(const Optimization& optimization) {
  const Candidate& best = optimization.candidates.front();
  Json json{{"input", search_to_json(optimization)},
            {"basis",
             {{"energy",
               "Measured where a candidate says so; otherwise from physics and the nearest "
               "measurements."},
              {"latency",
               "Modelled from memory, arithmetic and the host, and corrected by measured speeds."},
              {"vram", "Computed: the weights, the KV cache, and what the engine itself takes."}}},
            {"verdict", optimization_verdict(optimization, candidate_summary(best))},
            {"feasible_count", optimization.feasible_count},
            {"notes", optimization.notes},
            {"recommended", nullptr},
            {"tied_with", Json::array()}};
  if (!optimization.fleet_hint.empty())
    json["fleet_command"] = fleet_command(optimization.search.question);
  if (optimization.feasible_count == 0) {
    json["closest_infeasible"] = candidate_to_json(best, "closest_infeasible");
    return json;
  }
  json["recommended"] = candidate_to_json(best, "recommended");
  for (const Candidate& other : optimization.tied)
    json["tied_with"].push_back(candidate_figures(other));
  json["alternatives"] = Json::array();
  for (const Candidate& other : optimization.alternatives)
    json["alternatives"].push_back(alternative_to_json(other, best));
  for (const Candidate& candidate : optimization.pareto)
    json["pareto_energy_latency"].push_back(candidate_figures(candidate));
  return json;
}

}  // namespace ecocompute
