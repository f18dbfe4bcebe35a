#include "sweep/findings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <vector>

#include "analysis/decision.hpp"
#include "analysis/frontier.hpp"
#include "base/text.hpp"
#include "render/numbers.hpp"
#include "render/quality_table.hpp"
#include "sweep/cell_table.hpp"

namespace ecocompute {
namespace {

/// A terminal shows this much of a list. The files and --json have all of it.
constexpr std::size_t kMostResultsShown = 60;
constexpr std::size_t kMostCrossoversShown = 12;
constexpr std::size_t kMostDoubtsShown = 5;

struct RowVerdict {
  const char* in_table;
  /// These follow a count, as in "1 saves energy" and "2 save energy".
  const char* of_one;
  const char* of_several;
  Tone tone = Tone::plain;
};

// The closing sentence counts the verdicts in this order.
enum RowVerdictIndex : std::size_t {
  kRowSaves,
  kRowLosesQuality,
  kRowTooSlow,
  kRowCosts,
  kRowFaster,
  kRowSlower,
  kRowTooClose,
  kRowNoInterval,
  kRowNotTrusted,
  kRowSaturated
};

constexpr auto kRowVerdicts = std::to_array<RowVerdict>({
    {"saves", "saves energy", "save energy", Tone::good},
    {"poor quality", "does better but loses too much quality",
     "do better but lose too much quality", Tone::caution},
    {"too slow", "saves energy but misses the latency limits",
     "save energy but miss the latency limits", Tone::caution},
    {"costs", "uses more energy", "use more energy"},
    {"faster", "is faster", "are faster"},
    {"slower", "is slower", "are slower"},
    {"too close", "is too close to call", "are too close to call"},
    {"no interval", "has too few repeats or prompts for a verdict",
     "have too few repeats or prompts for a verdict"},
    {"not trusted", "is not trusted", "are not trusted", Tone::caution},
    {"saturated", "had a server that could not keep up", "had a server that could not keep up",
     Tone::caution},
});

/// A result beside its baseline.
struct ComparedRow {
  const ResultRow* row = nullptr;
  EnergyChange change;
  std::size_t verdict = 0;

  const Cell& cell() const { return *row->status->cell; }
  const Session& session() const { return *row->status->session; }
  const Measurement& result() const { return *row->result; }
};

std::size_t row_verdict(const Session& session, const Measurement& result,
                        const EnergyChange& change) {
  if (result.is_withheld()) return kRowNotTrusted;
  if (!change.percent) return kRowSaturated;
  if (!change.interval) return kRowNoInterval;
  const bool metered = session.sensor.present();
  const Decision decision = decide(session, result);
  const EnergyVerdict verdict = metered ? decision.verdict : verdict_of(change.interval);
  if (verdict == EnergyVerdict::uncertain) return kRowTooClose;
  if (verdict == EnergyVerdict::costs) return metered ? kRowCosts : kRowSlower;
  if (decision.quality_fault) return kRowLosesQuality;
  if (result.serving->meets_limits == false) return kRowTooSlow;
  return metered ? kRowSaves : kRowFaster;
}

/// Under load and without a sensor there is nothing to compare, so such results are left out.
std::vector<ComparedRow> compared_rows(const Outcome& outcome) {
  std::vector<ComparedRow> rows;
  for (const ResultRow& row : outcome.rows) {
    if (row.result == nullptr || row.result->n == 0) continue;
    const Session& session = *row.status->session;
    const EnergyChange change = change_in_cost(session, *row.result);
    if (session.is_baseline(*row.result) || (!change.percent && !session.sensor.present()))
      continue;
    rows.push_back({&row, change, row_verdict(session, *row.result, change)});
  }
  return rows;
}

/// Adds an empty column with this heading if the table has none, and returns its position.
std::size_t column_headed(Table& table, const std::string& heading) {
  const auto found = std::ranges::find(table.columns, heading, &TableColumn::heading);
  if (found != table.columns.end()) return static_cast<std::size_t>(found - table.columns.begin());
  table.columns.push_back({heading});
  return table.columns.size() - 1;
}

std::string change_heading(const Session& session) {
  return lower(cost_title(session)) + " (95% interval)";
}

/// The table names each row's card only if the sweep used several kinds. `own_figures` says how
/// many of a format's own two figures it has beside the change.
CellTable comparisons_table(const std::vector<ComparedRow>& rows, int own_figures) {
  std::set<std::string> cards;
  CellTable shown{{table_columns({"card", "format", "load"}, {"n", "J/token", "tokens/s"})}};
  Table& table = shown.table;
  for (const ComparedRow& each : rows) {
    cards.insert(device_names(each.session().sensor));
    column_headed(table, change_heading(each.session()));
  }
  const std::size_t quality = column_headed(table, "perplexity");
  table.columns.insert(table.columns.end(), {{"KL divergence"}, {"verdict", Align::left}});
  for (const ComparedRow& each : rows) {
    const Measurement& result = each.result();
    const Comparison& comparison = result.comparison;
    const LoadLevel level = load_level(result);
    TableRow row{cards.size() > 1 ? device_names(each.session().sensor) : "",
                 result.arm,
                 level.rate ? fmt::format("{}/s", *level.rate)
                            : (level.concurrency ? level_text(level) : ""),
                 std::to_string(result.n),
                 own_figures >= 1 ? format_figure(result.joules_per_token) : "",
                 own_figures >= 2 ? format_figure(result.tokens_per_s) : ""};
    row.resize(table.columns.size());
    row[column_headed(table, change_heading(each.session()))] =
        format_change(each.change.percent, each.change.interval);
    // One figure of quality keeps the line short.
    if (!comparison.divergence) row[quality] = format_percent(comparison.perplexity_delta_percent);
    row[quality + 1] = divergence_cell(*comparison.divergence);
    row.back() = kRowVerdicts.at(each.verdict).in_table;
    table.rows.push_back(std::move(row));
    shown.cells.push_back(&each.cell());
    shown.tones.push_back(kRowVerdicts.at(each.verdict).tone);
  }
  return shown;
}

void add_comparisons(TerminalText& text, const std::vector<ComparedRow>& rows,
                     const CellLabels& labels) {
  std::set<std::string> baselines;
  for (const ComparedRow& each : rows) baselines.insert(each.session().plan.baseline().label);
  text.paragraph(fmt::format("Each change is against {} with the same settings, over n repeats.",
                             baselines.size() == 1 ? *baselines.begin() : "the baseline"));
  text.blank_line();
  int own_figures = 2;
  while (own_figures > 0 &&
         !fits_with_settings(comparisons_table(rows, own_figures), labels, text.terminal()))
    --own_figures;
  add_cell_table(text, comparisons_table(rows, own_figures), labels);
}

void add_doubts(TerminalText& text, const std::vector<ComparedRow>& rows) {
  std::map<std::string, std::size_t> counts;
  for (const ComparedRow& each : rows) {
    if (each.verdict == kRowNotTrusted) ++counts[each.result().withheld];
  }
  std::size_t shown = 0;
  for (const auto& [reason, count] : counts) {
    if (++shown > kMostDoubtsShown) return text.paragraph("The other reasons are in results.csv.");
    text.paragraph(fmt::format("{} {} not trusted, because {}.", format_count(count, "result"),
                               count == 1 ? "is" : "are", reason),
                   Tone::caution);
  }
}

void add_published(TerminalText& text, const std::vector<ComparedRow>& rows,
                   const CellLabels& labels) {
  CellTable shown{{table_columns({"format"}, {"yours", "published"}, {"measured on"})}};
  for (const ComparedRow& each : rows) {
    const Measurement* published = each.row->published;
    if (published == nullptr) continue;
    shown.cells.push_back(&each.cell());
    shown.table.rows.push_back(
        {each.result().arm, format_percent(each.result().comparison.delta_percent),
         format_percent(published->comparison.delta_percent),
         fmt::format("{}, n = {}", published->conditions.gpu_model, published->n)});
  }
  if (shown.cells.empty()) return;
  text.blank_line();
  text.paragraph(
      "Others have published the change in energy per token for the same model, format and batch "
      "size:");
  add_cell_table(text, shown, labels);
}

std::string crossover_finding(const Crossover& curve) {
  if (curve.threshold_b) {
    const auto& sizes = curve.interval;
    return fmt::format("saves energy above {} parameters{}", format_parameters(*curve.threshold_b),
                       sizes
                           ? fmt::format(" (95% interval: {} to {})", format_parameters(sizes->low),
                                         format_parameters(sizes->high))
                           : "");
  }
  const std::string largest = format_parameters(curve.points.back().params_b);
  if (curve.shape == CurveShape::ends_in_cost)
    return fmt::format("used more energy at the largest size, {} parameters", largest);
  return fmt::format("{} energy at every size from {} to {} parameters",
                     curve.shape == CurveShape::always_saves ? "saved" : "used more",
                     format_parameters(curve.points.front().params_b), largest);
}

std::string crossover_setup(const Crossover& curve) {
  return fmt::format("on {} with {}{}", curve.gpu_model, curve.stack_id,
                     curve.conditions.empty() ? "" : " (" + curve.conditions + ")");
}

void add_crossovers(TerminalText& text, std::vector<Crossover> curves) {
  std::erase_if(curves, [](const Crossover& curve) { return curve.points.size() < 2; });
  if (curves.empty()) return;
  const bool one_setup = std::ranges::all_of(curves, [&](const Crossover& curve) {
    return crossover_setup(curve) == crossover_setup(curves[0]);
  });
  text.blank_line();
  text.paragraph(
      fmt::format("By the size of the model, from all that has been measured {}:",
                  one_setup ? crossover_setup(curves[0]) : "with the same card and software"));
  for (std::size_t at = 0; at < std::min(curves.size(), kMostCrossoversShown); ++at) {
    const Crossover& curve = curves[at];
    text.paragraph(fmt::format("At batch {}{}, {} {}{}.", curve.batch_size,
                               one_setup ? "" : " " + crossover_setup(curve), curve.precision,
                               crossover_finding(curve),
                               curve.doubtful ? ", by measurements that are not trusted" : ""),
                   Tone::plain, 2);
  }
  if (curves.size() > kMostCrossoversShown)
    text.paragraph(fmt::format("--json has {} more.", curves.size() - kMostCrossoversShown),
                   Tone::plain, 2);
}

std::string largest_saving_sentence(const std::vector<ComparedRow>& rows, const SweepPlan& plan) {
  const ComparedRow* best = nullptr;
  for (const ComparedRow& each : rows) {
    if (each.verdict == kRowSaves &&
        (best == nullptr || each.change.percent < best->change.percent))
      best = &each;
  }
  if (best == nullptr || rows.size() == 1) return "";
  const CellLabels labels(plan, true);
  const LoadLevel level = load_level(best->result());
  return fmt::format(" The largest saving is {}%, by {}{}{}.",
                     format_points(-*best->change.percent), best->result().arm,
                     labels.headings().empty() ? "" : " with " + labels.title(best->cell()),
                     level.is_fixed_batch() ? "" : ", at " + level_text(level));
}

}  // namespace

void add_findings(TerminalText& text, const SweepPlan& plan, const Outcome& outcome) {
  const std::vector<ComparedRow> rows = compared_rows(outcome);
  if (rows.empty()) return;
  const CellLabels labels(plan, true);
  std::vector<ComparedRow> shown = rows;
  shown.resize(std::min(rows.size(), kMostResultsShown));
  add_comparisons(text, shown, labels);
  if (rows.size() > shown.size())
    text.paragraph(
        fmt::format("The other {} results are in results.csv.", rows.size() - shown.size()));
  add_doubts(text, rows);
  add_published(text, shown, labels);
  add_crossovers(text, outcome.crossovers);
}

std::string findings_in_brief(const SweepPlan& plan, const Outcome& outcome) {
  const std::vector<ComparedRow> rows = compared_rows(outcome);
  if (rows.empty()) return "";
  std::vector<std::string> counts;
  for (std::size_t verdict = 0; verdict < kRowVerdicts.size(); ++verdict) {
    const auto count = std::ranges::count(rows, verdict, &ComparedRow::verdict);
    const RowVerdict& words = kRowVerdicts.at(verdict);
    if (count > 0)
      counts.push_back(fmt::format("{} {}", count, count == 1 ? words.of_one : words.of_several));
  }
  const auto unmetered = std::ranges::count_if(
      rows, [](const ComparedRow& each) { return !each.session().sensor.present(); });
  const std::string answer =
      rows.size() == 1
          ? fmt::format("{} {}.", rows[0].result().arm, kRowVerdicts.at(rows[0].verdict).of_one)
          : fmt::format("Of {} comparisons with the baseline, {}.", rows.size(),
                        joined_with_and(counts));
  return answer + largest_saving_sentence(rows, plan) +
         (unmetered > 0 ? " Where there was no sensor, only time was measured." : "");
}

std::string change_sentence(const Session& session, const Measurement& result) {
  const EnergyChange change = change_in_cost(session, result);
  if (!change.percent) return "";
  return fmt::format("{} changed the {} by {} (n = {}{}).", result.arm, lower(cost_title(session)),
                     format_percent(change.percent), result.n,
                     result.is_withheld() ? ", not trusted" : "");
}

}  // namespace ecocompute
