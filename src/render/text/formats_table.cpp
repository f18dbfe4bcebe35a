#include "render/text/formats_table.hpp"

#include <fmt/format.h>

#include <optional>
#include <utility>

#include "advice/footprint.hpp"
#include "advice/gate.hpp"
#include "advice/ranking.hpp"
#include "render/numbers.hpp"
#include "render/text/advice_phrases.hpp"

namespace ecocompute {
namespace {

std::string figure_with_unit(std::optional<double> figure, const char* unit, int digits = 2) {
  return figure ? format_figure(figure, digits) + unit : "";
}

std::string gigabytes_cell(const Memory& memory, double gb) {
  return memory.weights_gb ? fmt::format("{:.1f} GB", gb) : "";
}

std::string token_energy_cell(const Advice& entry) {
  auto joules = entry.quantized.joules_per_token;
  if (entry.question.host_watts)
    joules = entry.wall ? std::optional(entry.wall->joules_per_token) : std::nullopt;
  return joules ? figure_with_unit(joules->value(), " J", entry.basis == Basis::measured ? 3 : 2)
                : "";
}

std::string energy_change_cell(const Advice& entry, const Advice* against) {
  if (entry.is_baseline() && against == nullptr) return "baseline";
  if (!entry.runs() || &entry == against) return "";
  if (change_is_unknown(entry)) return "unknown";
  if (against != nullptr)
    return format_percent(energy_against(entry, *against), Rounding::estimate);
  const Contender contender = as_contender(entry);
  return shows_change(entry)
             ? format_percent(deciding_change(contender).percent, Rounding::estimate)
             : "";
}

/// A rise that was measured on this very model has no "about".
std::string perplexity_rise_cell(const Advice& entry) {
  if (const auto measured = as_contender(entry).perplexity_delta_percent)
    return format_points(*measured) + "%";
  if (const auto& typical = entry.typical_quality_loss) {
    const double rise = typical->perplexity_percent;
    return "about " +
           (rise < kNegligibleLossPercent ? "0" : format_points(rise, Rounding::sentence)) + "%";
  }
  return entry.question.precision.is_unquantized() ? "none" : "";
}

std::string format_remark(const Advice& entry, const FormatColumns& columns) {
  std::string remark = obstacle_words(entry);
  if (entry.pick && columns.marks_pick) return kPickMark + (remark.empty() ? "" : "; " + remark);
  if (!remark.empty()) return remark;
  if (objection_to_picking(entry) && entry.baseline_runs()) return "doubtful saving";
  if (entry.basis == Basis::measured) return "energy measured";
  const bool may_mislead = columns.change && columns.against == nullptr && shows_change(entry) &&
                           entry.decision.verdict == EnergyVerdict::uncertain;
  return may_mislead && entry.delta_percent < 0 ? "no clear gain" : "";
}

Tone format_tone(const Advice& entry, const FormatColumns& columns) {
  if (entry.pick && columns.marks_pick) return Tone::good;
  return entry.decision.obstacle > Obstacle::offloaded ? Tone::faint : Tone::plain;
}

TableRow daily_total_cells(const Advice& entry) {
  const auto day = shows_figures(entry) ? daily_footprint(entry) : std::nullopt;
  if (!day) return TableRow(3);
  const auto cell = [](const std::optional<DailyAmount>& amount) {
    return amount ? format_figure(amount->quantized) : "";
  };
  return {cell(day->kwh), cell(day->money), cell(day->kg_co2)};
}

std::vector<std::string> daily_total_headings() {
  return {"kWh a day", "cost a day", "kg CO2 a day"};
}

// The details.

TableRow memory_detail_cells(const Advice& entry) {
  const Memory& memory = entry.memory;
  return {gigabytes_cell(memory, memory.weights_gb.value_or(0)),
          gigabytes_cell(memory, memory.cache_gb), gigabytes_cell(memory, memory.runtime_gb),
          memory.offloaded_gb > 0 ? figure_with_unit(memory.offloaded_gb, " GB") : "",
          memory.max_context > 0 ? fmt::format("{} tokens", *memory.max_context) : ""};
}

std::string detail_range_cell(const std::optional<Interval>& range, const char* unit) {
  return range ? format_figure(range->low, 2) + " to " + figure_with_unit(range->high, unit) : "";
}

TableRow energy_detail_cells(const Advice& entry) {
  if (!shows_figures(entry) || entry.basis == Basis::none) return {};
  return {
      entry.n ? fmt::format("{}, n = {}", name_of(entry.basis), *entry.n) : name_of(entry.basis),
      figure_with_unit(entry.quantized.joules_per_token
                           ? std::optional(entry.quantized.joules_per_token->value())
                           : std::nullopt,
                       " J"),
      detail_range_cell(entry.joules_per_token_interval, " J"),
      shows_change(entry) ? change_range_phrase(*entry.confidence_interval) : ""};
}

TableRow speed_detail_cells(const Advice& entry) {
  if (!shows_figures(entry) || !entry.quantized.tokens_per_s) return {};
  return {figure_with_unit(entry.quantized.tokens_per_s, " tok/s"),
          detail_range_cell(entry.tokens_per_s_interval, ""),
          figure_with_unit(entry.prompt_tokens_per_s, " tok/s"),
          entry.ttft_ms && !entry.saturated ? wait_phrase(*entry.ttft_ms) : "",
          entry.limited_by == "host" ? "CPU" : entry.limited_by};
}

TableRow daily_detail_cells(const Advice& entry) {
  const auto day = shows_figures(entry) ? daily_footprint(entry) : std::nullopt;
  if (!day) return {};
  TableRow cells = daily_total_cells(entry);
  const Interval& change = day->kwh.change_interval;
  cells.push_back(shows_change(entry)
                      ? fmt::format("{} ({} to {})", format_figure(day->kwh.change()),
                                    format_figure(change.low), format_figure(change.high))
                      : "");
  return cells;
}

/// An entry for which `cells` gives none has no row.
void add_detail_table(Screen& screen, std::span<const Advice> entries,
                      const std::vector<std::string>& headings, TableRow (*cells)(const Advice&)) {
  ScreenTable table{table_columns({"format"}, headings)};
  for (const Advice& entry : entries) {
    TableRow row = cells(entry);
    if (row.empty()) continue;
    row.insert(row.begin(), entry.question.precision.name);
    table.rows.push_back({std::move(row)});
  }
  if (table.rows.empty()) return;
  screen.blank_line();
  screen.table(std::move(table));
}

}  // namespace

ScreenTable formats_table(const Question& question, const FormatColumns& columns) {
  std::vector<std::string> names = columns.names;
  names.emplace_back("format");
  const Precision& reference =
      columns.against != nullptr ? columns.against->question.precision : question.baseline;
  std::vector<std::string> figures{
      question.card.has_unified_memory() ? "memory needed" : "VRAM needed",
      "decode speed",
      "total speed",
      energy_scope_phrase(question) + " a token",
      "energy vs " + reference.name,
      "perplexity increase"};
  for (std::string& heading : daily_total_headings()) figures.push_back(std::move(heading));
  ScreenTable table{table_columns(names, figures, {""})};
  // The change can be worked out from the energies, and the total speed from the batch.
  table.spare_columns = {names.size() + 4};
  if (columns.decode_speed) table.spare_columns.push_back(names.size() + 2);
  return table;
}

ScreenRow format_row(const Advice& entry, const FormatColumns& columns, TableRow names) {
  const auto if_shown = [&](bool is_wanted, const std::string& cell) {
    return is_wanted && shows_figures(entry) ? cell : "";
  };
  const auto& throughput = entry.quantized.tokens_per_s;
  const auto decode_speed = entry.decode_tokens_per_s ? entry.decode_tokens_per_s : throughput;
  names.insert(
      names.end(),
      {entry.question.precision.name, gigabytes_cell(entry.memory, entry.memory.needs_gb()),
       if_shown(columns.decode_speed, figure_with_unit(decode_speed, " tok/s")),
       if_shown(columns.throughput, figure_with_unit(throughput, " tok/s")),
       if_shown(!columns.daily_totals, token_energy_cell(entry)),
       columns.change ? energy_change_cell(entry, columns.against) : "",
       perplexity_rise_cell(entry)});
  for (std::string& cell : columns.daily_totals ? daily_total_cells(entry) : TableRow(3))
    names.push_back(std::move(cell));
  names.push_back(format_remark(entry, columns));
  return {.cells = std::move(names), .tone = format_tone(entry, columns)};
}

std::string obstacle_words(const Advice& entry) {
  const Memory& memory = entry.memory;
  switch (entry.decision.obstacle) {
    case Obstacle::cannot_run:
      return "cannot run";
    case Obstacle::no_evidence:
      return memory.runs() ? "no evidence" : "does not fit";
    case Obstacle::ruins_quality:
      return "ruins quality";
    case Obstacle::does_not_fit:
      return "does not fit";
    case Obstacle::cannot_keep_up:
      return "cannot keep up";
    case Obstacle::fails_quality_limit:
      return "loses too much";
    case Obstacle::offloaded:
      if (memory.offloaded_gb > 0) return figure_with_unit(memory.offloaded_gb, kOffloadedMark);
      // A context that was named counts in what is offloaded, so it lacks only the driver's margin.
      return entry.question.context_length || memory.max_context.value_or(0) == 0
                 ? "no VRAM to spare"
                 : fmt::format("context up to {}", *memory.max_context);
    case Obstacle::none:
      break;
  }
  return "";
}

void add_format_details(Screen& screen, std::span<const Advice> entries) {
  const std::string& baseline = entries.front().question.baseline.name;
  add_detail_table(screen, entries,
                   {"weights", "KV cache", "runtime", "on the CPU", "longest context that fits"},
                   memory_detail_cells);
  add_detail_table(screen, entries,
                   {"figures are", "GPU energy a token", "95% interval", "against " + baseline},
                   energy_detail_cells);
  add_detail_table(
      screen, entries,
      {"total speed", "95% interval", "prompt speed", "time to first token", "limited by"},
      speed_detail_cells);
  std::vector<std::string> daily = daily_total_headings();
  daily.push_back("kWh against " + baseline + " (95% interval)");
  add_detail_table(screen, entries, daily, daily_detail_cells);
}

}  // namespace ecocompute
