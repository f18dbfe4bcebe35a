#include "advice/optimization_json.hpp"

#include "advice/advice_json.hpp"

namespace ecocompute {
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
  json["energy_rel_fp16"] = rounded(1 + (candidate.delta_percent / 100), 3);
  json["delta_pct_vs_fp16"] = rounded(candidate.delta_percent, 1);
  json["ci"] = interval ? Json(estimator_interval(*interval)) : Json();
  json["bound"] = candidate.memory_bound ? "memory" : "compute";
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
  const auto unless_empty = [](const std::string& text) {
    return text.empty() ? Json() : Json(text);
  };
  return {{"params_b", question.params_b},
          {"arch", question.card.arch},
          {"gpu", unless_empty(question.card.name)},
          {"engine", question.engine.name},
          {"stack", unless_empty(question.stack)},
          {"model", unless_empty(question.model.name)},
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
              {"vram",
               "Computed: the weights, the model's cache at 16 bits, and 1 GB on each card to work "
               "in."}}},
            {"verdict", optimization_verdict(optimization)},
            {"feasible_count", optimization.feasible_count},
            {"notes", optimization.notes},
            {"recommended", nullptr},
            {"tied_with", Json::array()}};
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
