#include "render/summary_table.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <functional>
#include <string>
#include <vector>

#include "analysis/frontier.hpp"
#include "base/text.hpp"
#include "render/arms_table.hpp"
#include "render/numbers.hpp"
#include "render/quality_table.hpp"

namespace ecocompute {
namespace {

/// What the rest of the machine adds to a figure of power or energy, as a factor.
double wall_factor(const Measurement& result) {
  if (!result.wall || !result.joules_per_token || result.joules_per_token->value() <= 0) return 1;
  return result.wall->joules_per_token.value() / result.joules_per_token->value();
}

std::string energy_figure(const Measurement& result, std::optional<Joules> metered) {
  return metered ? format_figure(metered->value() * wall_factor(result)) : "";
}

/// The change that the verdict follows. Without a sensor it is the change in time.
std::string deciding_change_cell(const Session& session, const Measurement& result) {
  if (session.is_baseline(result)) {
    const bool is_compared = session.plan.arms.size() > 1 && !result.is_saturated();
    const bool has_figure = session.plan.under_load() ? result.joules_per_token.has_value()
                                                      : result.tokens_per_s.has_value();
    return is_compared && has_figure ? "baseline" : "";
  }
  const EnergyChange change = change_in_cost(session, result);
  return format_change(change.percent, change.interval,
                       rounding_for(change.interval, Rounding::estimate));
}

/// The gravest thing that went wrong. Only a server under load is saturated or too slow.
std::string result_state(const Measurement& result) {
  if (result.is_saturated()) return "saturated";
  if (result.serving->meets_limits == false) return "too slow";
  return result.is_withheld() ? "untrusted" : "";
}

std::string repeats_cell(const Measurement& result) { return std::to_string(result.n); }

ArmColumns load_summary_columns(const Session& session) {
  const Plan& plan = session.plan;
  const bool by_rate = !plan.rates.empty();
  return {
      {by_rate ? "req/s" : "at once",
       [](auto& result) { return fmt::to_string(load_level(result).amount()); }, Align::left},
      {arm_noun(session), &Measurement::arm, Align::left},
      {"req/s",
       [=](auto& result) { return by_rate ? "" : format_figure(result.requests_per_s()); }},
      {"TTFT ms",
       [](auto& result) { return format_figure(result.serving->ttft_at_percentile_ms); }},
      {"TPOT ms",
       [](auto& result) { return format_figure(result.serving->tpot_at_percentile_ms); }},
      {"J/req", [](auto& result) { return energy_figure(result, result.joules_per_request()); }},
      {"energy (95% CI)", [&](auto& result) { return deciding_change_cell(session, result); }},
      {"", result_state, Align::left}};
}

ArmColumns token_cost_columns(const Session& session) {
  const bool metered = session.sensor.present();
  return {{"size",
           [=, &session](const Measurement& result) {
             const auto bytes = stored_bytes(session.arm_facts(result.arm));
             return bytes && !metered ? format_bytes(static_cast<double>(*bytes)) : "";
           }},
          {"tokens/s", [](auto& result) { return format_figure(result.tokens_per_s); }},
          {"watts",
           [](const Measurement& result) {
             return result.watts ? format_figure(*result.watts * wall_factor(result)) : "";
           }},
          {"J/token", [](auto& result) { return energy_figure(result, result.joules_per_token); }}};
}

ArmColumns answer_cost_columns(const Session& session) {
  const bool metered = session.sensor.present();
  return {{"tokens", [](auto& result) { return format_figure(result.answers->tokens_per_answer); }},
          {metered ? "J/answer" : "s/answer", [=](const Measurement& result) {
             return metered ? energy_figure(result, result.answers->joules_per_answer)
                            : format_figure(result.answers->seconds_per_answer);
           }}};
}

std::string perplexity_summary(const Measurement& result) {
  const auto& change = result.comparison.perplexity_delta_percent;
  return change ? format_percent(change) : format_figure(result.perplexity, 4);
}

ArmColumns batch_summary_columns(const Session& session) {
  ArmColumns columns = session.prompts ? answer_cost_columns(session) : token_cost_columns(session);
  columns.insert(columns.begin(),
                 {{arm_noun(session), &Measurement::arm, Align::left}, {"n", repeats_cell}});
  columns.insert(columns.end(),
                 {{session.sensor.present() ? "energy (95% CI)"
                   : session.prompts        ? "time (95% CI)"
                                            : "time/token (95% CI)",
                   [&](auto& result) { return deciding_change_cell(session, result); }},
                  {"correct",
                   [](const Measurement& result) {
                     const auto& percent = result.answers->correct_percent;
                     return percent ? format_points(*percent) + "%" : "";
                   }},
                  {"perplexity", perplexity_summary},
                  {"KL",
                   [](auto& result) {
                     return format_divergence(result.comparison.divergence->kl_divergence);
                   }},
                  {"", result_state, Align::left}});
  return columns;
}

/// The requests that were not answered, which the table has no room for.
std::string lost_requests_note(const Session& session) {
  std::vector<std::string> parts;
  for (const auto& [count, what] : {std::pair{&Serving::failed, "failed"},
                                    {&Serving::too_long, "were too long for the context"}}) {
    for (std::size_t arm = 0; arm < session.plan.arms.size(); ++arm) {
      std::int64_t total = 0;
      for (const Measurement* result : session.results_for_arm(arm))
        total += (*result->serving).*count;
      if (total == 0) continue;
      parts.push_back(
          fmt::format("{} of {}'s requests {}.", total, session.plan.arms[arm].label, what));
    }
  }
  return fmt::to_string(fmt::join(parts, " "));
}

std::string load_legend(const Session& session, bool has_interval) {
  const auto [fewest, most] = std::ranges::minmax_element(session.results, {}, &Measurement::n);
  return fmt::format(
      "TTFT is the time to first token and TPOT the time per output token, both at p{:g}.{} Each "
      "row has {}{}.",
      session.plan.percentile, has_interval ? " CI is the confidence interval." : "",
      fewest->n == most->n ? "" : fmt::format("{} to ", fewest->n),
      format_count(static_cast<std::size_t>(most->n), "repeat"));
}

std::string batch_legend(const Session& session, bool has_interval) {
  const auto any = [&](auto holds) { return std::ranges::any_of(session.results, holds); };
  const bool has_divergence =
      any([](auto& result) { return result.comparison.divergence->kl_divergence.has_value(); });
  const bool has_perplexity =
      any([](auto& result) { return result.comparison.perplexity_delta_percent.has_value(); });
  std::string legend = has_interval ? "n is the number of repeats, and CI the confidence interval."
                                    : "n is the number of repeats.";
  if (!has_divergence && !has_perplexity) return legend;
  return fmt::format("{} The higher the {}{}{}, the more quality is lost.", legend,
                     has_perplexity ? "perplexity" : "",
                     has_perplexity && has_divergence ? " and the " : "",
                     has_divergence ? "KL divergence" : "");
}

}  // namespace

Table summary_table(const Session& session) {
  const bool under_load = session.plan.under_load();
  Table table = table_of_results(
      session, under_load ? load_summary_columns(session) : batch_summary_columns(session));
  const bool has_interval = std::ranges::any_of(session.results, [&](const Measurement& result) {
    return !deciding_change_cell(session, result).empty();
  });
  table.notes = {under_load ? load_legend(session, has_interval)
                            : batch_legend(session, has_interval)};
  if (std::string lost = lost_requests_note(session); !lost.empty())
    table.notes.push_back(std::move(lost));
  return table;
}

}  // namespace ecocompute
