#include "render/arms_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "analysis/decision.hpp"
#include "base/text.hpp"
#include "render/answers_table.hpp"
#include "render/numbers.hpp"
#include "render/quality_table.hpp"
#include "render/text/session.hpp"

namespace ecocompute {
namespace {

std::string size_cell(const Session& session, const Measurement& result) {
  const ArmFacts& facts = session.arm_facts(result.arm);
  const auto bytes = stored_bytes(facts);
  if (!bytes) return "";
  std::string cell = format_bytes(static_cast<double>(*bytes));
  if (const auto params_b = session.arm_params_b(facts.arm); params_b && facts.weight_bytes) {
    cell +=
        fmt::format(" ({:.1f} bits)", static_cast<double>(*facts.weight_bytes) * 8e-9 / *params_b);
  }
  return cell;
}

std::string perplexity_cell(const Measurement& result, bool with_change) {
  const std::string figure = format_figure(result.perplexity, 4);
  const auto& change = result.comparison.perplexity_delta_percent;
  return with_change && result.perplexity && change ? figure + " (" + format_percent(change) + ")"
                                                    : figure;
}

void add_name_columns(ArmColumns& columns, const Plan& plan) {
  if (plan.under_load()) {
    columns.push_back({plan.rates.empty() ? "at once" : "rate",
                       [](auto& result) { return fmt::to_string(load_level(result).amount()); },
                       Align::left});
  }
  columns.push_back({"arm", &Measurement::arm, Align::left});
  columns.push_back({"n", [](auto& result) {
                       return result.n == 1 ? std::string("1*") : std::to_string(result.n);
                     }});
}

/// The energy, power and speed of each arm by itself: for each token, or under load each request.
void add_figure_columns(ArmColumns& columns, const Plan& plan) {
  const auto add = [&](std::string heading, auto figure) {
    columns.push_back({std::move(heading), [figure](const Measurement& result) {
                         return format_figure(std::invoke(figure, result));
                       }});
  };
  if (!plan.under_load()) {
    add("J/token", &Measurement::joules_per_token);
    add("watts", &Measurement::watts);
    add("tokens/s", &Measurement::tokens_per_s);
    return;
  }
  add("J/request", &Measurement::joules_per_request);
  add("watts", &Measurement::watts);
  add("requests/s", &Measurement::requests_per_s);
  add(fmt::format("TTFT p{:g} ms", plan.percentile),
      [](auto& result) { return result.serving->ttft_at_percentile_ms; });
  add(fmt::format("TPOT p{:g} ms", plan.percentile),
      [](auto& result) { return result.serving->tpot_at_percentile_ms; });
  columns.push_back({"met", [](auto& result) { return attainment_text(*result.serving); }});
}

void add_change_columns(ArmColumns& columns, const Session& session, Medium medium) {
  // With answers, the change that decides is in their own table.
  const char* what = medium == Medium::terminal ? "energy" : "energy change";
  columns.push_back({fmt::format("{} (95% {})", session.prompts ? "per token" : what,
                                 medium == Medium::terminal ? "interval" : "CI"),
                     [&](const Measurement& result) -> std::string {
                       if (session.is_baseline(result))
                         return result.joules_per_token && !result.is_saturated() ? "baseline" : "";
                       return format_change(result.comparison.delta_percent,
                                            result.comparison.confidence_interval);
                     }});
  columns.push_back({session.prompts ? "per answer at the wall" : "at the wall", [](auto& result) {
                       return format_change(result.wall->delta_percent,
                                            result.wall->confidence_interval);
                     }});
  if (session.sensor.present() || session.plan.under_load()) return;
  if (medium == Medium::page) {
    columns.push_back({"break-even power", [](auto& result) {
                         const auto ratio = result.comparison.break_even_power_ratio();
                         return ratio ? format_figure(ratio) + "×" : "";
                       }});
  }
}

/// The columns that only the table of a fixed batch has room for: the cost of a prompt token, the
/// size of the weights and the perplexity.
void add_model_columns(ArmColumns& columns, const Session& session, Medium medium) {
  columns.push_back({"J/prompt token",
                     [](auto& result) { return format_figure(result.prompt->joules_per_token); }});
  // In the terminal, the sentence under the table gives the prompt's change.
  if (medium == Medium::terminal) {
    columns.push_back({"prompt tokens/s",
                       [](auto& result) { return format_figure(result.prompt->tokens_per_s); }});
  } else {
    columns.push_back({"its change (95% CI)", [](auto& result) {
                         return format_change(result.prompt->delta_percent,
                                              result.prompt->confidence_interval);
                       }});
  }
  columns.push_back({"size", [&](auto& result) { return size_cell(session, result); }});
  const bool with_change = !has_quality_table(session);
  columns.push_back(
      {"perplexity", [=](auto& result) { return perplexity_cell(result, with_change); }});
}

Table arms_table(const Session& session, Medium medium) {
  ArmColumns columns;
  add_name_columns(columns, session.plan);
  add_figure_columns(columns, session.plan);
  add_change_columns(columns, session, medium);
  if (!session.plan.under_load()) add_model_columns(columns, session, medium);
  columns.push_back({"remarks", load_remarks, Align::left});

  Table table = table_of_results(session, columns);
  if (std::ranges::count(session.results, 1, &Measurement::n) > 0)
    table.notes.emplace_back("* n = 1: a single measurement, with no interval.");
  return table;
}

/// The symbols n and s keep their case.
void capitalize_headings(Table& table) {
  for (auto& [heading, align] : table.columns) {
    if (heading != "n" && !heading.starts_with("s/"))
      heading = upper(heading.substr(0, 1)) + heading.substr(1);
  }
}

}  // namespace

std::string attainment_text(const Serving& serving) {
  const auto& share = serving.attainment;
  return share ? fmt::format("{:g}%", std::floor((1e3 * *share) + 1e-6) / 10) : "";
}

std::vector<Table> arms_tables(const Session& session, Medium medium) {
  std::vector<Table> tables{arms_table(session, medium)};
  for (Table& table : answers_tables(session)) {
    if (medium != Medium::terminal)
      table.caption =
          tables.size() == 1 ? "What an answer costs." : "How many answers are correct.";
    tables.push_back(std::move(table));
  }
  if (has_quality_table(session)) tables.push_back(quality_table(session, medium));
  if (medium != Medium::terminal) std::ranges::for_each(tables, capitalize_headings);
  for (Table& table : tables) {
    const auto names = std::ranges::find(table.columns, "arm", &TableColumn::heading);
    if (names != table.columns.end()) names->heading = arm_noun(session);
  }
  return tables;
}

Table table_of_results(const Session& session, const ArmColumns& columns) {
  Table table;
  for (const auto& [heading, cell, align] : columns) table.columns.push_back({heading, align});
  for (const Measurement& result : session.results) {
    TableRow& row = table.rows.emplace_back();
    for (const ArmColumn& column : columns) row.push_back(column.cell(result));
  }
  return table;
}

const char* arm_noun(const Session& session) {
  return compares_precisions(session) ? "format" : "arm";
}

std::optional<std::int64_t> stored_bytes(const ArmFacts& facts) {
  return facts.file_bytes ? facts.file_bytes : facts.weight_bytes;
}

}  // namespace ecocompute
