#include "render/text/optimization.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "analysis/arm_differences.hpp"
#include "analysis/decision.hpp"
#include "analysis/session_terms.hpp"
#include "base/text.hpp"
#include "render/numbers.hpp"
#include "render/table.hpp"
#include "render/text/wall_energy.hpp"

namespace ecocompute {
namespace {

std::string search_heading(const Optimization& optimization) {
  const Question& question = optimization.search.question;
  const Limits& limits = optimization.search.limits;
  std::vector<std::string> bounds;
  if (limits.max_latency_ms)
    bounds.push_back(fmt::format("at most {:g} ms a token", *limits.max_latency_ms));
  if (limits.min_throughput)
    bounds.push_back(fmt::format("at least {:g} tokens/s", *limits.min_throughput));
  if (limits.max_vram_gb) bounds.push_back(fmt::format("at most {:g} GB", *limits.max_vram_gb));
  if (!limits.max_vram_gb && optimization.card_memory_gb)
    bounds.push_back(fmt::format("fits in {:g} GB of card memory", *optimization.card_memory_gb));
  if (bounds.empty()) bounds.emplace_back("none");
  return fmt::format(
      "{} on {} with {}, prompt {}, output {}\nLimits: {}. {} of {} configurations meet them.\n\n",
      question.model.name.empty() ? fmt::format("{:g}B", question.params_b)
                                  : one_line(question.model.name),
      (question.cards > 1 ? fmt::format("{} x ", question.cards) : "") +
          (question.card.name.empty() ? question.card.arch : one_line(question.card.name)),
      question.engine, question.prompt_tokens, question.tokens, fmt::join(bounds, ", "),
      optimization.feasible_count, optimization.candidates.size());
}

TableRow candidate_row(const Candidate& candidate) {
  const auto& interval = candidate.confidence_interval;
  return {candidate.precision,
          estimator_basis(candidate.energy_basis),
          std::to_string(candidate.batch_size),
          std::to_string(candidate.context),
          format_figure(candidate.joules_per_token.value()),
          interval ? format_change(candidate.delta_percent, interval, Rounding::estimate) : "",
          candidate.wall ? format_figure(candidate.wall->joules_per_token.value()) : "",
          format_figure(candidate.latency_ms),
          format_figure(candidate.tokens_per_s),
          format_figure(candidate.vram_gb)};
}

}  // namespace

std::string optimization_text(const Optimization& optimization) {
  Table table{.columns = table_columns({"precision", "energy is"},
                                       {"batch", "context", "J/token",
                                        "vs " + optimization.search.question.baseline.name,
                                        "J/token at the wall", "ms/token*", "tokens/s*", "GB*"}),
              .rows = {candidate_row(optimization.candidates.front())},
              .notes = {"* modelled, not measured"}};
  for (const Candidate& other : optimization.alternatives)
    table.rows.push_back(candidate_row(other));
  std::string text = search_heading(optimization) + table_as_text(table) + "\n";
  for (const std::string& note : optimization.notes) text += "Note: " + note + "\n";
  const Candidate& best = optimization.candidates.front();
  return printable(text + (optimization.notes.empty() ? "" : "\n") +
                   optimization_verdict(optimization) +
                   break_even_sentence(best.break_even_host_watts, best.delta_percent) + "\n");
}

namespace {

std::vector<std::string> list_assumptions(const Session& session, const Provision& provision) {
  std::vector<std::string> lines{
      "The demand is steady all year, and is spread evenly over replicas that are always on, so "
      "the idle time between requests is included. There is no spare for peaks or faults.",
      "Each replica is as measured: " + workload_summary(session) + ".",
      "Capacity is the highest measured level that held, so the true one may be higher. Power "
      "between two levels is interpolated, and nothing is extrapolated."};
  if (session.sensor.present()) {
    lines.push_back(fmt::format(
        "Energy is only what the sensor covers ({}, {}){}, times a PUE of {:g}, for {:g} hours.",
        device_names(session.sensor), session.sensor.scope.value_or("its own scope"),
        provision.demand.host_watts
            ? fmt::format(" and {:g} W for each replica's host", *provision.demand.host_watts)
            : "",
        provision.demand.pue, kHoursInYear));
  } else {
    lines.emplace_back("Energy was not measured, so the arms are ranked by replicas alone.");
  }
  if (!session.plan.has_limits())
    lines.emplace_back("The session had no limit on latency, so a level holds however slow it is.");
  if (session.plan.rates.empty())
    lines.emplace_back("The levels were closed loops. Random arrivals at their rates wait longer.");
  if (session.status != SessionStatus::complete) lines.emplace_back("The session is not complete.");
  if (session.synthetic()) lines.emplace_back("The weights were synthetic.");
  for (const Fleet& fleet : provision.fleets) {
    if (fleet.passed_over) lines.push_back("A level is left out: " + *fleet.passed_over + ".");
    if (fleet.withheld && !fleet.ruled_out)
      lines.push_back(fmt::format("{} has no verdict: {}.", fleet.arm, *fleet.withheld));
    if (const auto& around = fleet.watts_around) {
      lines.push_back(fmt::format(
          "A replica of {} lies between levels that took {:.0f} and {:.0f} W, and the line between "
          "them tends to be too low; measure --rate {:.3g}.",
          fleet.arm, around->low, around->high, *fleet.rate_per_replica));
    }
    if (!fleet.below_measured || !fleet.watts) continue;
    lines.push_back(fmt::format(
        "A replica of {} would get {:.3g} requests a second, below its lowest measured level. "
        "That level's power stands in, so its figures are upper bounds; measure --rate {:.3g}.",
        fleet.arm, *fleet.rate_per_replica, *fleet.rate_per_replica));
  }
  for (std::size_t arm = 1; arm < session.plan.arms.size(); ++arm) {
    if (differs_only_in_precision(session, arm)) continue;
    const std::string& label = session.plan.arms[arm].label;
    lines.push_back(fmt::format("{} differs from {} in {}.", label, session.plan.baseline().label,
                                differences_text(session, label)));
  }
  return lines;
}

Json fleet_to_json(const Fleet& fleet) {
  const PerYear& year = fleet.per_year;
  return {{"arm", fleet.arm},
          {"replicas", fleet.replicas ? Json(std::llround(*fleet.replicas)) : Json()},
          {"per_year", {{"kwh", year.kwh}, {"money", year.money}, {"kg_co2", year.kg_co2}}},
          {"capacity", fleet.capacity},
          {"rate_per_replica", fleet.rate_per_replica},
          {"watts_per_replica", fleet.watts},
          {"upper_bound", fleet.below_measured},
          {"n", fleet.n},
          {"ruled_out", fleet.ruled_out}};
}

std::string provision_sentence(const Provision& provision) {
  const Fleet* best = provision.recommended();
  if (best == nullptr) return "No arm can be recommended.";
  std::string text = fmt::format("For {}, use {} on {:.0f} replica{}",
                                 level_text({.rate = provision.demand.requests_per_s}), best->arm,
                                 *best->replicas, best->replicas == 1.0 ? "" : "s");
  if (const PerYear& year = best->per_year; year.kwh) {
    text += fmt::format(": {}{} kWh a year", best->below_measured ? "at most " : "",
                        format_figure(year.kwh));
    if (year.money) text += ", costing " + format_figure(year.money);
    if (year.kg_co2) text += ", emitting " + format_figure(year.kg_co2) + " kg of CO2";
  }
  if (provision.tied_with.empty()) return text + ".";
  return fmt::format("{}. This session cannot tell it from {}.", text,
                     fmt::join(provision.tied_with, " or "));
}

}  // namespace

std::string provision_text(const Session& session, const Provision& provision) {
  Table table{table_columns({"arm"}, {"n", "capacity", "replicas", "requests/s each", "watts each",
                                      "kWh a year", "money", "kg CO2"})};
  for (const Fleet& fleet : provision.fleets) {
    if (fleet.ruled_out)
      table.notes.push_back(fmt::format("{} is ruled out: {}.", fleet.arm, *fleet.ruled_out));
    if (!fleet.replicas) continue;
    table.rows.push_back({fleet.arm, std::to_string(fleet.n), format_figure(fleet.capacity),
                          fmt::format("{:.0f}", *fleet.replicas),
                          format_figure(fleet.rate_per_replica), format_figure(fleet.watts),
                          format_figure(fleet.per_year.kwh), format_figure(fleet.per_year.money),
                          format_figure(fleet.per_year.kg_co2)});
  }
  return printable(fmt::format("{}\n\n{}\nAssumptions:\n- {}\n", provision_sentence(provision),
                               table_as_text(table),
                               fmt::join(list_assumptions(session, provision), "\n- ")));
}

Json provision_to_json(const Session& session, const Provision& provision) {
  const Demand& demand = provision.demand;
  const Fleet* best = provision.recommended();
  Json arms = Json::array();
  for (const Fleet& fleet : provision.fleets) arms.push_back(fleet_to_json(fleet));
  return {{"session_id", session.id},
          {"demand", demand.requests_per_s},
          {"pue", demand.pue},
          {"host_watts", demand.host_watts},
          {"price", demand.price_per_kwh},
          {"carbon", demand.grams_co2_per_kwh},
          {"recommended", best != nullptr ? fleet_to_json(*best) : Json()},
          {"tied_with", provision.tied_with},
          {"arms", arms},
          {"assumptions", list_assumptions(session, provision)}};
}

}  // namespace ecocompute
