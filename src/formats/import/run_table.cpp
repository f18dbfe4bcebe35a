#include "formats/import/run_table.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "base/date_time.hpp"
#include "base/excerpt.hpp"
#include "base/text.hpp"
#include "catalog/card.hpp"
#include "catalog/engine.hpp"
#include "catalog/typed_card.hpp"
#include "formats/import/measurement_reader.hpp"
#include "formats/import/run_columns.hpp"
#include "formats/import/run_doubts.hpp"
#include "formats/import/table_pairing.hpp"
#include "formats/measurement_json.hpp"
#include "formats/quality_fields.hpp"
#include "formats/report_reader.hpp"

namespace ecocompute {
namespace {

using RunTableLine = CsvTable::Row;

constexpr std::size_t kMostNamedInANote = 40;

std::string cell(const RunTableLine& line, std::string_view column) {
  return line.text(column).value_or("");
}

std::string listed(const auto& items) {
  std::vector<std::string> shown;
  for (const std::string& item : items) {
    if (shown.size() < kMostNamedInANote) shown.push_back("'" + excerpt(item) + "'");
  }
  return fmt::format("{}{}", fmt::join(shown, ", "), items.size() > shown.size() ? ", ..." : "");
}

class RunTable {
 public:
  RunTable(const CsvTable& table, std::vector<OutcomeColumn> outcomes,
           const RowReadingOptions& options)
      : table_(table),
        reader_(table),
        is_of_sweep_(is_sweeps_table(table)),
        outcomes_(std::move(outcomes)),
        options_(options) {
    learn_date_order();
    // Some tables fill in the status of failed runs alone.
    marks_good_runs_ =
        !is_of_sweep_ && std::ranges::any_of(table_.rows(), [](const RunTableLine& line) {
          return line.text("status") && !failure_in_line(line, {});
        });
  }

  ImportedRows read() && {
    imported_.rows.reserve(table_.rows().size());
    for (const RunTableLine& line : table_.rows()) {
      if (!is_measured(line)) {
        imported_.passed_over.push_back(fmt::format("line {} is not a measurement", line.line()));
        continue;
      }
      add_row(line);
    }
    for (const std::size_t line : table_.summary_lines())
      imported_.passed_over.push_back(
          fmt::format("line {} is a total or an average of other rows", line));
    // Our own tables state every pair, and what they leave unpaired has no baseline.
    if (!is_our_table(table_)) {
      pair_rows(imported_.rows, names_, [&](std::size_t index, const Measurement& baseline) {
        compare(*lines_[index], imported_.rows[index], baseline);
      });
    }
    for (std::size_t i = 0; i < lines_.size(); ++i) finish(*lines_[i], imported_.rows[i]);
    if (table_.rows().empty()) imported_.passed_over.emplace_back("it has no rows");
    add_notes();
    return std::move(imported_);
  }

 private:
  void add_row(const RunTableLine& line) {
    // A sweep's status is that of the whole cell, whose rows have doubts of their own.
    auto failure = is_of_sweep_ ? std::nullopt : failure_in_line(line, outcomes_);
    if (!failure && marks_good_runs_ && !line.text("status"))
      failure = "its status is empty, where other rows have one";
    try {
      imported_.rows.push_back(read_stated_row(line));
    } catch (const Error&) {
      // A run that failed often leaves no figure, or a zero.
      if (!failure) throw;
      imported_.passed_over.push_back(fmt::format("line {} failed: {}", line.line(), *failure));
      note_failed_run(line);
      return;
    }
    lines_.push_back(&line);
    Measurement& row = imported_.rows.back();
    if (failure) doubt(line, row, *failure);
    if (const auto reason = why_work_was_shared(line, row.conditions, names_))
      doubt(line, row, *reason);
    // A setting may well be a round number among others that are not.
    if (const std::string& cut = table_.cut_column(); &line == &table_.rows().back() &&
                                                      !cut.empty() && cut != "params_b" &&
                                                      cut != "rate" && cut != "power_limit_w")
      doubt(line, row,
            "the file seems to be cut off in its last number. If it is whole, add a line break at "
            "its end");
  }

  void note_failed_run(const RunTableLine& line) {
    try {
      Measurement run = read_run_conditions(line);
      complete(run, names_);
      imported_.failed_runs.push_back(std::move(run));
    } catch (const Error&) {
      return;  // The line does not even say what was run, so it corrects no earlier row.
    }
  }

  void doubt(const RunTableLine& line, Measurement& row, const std::string& reason) {
    withhold(row, reason);
    if (++doubted_ <= kMostNamedInANote)
      imported_.notes.push_back(
          fmt::format("line {} is stored, but not trusted: {}", line.line(), reason));
  }

  bool is_measured(const RunTableLine& line) const {
    // A sweep's table also has rows for what did not run.
    if (table_.has("cell") && !line.text("joules_per_token") && !line.text("throughput_tok_s") &&
        !line.text("energy_j_per_1k_tok")) {
      return false;
    }
    if (table_.has("basis") && !line.text("basis")) {
      throw line.error("basis is empty", "Write measured if it was measured.");
    }
    // Release 0.1.0 converted advice on a measured size into a row whose basis is measured.
    const std::string method = lower(cell(line, "measurement_method"));
    return lower(line.text("basis").value_or("measured")) == "measured" &&
           !describes_an_estimate(cell(line, "measurement_source")) && !says_yes(line, "recut") &&
           !contains(method, "nothing was run") && !contains(method, "illustrative") &&
           (table_.has("basis") || !describes_an_estimate(method));
  }

  /// As with the decimal mark, one cell that shows the order settles it for the table.
  void learn_date_order() {
    for (const RunTableLine& line : table_.rows()) {
      const std::string typed = cell(line, "timestamp_utc");
      if (typed.find('-') == 4) continue;
      const auto [day_first, month_first] = read_typed_date(typed);
      days_first_ = days_first_ || (!day_first.empty() && month_first.empty());
      months_first_ = months_first_ || (day_first.empty() && !month_first.empty());
    }
  }

  std::string timestamp_from(const std::string& typed) {
    if (typed.empty()) return {};
    const auto [day_first, month_first] = read_typed_date(typed);
    std::string time = days_first_ ? day_first : month_first;
    if (days_first_ == months_first_ && day_first != month_first) time.clear();
    if (time.empty()) unread_dates_.insert(typed);
    return time;
  }

  void read_card(const RunTableLine& line, Conditions& conditions) {
    if (conditions.gpu_model.size() > kLongestText) return;
    const auto [place, is_new] = cards_.try_emplace(conditions.gpu_model);
    if (is_new) place->second = read_typed_card(conditions.gpu_model);
    const TypedCard& card = place->second;
    if (card.count && line.count("num_gpus").value_or(*card.count) != card.count) {
      throw line.error(
          fmt::format("gpu names {} cards, and num_gpus {}", *card.count, conditions.num_gpus),
          "Correct one of them.");
    }
    conditions.gpu_model = card.name;
    conditions.num_gpus = card.count.value_or(conditions.num_gpus);
  }

  std::string ignored_columns_sentence() const {
    const auto headings = unread_headings(table_);
    return headings.empty() ? "" : "These columns are not understood: " + listed(headings) + ".";
  }

  /// A flag that we do not know may be a doubt that we cannot weigh.
  void read_flags(Measurement& row) {
    if (row.has_flag("outlier")) row.add_flag(kCalledOutlier);
    for (const std::string& flag : std::vector(row.flags)) {
      const std::string spelt = replace_all(flag, "-", "_");
      if (!doubts_among({spelt}).empty() || spelt == kSuperseded) row.add_flag(spelt);
      if (tells_of_failure(flag)) row.add_flag(kWithheld);
    }
    if (is_our_table(table_) || !doubts_among(row.flags).empty()) return;
    for (const std::string& flag : std::vector(row.flags)) {
      const std::string spelt = replace_all(flag, "-", "_");
      // What another tool means by saturated is not known.
      const bool known = find_flag(spelt) != nullptr && spelt != kSaturatedFlag;
      if (known || spelt == "baseline" || spelt == "ok") continue;
      unread_flags_.insert(flag);
      row.add_flag(kUnknownFlag);
    }
  }

  /// Doubts a row that draws far more than its cards can, as the same wrong unit in both watts and
  /// joules passes every other check. The margin allows for a meter that includes the host.
  void doubt_impossible_power(Measurement& row) {
    const auto rated = names_.card(row.conditions.gpu_model).rated_watts;
    if (!rated || !(row.watts > (2 * *rated * row.conditions.num_gpus) + 300)) return;
    row.add_flag(kConflictingMetadata);
    ++overpowered_;
  }

  /// Reads what was run and when, but none of the figures.
  Measurement read_run_conditions(const RunTableLine& line) {
    const std::string precision = read_line_precision(line);
    for (const std::string column : {"gpu", "model", "precision"}) {
      // Without a sensor, a sweep knows no card.
      if (column == "precision" ? precision.empty()
                                : !line.text(column) && !(column == "gpu" && table_.has("cell")))
        throw line.error(column + " is empty", "Fill it in, or remove the row if it is not data.");
    }
    Measurement row;
    reader_.read_run(line, row);
    Conditions& conditions = row.conditions;
    read_card(line, conditions);
    if (conditions.engine.empty()) conditions.engine = engine_implied(line, conditions.versions);
    conditions.options = read_line_options(line);
    conditions.precision = engine_named(conditions.engine).resolve(precision).name;
    row.timestamp = timestamp_from(row.timestamp);
    return row;
  }

  /// Reads the whole row as the line states it, before it is paired with a baseline.
  Measurement read_stated_row(const RunTableLine& line) {
    Measurement row = read_run_conditions(line);
    reader_.read_figures(line, row);
    if (says_yes(line, "synthetic")) row.add_flag(kSyntheticFlag);
    if (says_yes(line, "withheld")) row.add_flag(kWithheld);
    if (says_yes(line, "doubtful") && doubts_among(row.flags).empty()) row.add_flag(kWithheld);
    if (!row.has_flag(kWithheld)) row.withheld.clear();
    if (options_.stated.as_published && row.source.credit.empty() && !is_our_table(table_))
      row.source.credit = cell(line, "source");

    if (!row.joules_per_token && row.watts && row.tokens_per_s)
      row.joules_per_token = Joules(*row.watts / *row.tokens_per_s);
    if (!row.joules_per_token && !row.tokens_per_s) {
      throw line.error("it has neither energy_j_per_1k_tok nor joules_per_token, and no speed",
                       "Give one of them, or tokens_per_s. " + ignored_columns_sentence());
    }
    if (row.comparison.divergence && !line.text(kQualityMethodColumn)) ++without_method_;
    read_flags(row);
    if (!is_our_table(table_)) doubt_impossible_power(row);
    read_comparison(line, row);
    return row;
  }

  void read_comparison(const RunTableLine& line, Measurement& row) const {
    Comparison& comparison = row.comparison;
    comparison.baseline = engine_named(row.conditions.engine).resolve(comparison.baseline).name;
    if (is_baseline_row(row)) return;
    if (const auto baseline = reader_.baseline_energy(line)) set_delta(line, row, *baseline);
  }

  static void set_delta(const RunTableLine& line, Measurement& row, Joules baseline) {
    if (!row.joules_per_token) return;
    try {
      row.comparison.delta_percent =
          checked_delta(*row.joules_per_token, baseline, row.comparison.delta_percent);
    } catch (const Error& error) {
      throw line.error(error.what(), "Correct the change, or the baseline of the same session.");
    }
  }

  /// Compares the row with its baseline's row. Figures that the line itself gives for the baseline
  /// take precedence.
  void compare(const RunTableLine& line, Measurement& row, const Measurement& baseline) const {
    Comparison& comparison = row.comparison;
    comparison.baseline = baseline.conditions.precision;
    if (row.conditions.engine.empty()) row.conditions.engine = baseline.conditions.engine;
    if (!comparison.baseline_tokens_per_s) comparison.baseline_tokens_per_s = baseline.tokens_per_s;
    if (!comparison.perplexity_delta_percent && row.perplexity && baseline.perplexity)
      comparison.perplexity_delta_percent = percent_change(*row.perplexity / *baseline.perplexity);
    if (!baseline.joules_per_token) return;
    // A figure of its own may be a rounded copy of that row's.
    const auto own = reader_.baseline_energy(line);
    if (own && std::abs((*own / *baseline.joules_per_token) - 1) > 0.01) return;
    for (const std::string& doubt : doubts_among(baseline.flags)) row.add_flag(doubt);
    if (row.withheld.empty() && !baseline.withheld.empty())
      withhold(row, "its baseline is not trusted: " + excerpt(baseline.withheld, 500));
    if (own) return;
    if (!comparison.delta_percent) row.n = std::min(row.n, baseline.n);
    // A stated change may be against one repeat of several.
    if (!comparison.delta_percent || baseline.n <= row.n)
      set_delta(line, row, *baseline.joules_per_token);
  }

  void finish(const RunTableLine& line, Measurement& row) {
    Comparison& comparison = row.comparison;
    const bool is_baseline = is_baseline_row(row);
    if (is_baseline) comparison = {};
    if (!row.joules_per_token) comparison.delta_percent.reset();
    if (comparison.baseline.empty()) comparison.baseline = kFp16.name;
    if (!is_baseline && row.joules_per_token && !comparison.delta_percent) ++unpaired_;
    const std::string stated = lower(cell(line, "recommendation"));
    withhold_if_stated_uncertain(stated, row);
    // In our own tables the word only says that there is no interval.
    if (stated == name_of(Recommendation::uncertain) && !is_baseline && row.n > 1 &&
        !comparison.confidence_interval && !table_.has("origin")) {
      row.add_flag(kWithheld);
    }
    const bool engine_is_named = !row.conditions.engine.empty();
    try {
      complete_and_check(row, options_, names_);
    } catch (const Error& error) {
      throw line.error(error.what(), "Check its figures and their units.");
    }
    if (stated.empty()) withhold_if_single_run(row);
    const Conditions& of = row.conditions;
    if (!engine_is_named && of.engine == "unknown" && !Precision(of.precision).measurable &&
        !is_baseline) {
      throw line.error(fmt::format("the precision '{}' is unknown", excerpt(of.precision)),
                       "Correct it, or name its engine in a column `engine`.");
    }
    const auto wrong_unit = why_unit_is_wrong(row);
    if (wrong_unit && options_.refuse_impossible) throw line.error(*wrong_unit);
    if (const auto reason = why_comparison_is_doubtful(row, names_)) doubt(line, row, *reason);
  }

  void add_notes() {
    std::vector<std::string>& notes = imported_.notes;
    if (const auto headings = unread_headings(table_); !headings.empty())
      notes.push_back("these columns are ignored: " + listed(headings));
    if (!unread_dates_.empty()) {
      notes.push_back(fmt::format("these dates count as unknown: {}. Write them as 2026-09-20",
                                  listed(unread_dates_)));
    }
    if (!unread_flags_.empty()) {
      notes.push_back(
          fmt::format("these flags are not understood, so their rows are trusted less: {}. If they "
                      "are only labels, put them in a column `notes`",
                      listed(unread_flags_)));
    }
    if (doubted_ > kMostNamedInANote)
      notes.push_back(
          fmt::format("more lines that are not trusted: {}", doubted_ - kMostNamedInANote));
    if (without_method_ > 0) {
      notes.push_back(
          fmt::format("rows whose KL divergence is assumed to cover only the likeliest tokens "
                      "(top_k), and so is not used in advice: {}. If it covers the whole "
                      "vocabulary, write exact in a column `{}`",
                      without_method_, kQualityMethodColumn));
    }
    if (overpowered_ > 0) {
      notes.push_back(fmt::format(
          "rows with far more watts than their card can draw, which are therefore not trusted: {}",
          overpowered_));
    }
    std::size_t named = 0;
    for (const auto& [typed, card] : cards_) {
      const bool changed = typed != card.name;
      if ((changed || names_.card(card.name).arch.empty()) && ++named > kMostNamedInANote) break;
      if (changed) {
        notes.push_back(fmt::format("'{}' is read as {} {}", excerpt(typed), card.count.value_or(1),
                                    excerpt(card.name)));
      }
      if (const auto note = note_on_card(card.name, names_)) notes.push_back(*note);
    }
    if (unpaired_ > 0) {
      notes.push_back(
          fmt::format("rows with no baseline of the same session, engine, versions and conditions: "
                      "{}. They give no change in energy, since a row is only compared with a "
                      "baseline in the same file. `ecocompute list --all` shows them",
                      unpaired_));
    }
  }

  const CsvTable& table_;
  MeasurementReader reader_;
  bool is_of_sweep_;
  std::vector<OutcomeColumn> outcomes_;
  RowReadingOptions options_;
  NameCache names_;
  std::map<std::string, TypedCard> cards_;
  bool marks_good_runs_ = false;
  bool days_first_ = false;
  bool months_first_ = false;
  std::set<std::string> unread_dates_;
  std::set<std::string> unread_flags_;
  std::size_t doubted_ = 0;
  std::size_t overpowered_ = 0;
  std::size_t unpaired_ = 0;
  std::size_t without_method_ = 0;
  ImportedRows imported_;
  /// The line that each imported row came from.
  std::vector<const RunTableLine*> lines_;
};

}  // namespace

ImportedRows import_table_rows(std::string_view csv, const std::string& origin,
                               const RowReadingOptions& options) {
  std::optional<CsvTable> table(std::in_place, csv, origin, run_columns());
  std::vector<OutcomeColumn> outcomes;
  if (!is_our_table(*table) && !is_sweeps_table(*table))
    outcomes = outcome_columns_among(table->ignored_headings());
  if (!outcomes.empty()) {
    std::vector<CsvColumn> columns = run_columns();
    for (const OutcomeColumn& outcome : outcomes) columns.push_back({.name = outcome.name});
    table.emplace(csv, origin, columns);
  }
  return RunTable(*table, std::move(outcomes), options).read();
}

}  // namespace ecocompute
