#include "render/text/provision.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <span>
#include <utility>

#include "advice/advice_json.hpp"
#include "advice/fleet_hint.hpp"
#include "advice/gate.hpp"
#include "advice/likeliest_engine.hpp"
#include "analysis/arm_differences.hpp"
#include "analysis/decision.hpp"
#include "analysis/session_terms.hpp"
#include "base/text.hpp"
#include "model/decision.hpp"
#include "render/numbers.hpp"
#include "render/text/advice_phrases.hpp"
#include "render/text/advice_sources.hpp"
#include "render/text/answer_parts.hpp"
#include "render/text/formats_table.hpp"
#include "render/text/trade_off.hpp"

namespace ecocompute {
namespace {

/// A plain answer shows no more fleets than these, unless more cards were named.
constexpr std::size_t kMostFleetsShown = 6;

// What a measured and a modelled answer share.

constexpr const char* kSteadyDemand =
    "The demand is steady all year, and is spread evenly over replicas that are always on, so "
    "the idle time between requests is included. There are no spare replicas for peaks or "
    "failures.";
constexpr const char* kSteadyDemandInBrief =
    "This assumes steady traffic all year, with no spare replicas for peaks.";

/// `covered` says whose power is counted.
std::string energy_assumption(const std::string& covered, const Demand& demand) {
  return fmt::format(
      "The energy is only {}{}, times a power usage effectiveness (PUE) of {:g}, for {:g} hours.",
      covered,
      demand.host_watts
          ? fmt::format(" and {:g} W for the rest of each replica's machine", *demand.host_watts)
          : "",
      demand.pue, kHoursInYear);
}

std::string objective_assumption(const Provision& provision) {
  const Demand& demand = provision.demand;
  const bool cards_are_priced = provision.fleets.front().card_hour_price.has_value();
  if (!demand.minimizes_cost) {
    const Fleet& first = provision.fleets.front();
    return first.replicas && !first.watts
               ? "Its energy is unknown, so the best fleet is the one with the fewest cards."
               : "The best fleet is the one with the least energy a year.";
  }
  const char* priced = cards_are_priced ? "cards" : "electricity";
  return fmt::format("The best fleet is the one that costs the least a year for its {}{}.", priced,
                     cards_are_priced && demand.price_per_kwh ? " and its electricity" : "");
}

Json fleet_to_json(const Fleet& fleet) {
  const PerYear& year = fleet.per_year;
  Json per_year{{"kwh", year.kwh}, {"money", year.money}, {"kg_co2", year.kg_co2}};
  if (fleet.card_hour_price) per_year["card_cost"] = year.card_cost;
  return {{"arm", fleet.arm},
          {"gpu_model", text_or_null(fleet.gpu_model)},
          {"engine", text_or_null(fleet.engine)},
          {"precision", text_or_null(fleet.precision)},
          {"cards", fleet.cards},
          {"replicas", count_to_json(fleet.replicas)},
          {"ttft_ms", fleet.ttft_ms},
          {"tpot_ms", fleet.tpot_ms},
          {"per_year", std::move(per_year)},
          {"capacity", fleet.capacity},
          {"rate_per_replica", fleet.rate_per_replica},
          {"watts_per_replica", fleet.watts},
          {"upper_bound", fleet.below_measured},
          {"n", fleet.n},
          {"ruled_out", fleet.ruled_out}};
}

/// `arms` has an object for each of the provision's fleets.
Json answer_to_json(const Provision& provision, const Json& arms, const std::string& verdict,
                    const std::vector<Note>& assumptions) {
  const Demand& demand = provision.demand;
  return {{"demand", demand.requests_per_s},
          {"objective", demand.minimizes_cost ? "min_cost" : "min_energy"},
          {"pue", demand.pue},
          {"host_watts", demand.host_watts},
          {"price", demand.price_per_kwh},
          {"carbon", demand.grams_co2_per_kwh},
          {"verdict", verdict},
          {"recommended", provision.recommended() != nullptr ? arms.at(0) : Json()},
          {"tied_with", provision.tied_with},
          {"arms", arms},
          {"assumptions", assumptions}};
}

/// `what` names the format and its replicas, and `judge` says whose error hides the difference
/// between tied fleets.
std::string recommending_sentence(const Provision& provision, const std::string& what,
                                  const char* judge) {
  const Fleet& best = provision.fleets.front();
  const PerYear& year = best.per_year;
  std::string text =
      fmt::format("For {}, use {}", level_text({.rate = provision.demand.requests_per_s}), what);
  if (year.kwh) {
    text += fmt::format(": {}{} kWh a year", best.below_measured ? "at most " : "",
                        format_figure(year.kwh));
    if (year.money) text += ", with a power bill of " + format_figure(year.money);
    if (year.kg_co2) text += ", emitting " + format_figure(year.kg_co2) + " kg of CO2";
  }
  text += ".";
  if (year.card_cost) {
    text += fmt::format(" The cards cost {} a year, in the currency of your price.",
                        format_figure(year.card_cost));
  }
  if (provision.tied_with.empty()) return text;
  return fmt::format("{} Within {} error, {} could be as good.", text, judge,
                     joined_with_or(provision.tied_with));
}

std::string whole_number(std::optional<double> count) {
  return count ? fmt::format("{:.0f}", *count) : "";
}

std::string fleet_figure(std::optional<double> figure, const char* unit) {
  return figure ? format_figure(figure) + unit : "";
}

/// `subject` heads the first column. Only a modelled fleet has a count of replicas "if slower", and
/// only a measured one has the rate that a replica can serve.
ScreenTable fleets_table(const char* subject) {
  ScreenTable table{table_columns(
      {subject},
      {"replicas", "replicas if slower", "most req/s each", "req/s each", "first token",
       "later tokens", "power each", "kWh a year", "power bill", "card cost", "kg CO2", "n"},
      {""})};
  table.spare_columns = {12, 4, 7, 2, 11, 13, 3, 9};
  table.name_hidden_rows = [](const std::vector<std::size_t>& hidden) {
    return more_in_verbose(hidden.size(), "fleet");
  };
  return table;
}

ScreenRow fleet_row(const Fleet& fleet, bool is_recommended,
                    const std::optional<std::string>& if_slow = std::nullopt) {
  const auto if_measured = [&](const std::string& cell) { return if_slow ? "" : cell; };
  return {.cells = {fleet.arm, whole_number(fleet.replicas), if_slow.value_or(""),
                    if_measured(format_figure(fleet.capacity)),
                    if_measured(format_figure(fleet.rate_per_replica)),
                    fleet_figure(fleet.ttft_ms, " ms"), fleet_figure(fleet.tpot_ms, " ms"),
                    if_measured(fleet_figure(fleet.watts, " W")), format_figure(fleet.per_year.kwh),
                    format_figure(fleet.per_year.money), format_figure(fleet.per_year.card_cost),
                    format_figure(fleet.per_year.kg_co2), if_measured(std::to_string(fleet.n)),
                    is_recommended ? kPickMark : ""},
          .tone = is_recommended ? Tone::good : Tone::plain};
}

void add_ruled_out_fleets(Screen& screen, std::span<const Fleet> fleets, Priority priority) {
  std::vector<std::string> sentences;
  for (const Fleet& fleet : fleets) {
    if (fleet.ruled_out)
      sentences.push_back(fmt::format("{} is ruled out: {}.", fleet.arm, *fleet.ruled_out));
  }
  if (sentences.empty()) return;
  screen.paragraph_or_brief(
      joined_sentences(sentences),
      fmt::format("{} {} ruled out, and --verbose says why.",
                  format_count(sentences.size(), "fleet"), sentences.size() == 1 ? "is" : "are"),
      priority);
}

/// Of the assumptions, a plain answer gives only the essential ones.
void add_assumptions(Screen& screen, const std::vector<Note>& assumptions) {
  if (!screen.is_verbose()) return add_notes(screen, assumptions, Priority::verbose);
  screen.blank_line();
  screen.paragraph("Assumptions:", Priority::verbose, Tone::strong);
  for (const Note& each : assumptions)
    screen.paragraph(each.text, Priority::verbose, Tone::plain, 2);
}

// A fleet from a session.

void add_fleet_caveats(const Fleet& fleet, std::vector<Note>& lines) {
  if (fleet.passed_over)
    lines.emplace_back("A level of load is left out: " + *fleet.passed_over + ".");
  if (fleet.withheld && !fleet.ruled_out) {
    lines.push_back(essential_note(
        fmt::format("The energy of {} is not trusted: {}.", fleet.arm, *fleet.withheld),
        fmt::format("The energy of {} is not trusted, and --verbose says why.", fleet.arm)));
  }
  if (const auto& around = fleet.watts_around) {
    lines.emplace_back(fmt::format(
        "A replica of {} lies between levels that took {:.0f} and {:.0f} W, and a straight line "
        "between them tends to be too low. To be sure, measure --rate {:.3g}.",
        fleet.arm, around->low, around->high, *fleet.rate_per_replica));
  }
  if (!fleet.below_measured || !fleet.watts) return;
  lines.push_back(essential_note(
      fmt::format("A replica of {0} would get {1:.3g} requests a second, below its lowest measured "
                  "level. That level's power is used, so its figures are upper bounds. To be sure, "
                  "measure --rate {1:.3g}.",
                  fleet.arm, *fleet.rate_per_replica),
      fmt::format("The figures of {} are upper bounds, from a higher rate.", fleet.arm)));
}

std::vector<Note> list_assumptions(const Session& session, const Provision& provision) {
  std::vector<Note> lines{
      essential_note(kSteadyDemand, kSteadyDemandInBrief),
      "Each replica is as measured: " + workload_summary(session) + ".",
      "A replica's capacity is the highest measured level of load at which it kept up, so the true "
      "one may be higher. Power between two levels is interpolated, and nothing is extrapolated.",
      fmt::format("{:g}% of requests stayed within each of the times to first token (TTFT) and per "
                  "output token (TPOT), at the next level that was measured.",
                  session.plan.percentile)};
  const auto warn = [&](std::string sentence) {
    lines.push_back(essential_note(std::move(sentence)));
  };
  if (session.sensor.present()) {
    lines.emplace_back(energy_assumption(
        fmt::format("what the sensor covers ({}, {})", device_names(session.sensor),
                    session.sensor.scope.value_or("its own scope")),
        provision.demand));
    lines.emplace_back(objective_assumption(provision));
  } else {
    warn(provision.demand.minimizes_cost
             ? "Energy was not measured, so only the cards are priced."
             : "Energy was not measured, so the fleets are ranked by replicas alone.");
  }
  if (!session.plan.has_limits())
    warn("The session had no limit on latency, so a level counts however slow it is.");
  if (session.plan.rates.empty())
    warn("The session ran at a fixed concurrency. Random arrivals would wait longer.");
  if (session.status != SessionStatus::complete) warn("The session is not complete.");
  if (session.synthetic()) warn("The weights were synthetic.");
  for (const Fleet& fleet : provision.fleets) add_fleet_caveats(fleet, lines);
  for (std::size_t arm = 1; arm < session.plan.arms.size(); ++arm) {
    if (differs_only_in_precision(session, arm)) continue;
    const std::string& label = session.plan.arms[arm].label;
    warn(fmt::format("{} differs from {} in {}.", label, session.plan.baseline().label,
                     differences_text(session, label)));
  }
  return lines;
}

std::string measured_verdict(const Provision& provision) {
  const Fleet* best = provision.recommended();
  if (best == nullptr) return "Nothing that this session measured can be recommended.";
  return recommending_sentence(provision,
                               fmt::format("{} on {:.0f} replica{}", best->arm, *best->replicas,
                                           best->replicas == 1.0 ? "" : "s"),
                               "this session's");
}

/// What the table cannot say of the recommended fleet's figures.
std::string measured_certainty(const Session& session, const Fleet& best) {
  const std::string times = fmt::format("The times are those that {:g}% of requests stayed within.",
                                        session.plan.percentile);
  if (!best.watts_around)
    return fmt::format("These figures were measured (n = {}). {}", best.n, times);
  return fmt::format(
      "The power is interpolated between measured levels (n = {}) that took {:.0f} and {:.0f} W, "
      "and may be too low. {}",
      best.n, best.watts_around->low, best.watts_around->high, times);
}

std::string step_after_measured_fleet(const Provision& provision) {
  const Fleet* best = provision.recommended();
  if (best == nullptr) {
    return std::ranges::any_of(provision.fleets,
                               [](const Fleet& each) { return each.replicas.has_value(); })
               ? "Next, deal with what rules these out, or measure other formats."
               : "Next, measure again with a lower --rate.";
  }
  if (best->watts_around || best->below_measured) {
    return fmt::format("To check these figures, measure again with --rate {:.3g}.",
                       *best->rate_per_replica);
  }
  return "To allow for peaks, run this again with your highest rate as --demand.";
}

// A modelled fleet.

std::string limits_assumption(const LatencyLimits& limits) {
  std::vector<std::string> bounds;
  if (limits.max_ttft_ms) bounds.push_back(fmt::format("a TTFT of {:g} ms", *limits.max_ttft_ms));
  if (limits.max_tpot_ms) bounds.push_back(fmt::format("a TPOT of {:g} ms", *limits.max_tpot_ms));
  return fmt::format(
      "{:g}% of requests stay within the time to first token (TTFT) and the time per output token "
      "(TPOT) that are shown. {} No replica gets over {:g}% of what it can serve.",
      limits.percentile,
      bounds.empty() ? "You set no limit on them."
                     : fmt::format("You allow {}.", fmt::join(bounds, " and ")),
      100 * kMostReplicaLoad);
}

std::vector<Note> list_assumptions(const FleetPlan& plan, const Provision& provision) {
  const Question& question = plan.fleets.front().advice.question;
  const std::string size = format_parameters(question.params_b);
  std::vector<Note> lines{
      fmt::format(
          "No fleet was measured. The figures are predicted for {} in {}, with requests that "
          "arrive at random, each with a prompt of {} tokens and an output of {} ({}, {}).",
          question.model.name.empty() ? "a typical model of " + size
                                      : one_line(question.model.name),
          question.engine, question.prompt_tokens, question.tokens,
          question.spell_setting("prompt-tokens"), question.spell_setting("tokens")),
      limits_assumption(plan.search.limits), essential_note(kSteadyDemand, kSteadyDemandInBrief),
      energy_assumption("that of the cards", provision.demand),
      objective_assumption(provision) +
          fmt::format(" Of one card's formats within {:g}% of that, the one that loses the least "
                      "quality wins.",
                      kNearlyLeastPercent)};
  std::set<std::string> cards{question.card.name};
  for (const Fleet& fleet : provision.fleets) {
    if (cards.insert(fleet.gpu_model).second && fleet.engine != question.engine.name)
      lines.push_back(
          essential_note(fmt::format("The {} runs {}.", one_line(fleet.gpu_model), fleet.engine)));
  }
  const std::vector<CardOption>& options = plan.search.options;
  const auto is_other_card_at_that_price = [&](const CardOption& option) {
    return option.question.card.id != options.front().question.card.id &&
           option.hour_price == options.front().hour_price;
  };
  if (options.front().hour_price && std::ranges::any_of(options, is_other_card_at_that_price)) {
    lines.push_back(essential_note(
        fmt::format("Different cards have the same price. {} takes one for each card.",
                    question.spell_setting("card-hour-price"))));
  }
  return lines;
}

std::string nearest_miss_sentence(const ModelledFleet& nearest) {
  const Fleet& fleet = nearest.fleet;
  const bool is_too_slow = fleet.ttft_ms && !fleet.replicas;
  return fmt::format("No fleet {}. The nearest is {}, but {}.{}",
                     is_too_slow ? "meets the limits" : "can be recommended", fleet.arm,
                     *fleet.ruled_out,
                     is_too_slow ? " More replicas do not make one request faster." : "");
}

std::string uncertainty_sentence(const ModelledFleet& best) {
  const Fleet& fleet = best.fleet;
  std::string text = "This is predicted, not measured.";
  if (const auto& kwh = best.kwh_interval) {
    text = fmt::format("This is predicted: with 95% confidence, it takes {} to {} kWh.",
                       format_figure(kwh->low, 2), format_figure(kwh->high, 2));
  }
  text += " At the slow end of the predicted speed, ";
  if (!best.replicas_if_slow) return text + "no number of these replicas meets the limits.";
  if (best.replicas_if_slow == fleet.replicas) return text + "the same replicas are still enough.";
  return text + fmt::format("you need {:.0f} replicas.", *best.replicas_if_slow);
}

std::string fleet_quality_sentence(const Advice& advice) {
  const std::string quality = advice.is_baseline() ? "" : quality_phrase(as_contender(advice));
  return quality.empty() ? "" : fmt::format("{} {}.", advice.question.precision, quality);
}

std::string modelled_choice(const FleetPlan& plan, const Provision& provision) {
  const ModelledFleet& best = plan.fleets.front();
  const Fleet& fleet = best.fleet;
  if (fleet.ruled_out) return nearest_miss_sentence(best);
  const std::string what =
      fmt::format("{}{} on {}", fleet.precision,
                  best.advice.memory.offloaded_gb > 0 ? ", partly offloaded to RAM," : "",
                  replicas_text({*fleet.replicas, fleet.cards}, fleet.gpu_model));
  return joined_sentences({recommending_sentence(provision, what, "the prediction's"),
                           fleet_quality_sentence(best.advice)});
}

std::string waits_sentence(const FleetPlan& plan) {
  const Fleet& fleet = plan.fleets.front().fleet;
  return fmt::format("{:g}% of requests get a first token within {} ms, and then one every {} ms.",
                     plan.search.limits.percentile, format_figure(fleet.ttft_ms),
                     format_figure(fleet.tpot_ms));
}

std::string modelled_verdict(const FleetPlan& plan, const Provision& provision) {
  const ModelledFleet& best = plan.fleets.front();
  if (best.fleet.ruled_out) return modelled_choice(plan, provision);
  return joined_sentences(
      {modelled_choice(plan, provision), waits_sentence(plan), uncertainty_sentence(best)});
}

/// The best fleet of each card always shows. A table with all its columns has no room for the mark
/// of the pick.
ScreenTable modelled_table(const FleetPlan& plan, Detail detail) {
  ScreenTable table = fleets_table("one replica");
  std::set<std::string> cards;
  for (const ModelledFleet& modelled : plan.fleets) {
    const Fleet& fleet = modelled.fleet;
    if (fleet.ruled_out) continue;
    ScreenRow row =
        fleet_row(fleet, table.rows.empty(),
                  modelled.replicas_if_slow ? whole_number(modelled.replicas_if_slow) : "too slow");
    if (detail == Detail::verbose) row.cells.back().clear();
    if (modelled.advice.memory.offloaded_gb > 0) row.cells.front() += " (offloaded)";
    if (!cards.insert(fleet.gpu_model).second)
      row.priority = table.rows.size() < kMostFleetsShown ? Priority::medium : Priority::verbose;
    table.rows.push_back(std::move(row));
  }
  return table;
}

/// For a reader who does not see them beside the command.
std::vector<Note> notes_with_next_step(const FleetPlan& plan) {
  std::vector<Note> notes = plan.notes;
  if (const auto& step = plan.next_step) {
    if (!step->change.empty()) notes.emplace_back("The command measures it " + step->change + ".");
    notes.insert(notes.end(), step->needs.begin(), step->needs.end());
  }
  return notes;
}

Json modelled_fleet_to_json(const ModelledFleet& modelled) {
  const Advice& advice = modelled.advice;
  const auto& loss = advice.typical_quality_loss;
  Json json = fleet_to_json(modelled.fleet);
  json.update(
      {{"replicas_if_slow", count_to_json(modelled.replicas_if_slow)},
       {"kwh_interval", modelled.kwh_interval},
       {"concurrency", rounded(modelled.running, 2)},
       {"max_concurrency", modelled.slots},
       {"fits", advice.memory.fits},
       {"offloaded_gb", rounded(advice.memory.offloaded_gb, 2)},
       {"perplexity_delta_percent", rounded(advice.perplexity_delta_percent, 2)},
       {"typical_perplexity_percent", loss ? Json(rounded(loss->perplexity_percent, 2)) : Json()}});
  return json;
}

}  // namespace

std::string provision_text(const Session& session, const Provision& provision,
                           const Terminal& terminal, Detail detail) {
  const Fleet* best = provision.recommended();
  Screen screen(terminal, detail);
  screen.paragraph(measured_verdict(provision), Priority::always,
                   best != nullptr ? Tone::good : Tone::bad);
  screen.blank_line();
  ScreenTable table = fleets_table("format");
  for (const Fleet& fleet : provision.fleets) {
    if (!fleet.replicas) continue;
    ScreenRow& row = table.rows.emplace_back(fleet_row(fleet, &fleet == best));
    if (fleet.ruled_out) row.cells.back() = "ruled out";
    if (&fleet != best) row.priority = Priority::high;
  }
  screen.table(std::move(table));
  screen.blank_line();
  add_ruled_out_fleets(screen, provision.fleets, Priority::high);
  if (best != nullptr) screen.paragraph(measured_certainty(session, *best));
  add_assumptions(screen, list_assumptions(session, provision));
  if (!screen.is_verbose())
    screen.paragraph("--verbose gives all the figures and assumptions.", Priority::always,
                     Tone::faint);
  screen.blank_line();
  screen.paragraph(step_after_measured_fleet(provision));
  return screen.text();
}

Json provision_to_json(const Session& session, const Provision& provision) {
  Json arms = Json::array();
  for (const Fleet& fleet : provision.fleets) arms.push_back(fleet_to_json(fleet));
  Json json{{"session_id", session.id}, {"basis", name_of(Basis::measured)}};
  json.update(answer_to_json(provision, arms, measured_verdict(provision),
                             list_assumptions(session, provision)));
  return json;
}

std::string provision_text(const FleetPlan& plan, const Terminal& terminal, Detail detail) {
  const Provision provision = plan.provision();
  const ModelledFleet& best = plan.fleets.front();
  const Question& question = best.advice.question;
  const bool has_fleet = provision.recommended() != nullptr;
  Screen screen(terminal, detail);
  screen.paragraph(modelled_choice(plan, provision), Priority::always,
                   has_fleet ? Tone::good : Tone::bad);
  screen.blank_line();
  screen.paragraph(fmt::format("This is for {} with {}: {}.", short_model_name(question),
                               proper_name(question.engine), lengths_phrase(question, 0)));
  screen.blank_line(Priority::medium);
  if (has_fleet) {
    screen.table(modelled_table(plan, detail));
    screen.blank_line();
    screen.paragraph(waits_sentence(plan), Priority::high);
    screen.paragraph(uncertainty_sentence(best));
  }
  add_ruled_out_fleets(screen, std::span(provision.fleets).subspan(1),
                       has_fleet ? Priority::medium : Priority::high);
  add_notes(screen, plan.notes);
  if (has_fleet || screen.is_verbose()) add_assumptions(screen, list_assumptions(plan, provision));
  add_credit(screen);
  screen.blank_line();
  if (plan.next_step) add_measuring_step(screen, *plan.next_step, "To measure one replica");
  return screen.text();
}

Json provision_to_json(const FleetPlan& plan) {
  const Provision provision = plan.provision();
  const Question& question = plan.fleets.front().advice.question;
  const LatencyLimits& limits = plan.search.limits;
  Json arms = Json::array();
  for (const ModelledFleet& modelled : plan.fleets)
    arms.push_back(modelled_fleet_to_json(modelled));
  Json json{{"session_id", nullptr},
            {"basis", name_of(Basis::predicted)},
            {"model", text_or_null(question.model.name)},
            {"params_b", question.params_b},
            {"shape", name_of(question.model.shape)},
            {"prompt_tokens", question.prompt_tokens},
            {"tokens", question.tokens},
            {"context_length", question.context_length},
            {"max_ttft_ms", limits.max_ttft_ms},
            {"max_tpot_ms", limits.max_tpot_ms},
            {"percentile", limits.percentile}};
  json.update(answer_to_json(provision, arms, modelled_verdict(plan, provision),
                             list_assumptions(plan, provision)));
  if (provision.recommended() == nullptr) json["closest_infeasible"] = arms.at(0);
  json["notes"] = notes_with_next_step(plan);
  json["measure_command"] = plan.next_step ? Json(plan.next_step->command) : Json();
  return json;
}

}  // namespace ecocompute
