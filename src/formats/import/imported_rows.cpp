#include "formats/import/imported_rows.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "analysis/missing_results.hpp"
#include "base/error.hpp"
#include "base/excerpt.hpp"
#include "base/text.hpp"
#include "catalog/engine.hpp"
#include "catalog/model.hpp"
#include "formats/import/run_doubts.hpp"
#include "formats/quality_fields.hpp"
#include "formats/redaction.hpp"
#include "formats/report_reader.hpp"
#include "formats/session_doubts.hpp"
#include "model/stack.hpp"

namespace ecocompute {
namespace {

/// The tolerance for a stated change, in percentage points, as it may have been printed as a whole
/// number.
constexpr double kDeltaRounding = 0.6;

struct LengthCheck {
  void operator()(const char*, const auto&) const {}
  void operator()(const char* name, const std::string& text) const { check(name, text.size()); }
  void operator()(const char* name, const std::vector<std::string>& words) const {
    std::size_t bytes = 0;
    for (const std::string& word : words) bytes += word.size() + 1;
    check(name, bytes);
  }

  static void check(const char* name, std::size_t bytes) {
    if (bytes > kLongestText)
      throw invalid_input(
          fmt::format("{} has {} bytes, over the limit of {}", name, bytes, kLongestText));
  }
};

/// Our ids look like "2026-10-01-38957586d54e". Other names, such as "A", need not be unique.
bool is_our_session_id(std::string_view id) {
  return id.size() == 23 && id[4] == '-' && id[7] == '-' && id[10] == '-' &&
         id.find_first_not_of("0123456789abcdef-") == std::string_view::npos;
}

Answers without_comparison(const Answers& answers) {
  return {.n = answers.n,
          .joules_per_answer = answers.joules_per_answer,
          .seconds_per_answer = answers.seconds_per_answer,
          .tokens_per_answer = answers.tokens_per_answer,
          .cut_percent = answers.cut_percent,
          .correct_percent = answers.correct_percent,
          .joules_per_correct_answer = answers.joules_per_correct_answer};
}

/// Clears a comparison that is none: a baseline's row may compare it with itself, and an unpaired
/// row may name a baseline without giving any figure against it.
void settle_comparison(Measurement& row) {
  Comparison& comparison = row.comparison;
  const bool same_precision = row.conditions.precision == comparison.baseline;
  const bool with_itself = same_precision && comparison.differs_in.empty() &&
                           comparison.delta_percent == 0 && !comparison.confidence_interval;
  const bool has_figure = comparison.delta_percent || comparison.baseline_tokens_per_s ||
                          comparison.perplexity_delta_percent || comparison.divergence ||
                          row.answers->confidence_interval || row.answers->accuracy_interval ||
                          row.answers->tokens_delta_percent;
  if (with_itself || !has_figure) {
    comparison = {};
    if (row.answers) row.answers.edit() = without_comparison(*row.answers);
  } else if (comparison.differs_in.empty() && !same_precision) {
    comparison.differs_in = {"precision"};
  }
}

/// Refuses a report that lacks what every row needs, and takes its change from its two energies.
void check_reported(const Json& report, Measurement& row) {
  const Conditions& of = row.conditions;
  if (of.gpu_model.empty() || of.model.empty() || of.precision.empty()) {
    throw invalid_input(
        "it does not name the card, the model or the precision in the keys that a report uses",
        "To copy rows from one store to another, export them with `ecocompute list --format csv`.");
  }
  if (!row.joules_per_token) throw invalid_input("it has no energy per token");
  if (stated_batch_size(report).value_or(0) < 1)
    throw invalid_input("it has no batch size of 1 or more");
  if (const auto baseline = stated_baseline_energy(report)) {
    row.comparison.delta_percent =
        checked_delta(*row.joules_per_token, baseline, row.comparison.delta_percent);
  }
}

std::vector<Measurement> results_with_figures(const Session& session) {
  std::vector<Measurement> rows;
  for (const Measurement& result : session.results) {
    if (result.n > 0 && (result.joules_per_token || result.tokens_per_s))
      rows.push_back(shareable_result(result));
  }
  return rows;
}

/// Says which results are not stored, and which are stored but will not count in advice.
void explain_unusable_results(const Session& session, ImportedRows& imported) {
  for (const Measurement& result : session.results) {
    const std::string name = result_name(result);
    if (const auto missing = why_no_figures(session, result)) {
      imported.passed_over.push_back(
          fmt::format("{} has no result, because {}", name, missing->cause));
    } else if (const auto unequal = why_no_energy_change(session, result);
               unequal && result.joules_per_token) {
      imported.notes.push_back(
          fmt::format("{} is stored with no change in energy, because {}", name, unequal->cause));
    } else if (result.is_withheld()) {
      imported.notes.push_back(
          fmt::format("{} is stored, but not trusted, because {}", name, result.withheld));
    }
  }
  if (imported.rows.empty() && imported.passed_over.empty())
    imported.passed_over.emplace_back("the session has no results");
}

}  // namespace

std::vector<Measurement> complete_measurements(const Session& session) {
  std::vector<Measurement> rows = results_with_figures(session);
  NameCache names;
  for (Measurement& row : rows) complete(row, names);
  return rows;
}

ImportedRows import_session_rows(const Session& session, const std::string& origin,
                                 const RowReadingOptions& options) {
  ImportedRows imported{.rows = results_with_figures(session)};
  NameCache names;
  for (Measurement& row : imported.rows) {
    row.source.origin = Origin::imported;
    try {
      complete_and_check(row, options, names);
    } catch (const Error& error) {
      throw invalid_input(fmt::format("{}, arm {}: {}", origin, excerpt(row.arm), error.what()));
    }
  }
  explain_unusable_results(session, imported);
  return imported;
}

ImportedRows import_report_rows(const Json& report, const std::string& origin,
                                const RowReadingOptions& options, NameCache& names) {
  ImportedRows imported;
  Measurement& row = imported.rows.emplace_back(read_report(report, origin));
  if (const auto non_measurement = why_not_measured(report))
    return {.passed_over = {non_measurement->reason}};
  if (is_recut(report))
    return {
        .passed_over = {
            "`recut` made it from another report's traces, so it is not a measurement of its own"}};
  try {
    check_reported(report, row);
    complete_and_check(row, options, names);
    if (!is_judged(report) && !find_string(report, "recommendation")) withhold_if_single_run(row);
    const auto wrong_unit = why_unit_is_wrong(row);
    if (wrong_unit && document_kind(report) == DocumentKind::flat && options.refuse_impossible)
      throw invalid_input(*wrong_unit);
    for (const auto& reason :
         {failure_in_report(report, row), why_comparison_is_doubtful(row, names)}) {
      if (!reason) continue;
      withhold(row, *reason);
      imported.notes.push_back("it is stored, but not trusted, because " + *reason);
    }
    if (const auto time = stated_time(report); time && row.timestamp.empty())
      imported.notes.push_back(fmt::format(
          "'{}' is not understood as a time, so the date counts as unknown", excerpt(*time)));
  } catch (const Error& error) {
    throw invalid_input(origin + ": " + error.what(),
                        "`ecocompute validate` checks the whole report.");
  }
  if (const auto note = note_on_card(row.conditions.gpu_model, names);
      note && row.conditions.sensor != "rapl")
    imported.notes.push_back(*note);
  return imported;
}

std::optional<std::string> why_unit_is_wrong(const Measurement& row) {
  // Refusing a row needs more evidence than doubting it. A slow CPU can exceed the plausible bound,
  // but not ten times over.
  const double joules = row.joules_per_token.value_or(Joules()).value();
  if (joules <= 10 * most_plausible_joules(row.conditions.params_b.value_or(7)))
    return std::nullopt;
  return fmt::format("{:g} joules per token cannot be right; if those are millijoules, write {:g}",
                     joules, joules / 1e3);
}

void complete(Measurement& row, NameCache& names) {
  Conditions& of = row.conditions;
  of.engine = engine_named(of.engine).name;
  if (of.engine.empty())
    of.engine = home_engine(of.precision).value_or(Engine{.name = "unknown"}).name;
  of.precision = engine_named(of.engine).resolve(of.precision).name;
  row.comparison.baseline = engine_named(of.engine).resolve(row.comparison.baseline).name;
  settle_comparison(row);
  if (of.stack_id.empty())
    of.stack_id = make_stack_id(of.engine, of.precision, parse_versions(of.versions));
  if (!row.own() && of.stack_id == kUnresolvedOwnStack) of.stack_id = "unresolved-published";
  if (!of.params_b) of.params_b = names.model(of.model).params_b;
  if (of.gpu_model.empty()) of.gpu_model = "unknown";
  const std::string& arch = names.card(of.gpu_model).arch;
  of.gpu_arch = !arch.empty() ? arch : of.gpu_arch.empty() ? "unknown" : lower(of.gpu_arch);
  if (row.session_id.empty()) row.session_id = row.timestamp.empty() ? kUndated : row.timestamp;
  if (is_synthetic(of.model)) row.add_flag(kSyntheticFlag);
  if (!row.withheld.empty()) row.add_flag(kWithheld);
}

void complete_and_check(Measurement& row, const RowReadingOptions& options, NameCache& names) {
  if (options.stated.as_published) row.source.origin = Origin::published;
  if (options.refuse_impossible) for_each_field(LengthCheck(), row);
  complete(row, names);
  if (row.source.coverage == Coverage::separate && !row.arm.empty() &&
      is_our_session_id(row.session_id)) {
    row.source.coverage = row.n > 1 ? Coverage::whole_arm : Coverage::one_run;
  }
  // A change lies inside its own interval, unless that is of something else.
  if (const auto& interval = row.comparison.confidence_interval;
      interval && row.compares_energy()) {
    const double delta = *row.comparison.delta_percent;
    if (delta < interval->low - kDeltaRounding || delta > interval->high + kDeltaRounding)
      row.add_flag(kConflictingMetadata);
  }
  if (!options.refuse_impossible) return;
  if (row.n > kMostRunsInARow)
    throw invalid_input(fmt::format("n is {}, over the limit of {} runs", row.n, kMostRunsInARow));
  if (const auto fault = why_impossible(row)) throw invalid_input(*fault);
  if (const auto fault = why_quality_is_impossible(row)) throw invalid_input(*fault);
}

void withhold_if_single_run(Measurement& row) {
  if (row.source.coverage == Coverage::one_run && row.compares_energy() && !row.has_flag(kWithheld))
    withhold(row, kUnjudgedRun);
}

bool names_its_session(const Measurement& row) {
  return row.session_id != kUndated && row.session_id != row.timestamp;
}

std::optional<std::string> note_on_card(const std::string& name, NameCache& names) {
  if (!names.card(name).arch.empty() || name == "unknown") return std::nullopt;
  const std::vector<std::string> similar = similar_cards(name);
  return fmt::format(
      "the card '{}' is not a known card, so its rows only answer questions that use that very "
      "name{}",
      excerpt(name),
      similar.empty() ? "" : fmt::format(". Did you mean {}?", fmt::join(similar, ", ")));
}

double checked_delta(Joules energy, std::optional<Joules> baseline, std::optional<double> stated) {
  if (!baseline && !stated) throw invalid_input("it has no FP16 baseline to compare with");
  if (!baseline) return *stated;
  if (baseline->value() <= 0 || energy.value() <= 0)
    throw invalid_input("an energy is not above 0");
  const double ratio = energy / *baseline;
  if (stated && std::abs(*stated - percent_change(ratio)) > kDeltaRounding * std::max(ratio, 1.0)) {
    throw invalid_input(fmt::format("it states a change of {:+g}%, but its energies give {:+.1f}%",
                                    *stated, percent_change(ratio)));
  }
  return percent_change(ratio);
}

}  // namespace ecocompute
