#include "formats/result_json.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/arm_differences.hpp"
#include "analysis/decision.hpp"
#include "analysis/results.hpp"
#include "analysis/session_conditions.hpp"
#include "formats/json_fields.hpp"
#include "formats/measurement_json.hpp"

namespace ecocompute {
namespace {

// Both the reader and the writer walk these lists, and so the writer works on a copy of the result.

/// One key, "withheld", stands for both the flag and the reason that goes with it.
void withheld_field(Measurement& result, auto field) {
  auto reason = result.is_withheld() ? std::optional(result.withheld) : std::nullopt;
  field("withheld", reason);
  withhold_verdict(result, reason);
}

void quality_fields(Measurement& result, auto field) {
  Comparison& comparison = result.comparison;
  field("perplexity", result.perplexity);
  field("perplexity_delta_percent", comparison.perplexity_delta_percent);
  field("perplexity_delta_interval", comparison.perplexity_delta_interval);
  std::optional<Divergence> divergence = comparison.divergence;
  field("quality", divergence);
  if (divergence) comparison.divergence.edit() = *divergence;
}

void answer_fields(Measurement& result, auto field) {
  std::optional<Answers> answers = result.answers;
  field("answers", answers);
  if (!answers) return;
  field("answer_time_ratio", answers->time_ratio);
  field("answer_time_ratio_interval", answers->time_ratio_interval);
  result.answers.edit() = *answers;
}

void fixed_batch_fields(const Session& session, Measurement& result, auto field) {
  Comparison& comparison = result.comparison;
  Timing& timing = comparison.timing.edit();
  PromptCost& prompt = result.prompt.edit();
  field("joules_per_token", result.joules_per_token);
  field("tokens_per_s", result.tokens_per_s);
  field("watts", result.watts);
  field("delta_percent", comparison.delta_percent);
  field("confidence_interval", comparison.confidence_interval);
  field.derived("power_ratio", comparison.power_ratio());
  field("time_ratio", timing.time_ratio);
  field("time_ratio_interval", timing.time_ratio_interval);
  field.derived("break_even_power_ratio",
                session.is_baseline(result) ? std::nullopt : comparison.break_even_power_ratio());
  field("break_even_host_watts", timing.break_even_host_watts);
  quality_fields(result, field);
  answer_fields(result, field);
  field.derived("recommendation", name_of(decide(result).recommendation));
  withheld_field(result, field);
  field("disturbed", result.disturbed);
  field("differs_in", comparison.differs_in);
  field.derived("report", report_path(session, result));
  field("joules_per_prompt_token", prompt.joules_per_token);
  field("prompt_tokens_per_s", prompt.tokens_per_s);
  field("prompt_delta_percent", prompt.delta_percent);
  field("prompt_confidence_interval", prompt.confidence_interval);
  field("prompt_time_ratio", prompt.time_ratio);
  field("prompt_time_ratio_interval", prompt.time_ratio_interval);
}

void load_level_fields(const Session& session, Measurement& result, auto field) {
  Comparison& comparison = result.comparison;
  Serving& serving = result.serving.edit();
  field("joules_per_token", result.joules_per_token);
  field.derived("joules_per_request", result.joules_per_request());
  field("watts", result.watts);
  field.derived("requests_per_s", result.requests_per_s());
  field("tokens_per_s", result.tokens_per_s);
  field("mean_output_tokens", serving.mean_output_tokens);
  field("ttft_ms", serving.ttft_ms);
  field("tpot_ms", serving.tpot_ms);
  field("ttft_at_percentile_ms", serving.ttft_at_percentile_ms);
  field("tpot_at_percentile_ms", serving.tpot_at_percentile_ms);
  field("requests", serving.requests);
  field("failed", serving.failed);
  field("too_long", serving.too_long);
  field("unfinished", serving.unfinished);
  field("attainment", serving.attainment);
  field("meets_limits", serving.meets_limits);
  bool saturated = result.is_saturated();
  field("saturated", saturated);
  if (saturated) result.add_flag(kSaturatedFlag);
  field("delta_percent", comparison.delta_percent);
  field("confidence_interval", comparison.confidence_interval);
  field("break_even_host_watts", comparison.timing.edit().break_even_host_watts);
  quality_fields(result, field);
  field("differs_in", comparison.differs_in);
  field("doubt", serving.doubt);
  withheld_field(result, field);
  field.derived("report", report_path(session, result));
}

void result_fields(const Session& session, Measurement& result, auto field) {
  field("arm", result.arm);
  field("precision", result.conditions.precision);
  field("n", result.n);
  if (load_level(result).is_fixed_batch()) {
    fixed_batch_fields(session, result, field);
  } else {
    load_level_fields(session, result, field);
  }
}

Measurement read_result(const Json& json, const Session& one_level, const Arm& arm) {
  Measurement result = blank_result(one_level, arm);
  result_fields(one_level, result, JsonFieldReader{json});
  std::optional<WallFigures> wall;
  JsonFieldReader{json}("wall", wall);
  if (wall) result.wall.edit() = *wall;
  if (one_level.is_baseline(result)) {
    // The file compares it with itself.
    result.comparison = {};
    result.prompt.edit().delta_percent.reset();
    if (result.answers) result.answers.edit().delta_percent.reset();
    if (wall) result.wall.edit() = {wall->joules_per_token};
  } else if (result.comparison.differs_in.empty()) {
    // Release 0.1.0 did not write this key.
    result.comparison.differs_in = difference_keys(one_level, arm.label);
  }
  result.comparison.timing.drop_if_empty();
  result.prompt.drop_if_empty();
  return result;
}

/// `holder` is the whole file for a fixed batch, and else the level's entry in "loads".
bool lists_every_arm(const Json& holder, const Plan& plan) {
  const Json& results = find(holder, "results");
  return results.is_array() &&
         std::ranges::equal(results, plan.arms, [](const Json& result, const Arm& arm) {
           return find_string(result, "arm") == arm.label;
         });
}

void read_level(const Json& holder, const LoadLevel& level, Session& session) {
  const Session one_level = at_level(session, level);
  const std::vector<Arm>& arms = session.plan.arms;
  for (std::size_t arm = 0; arm < arms.size(); ++arm)
    session.results.push_back(read_result(holder["results"][arm], one_level, arms[arm]));
  relate_to_baseline(std::span(session.results).last(arms.size()));
}

/// Under load, "results" holds only what is known of an arm whatever the level.
Measurement result_without_level(const Session& session, const Measurement& result) {
  return {.conditions = {.precision = result.conditions.precision},
          .arm = result.arm,
          .n = 0,
          .perplexity = result.perplexity,
          .comparison = {.differs_in = difference_keys(session, result.arm),
                         .perplexity_delta_percent = result.comparison.perplexity_delta_percent,
                         .perplexity_delta_interval = result.comparison.perplexity_delta_interval,
                         .divergence = result.comparison.divergence}};
}

}  // namespace

std::optional<std::string> report_path(const Session& session, const Measurement& result) {
  if (!session.finished_utc || !with_stated_comparison(session, result).compares_energy())
    return std::nullopt;
  const LoadLevel level = load_level(result);
  return fmt::format("{}/report{}.json", result.arm,
                     level.is_fixed_batch() ? "" : "-" + level_slug(level));
}

Json result_to_json(const Session& session, const Measurement& result) {
  Measurement stated = with_stated_comparison(session, result);
  Json json;
  result_fields(session, stated, JsonFieldWriter{json});
  const Decision decision = decide(session, result);
  json["verdict"] = name_of(decision.card_verdict);
  json["wall"] = wall_to_json(stated.wall, decision.verdict);
  if (!result.serving) json["eco_gate"] = eco_gate_name(decision.allow_quant());
  return json;
}

Json results_to_json(const Session& session) {
  Json results = Json::array();
  for (const Measurement& result : session.results_at(session.plan.levels().front())) {
    results.push_back(
        result_to_json(session, result.serving ? result_without_level(session, result) : result));
  }
  return results;
}

Json loads_to_json(const Session& session) {
  Json loads = Json::array();
  for (const LoadLevel& level : session.plan.load_levels()) {
    Json& results = loads.emplace_back(level)["results"];
    for (const Measurement& result : session.results_at(level))
      results.push_back(result_to_json(session, result));
  }
  return loads;
}

void read_results(const Json& file, Session& session) {
  const Plan& plan = session.plan;
  if (!lists_every_arm(file, plan))
    throw invalid_input("its results do not match the arms in its plan");
  const Json& loads = find(file, "loads");
  const auto is_of_level = [&](const Json& load, const LoadLevel& level) {
    return load.get<LoadLevel>() == level && lists_every_arm(load, plan);
  };
  if (!std::ranges::equal(loads, plan.load_levels(), is_of_level))
    throw invalid_input("its results under load do not match the loads and the arms in its plan");
  if (loads.empty()) read_level(file, LoadLevel(), session);
  for (const Json& load : loads) read_level(load, load.get<LoadLevel>(), session);
}

}  // namespace ecocompute
