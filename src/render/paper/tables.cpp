#include "render/paper/tables.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <set>
#include <utility>

#include "analysis/frontier.hpp"
#include "analysis/intervals.hpp"
#include "analysis/session_terms.hpp"
#include "base/excerpt.hpp"
#include "base/text.hpp"
#include "render/arms_table.hpp"
#include "render/latex_layout.hpp"
#include "render/latex_table.hpp"
#include "render/numbers.hpp"
#include "render/paper/notes.hpp"
#include "render/quality_table.hpp"

namespace ecocompute {
namespace {

/// Beside this many other columns the power is left out, since it is the energy times the speed.
constexpr std::size_t kMostColumnsBesidePower = 7;
constexpr std::size_t kLongestArmBytes = 80;
constexpr const char* kPowerHeading = "Power (W)";
constexpr const char* kIntervalUnit = " (95% CI)";

struct PaperColumn {
  std::string heading;
  std::function<std::string(const Measurement&)> cell;
  /// Whether its figures are changes against the baseline.
  bool is_change = false;
  /// What an abbreviation in its heading stands for.
  std::string explanation;
};

using PaperColumns = std::vector<PaperColumn>;

/// A `usual` table leaves out the power if it has many other columns. A table is `brief` if it
/// would otherwise be too wide for a page, and then also leaves out the figures that matter least.
enum class TableBreadth { full, usual, brief };

PaperColumn figure_column(std::string heading, auto figure) {
  return {std::move(heading),
          [=](const Measurement& result) { return format_figure(std::invoke(figure, result)); }};
}

/// `part` gives a Comparison, Answers, WallFigures or PromptCost.
PaperColumn energy_change_column(std::string heading, auto part) {
  return {std::move(heading),
          [=](const Measurement& result) {
            return format_change(part(result).delta_percent, part(result).confidence_interval);
          },
          true};
}

/// Time stands in only where no energy was measured.
PaperColumn time_change_column(std::string heading, auto part) {
  return {std::move(heading),
          [=](const Measurement& result) {
            const auto& timed = part(result);
            if (result.joules_per_token || !timed.time_ratio) return std::string();
            return format_change(percent_change(*timed.time_ratio),
                                 percent_interval(timed.time_ratio_interval));
          },
          true};
}

std::string plain_percent(const std::optional<double>& percent) {
  return percent ? format_points(*percent) + "%" : "";
}

bool all_sessions(const PaperRows& paper, bool (*holds)(const Session&)) {
  return std::ranges::all_of(paper.sessions, [&](const Session* each) { return holds(*each); });
}

bool all_under_load(const PaperRows& paper) {
  return all_sessions(paper, [](const Session& each) { return each.plan.under_load(); });
}

bool all_answered(const PaperRows& paper) {
  return all_sessions(paper, [](const Session& each) { return each.prompts.has_value(); });
}

/// The cost of a request or of an answer if every row has one, and else that of a token.
PaperColumns own_figure_columns(const PaperRows& paper, TableBreadth breadth) {
  const PaperColumn power = figure_column(kPowerHeading, &Measurement::watts);
  if (all_under_load(paper)) {
    return {figure_column("Energy (J/req.)", &Measurement::joules_per_request), power,
            figure_column("Served (req./s)", &Measurement::requests_per_s)};
  }
  if (all_answered(paper)) {
    PaperColumns columns{
        figure_column("Energy (J/answer)", [](auto& of) { return of.answers->joules_per_answer; }),
        power,
        figure_column("Length (tokens)", [](auto& of) { return of.answers->tokens_per_answer; })};
    if (breadth != TableBreadth::brief)
      columns.push_back(
          figure_column("Time (s)", [](auto& of) { return of.answers->seconds_per_answer; }));
    return columns;
  }
  return {figure_column("Energy (J/token)", &Measurement::joules_per_token), power,
          figure_column("Speed (tok./s)", &Measurement::tokens_per_s)};
}

void add_latency_columns(PaperColumns& columns, const PaperRows& paper, TableBreadth breadth) {
  if (breadth == TableBreadth::brief && !all_under_load(paper)) return;
  std::set<double> percentiles;
  for (const Session* session : paper.sessions) {
    if (session->plan.under_load()) percentiles.insert(session->plan.percentile);
  }
  const std::string at = percentiles.size() == 1 ? fmt::format(" p{:g}", *percentiles.begin()) : "";
  columns.push_back(figure_column("TTFT" + at + " (ms)",
                                  [](auto& of) { return of.serving->ttft_at_percentile_ms; }));
  columns.back().explanation = "TTFT is the time to first token";
  columns.push_back(figure_column("TPOT" + at + " (ms)",
                                  [](auto& of) { return of.serving->tpot_at_percentile_ms; }));
  columns.back().explanation = "TPOT is the time per output token";
  // The notes say where limits were missed, so this column can go.
  if (breadth == TableBreadth::brief || paper.sessions.size() > 1 ||
      !paper.sessions[0]->plan.has_limits())
    return;
  columns.push_back({"Within limits", [](auto& of) { return attainment_text(*of.serving); }});
}

/// Where the change at the wall decides, a brief table has only its interval.
PaperColumn card_change_column(auto part, TableBreadth breadth) {
  PaperColumn column = energy_change_column("Energy change", part);
  if (breadth != TableBreadth::brief) return column;
  column.cell = [=, whole = column.cell](const Measurement& result) {
    return result.wall ? format_percent(part(result).delta_percent) : whole(result);
  };
  return column;
}

void add_change_columns(PaperColumns& columns, const PaperRows& paper, TableBreadth breadth) {
  const auto per_token = [](const Measurement& of) -> auto& { return of.comparison; };
  const auto per_answer = [](const Measurement& of) -> auto& { return *of.answers; };
  const auto timing = [](const Measurement& of) -> auto& { return *of.comparison.timing; };
  const auto per_prompt_token = [](const Measurement& of) -> auto& { return *of.prompt; };
  if (all_answered(paper)) {
    columns.push_back(card_change_column(per_answer, breadth));
    columns.push_back(time_change_column("Time change", per_answer));
  } else {
    columns.push_back(card_change_column(per_token, breadth));
    // The energy beside it is that of a request, and a faster arm may have served other requests.
    if (all_under_load(paper)) columns.back().explanation = "changes in energy are per token";
    columns.push_back(time_change_column("Time change", timing));
    columns.push_back(energy_change_column("Change per answer", per_answer));
  }
  columns.push_back(
      energy_change_column("At the wall", [](const Measurement& of) -> auto& { return *of.wall; }));
  columns.push_back(
      figure_column("Prompt (J/token)", [](auto& of) { return of.prompt->joules_per_token; }));
  columns.push_back(energy_change_column("Prompt change", per_prompt_token));
}

PaperColumn perplexity_change_column(bool with_interval) {
  return {"PPL change",
          [=](const Measurement& of) {
            return format_change(
                of.comparison.perplexity_delta_percent,
                with_interval ? of.comparison.perplexity_delta_interval : std::nullopt);
          },
          true, "PPL is perplexity"};
}

PaperColumn correct_answers_column() {
  return {"Correct", [](auto& of) { return plain_percent(of.answers->correct_percent); }};
}

/// Only a single session has room for the interval of its perplexity.
void add_quality_columns(PaperColumns& columns, const PaperRows& paper, TableBreadth breadth) {
  const bool all_have_divergence = std::ranges::all_of(paper.rows, [](const PaperRow& row) {
    return row.result->comparison.divergence || !row.result->comparison.perplexity_delta_percent;
  });
  if (breadth != TableBreadth::brief || !all_have_divergence)
    columns.push_back(perplexity_change_column(paper.sessions.size() == 1));
  columns.push_back(
      {"KL (nats)",
       [](auto& of) { return format_divergence(of.comparison.divergence->kl_divergence); }, true,
       "KL is the KL divergence from the baseline"});
  columns.push_back(correct_answers_column());
}

std::string arm_cell(const Measurement& result) {
  const std::string& format = result.conditions.precision;
  return (result.arm.size() > kLongestArmBytes ? excerpt(result.arm, kLongestArmBytes)
                                               : result.arm) +
         (contains(result.arm, format) ? "" : " (" + format + ")");
}

void keep_filled_columns(PaperColumns& columns, const std::vector<PaperRow>& rows) {
  std::erase_if(columns, [&](const PaperColumn& column) {
    return std::ranges::all_of(rows, [&](auto& row) { return column.cell(*row.result).empty(); });
  });
}

/// Appends the columns to a table that has a row for each of `rows`, and explains their headings.
void append_figures(Table& table, const PaperColumns& columns, const std::vector<PaperRow>& rows) {
  std::vector<std::string> explanations;
  bool any_interval = false;
  bool names_baseline = true;
  for (const PaperColumn& column : columns) {
    bool has_interval = false;
    for (std::size_t at = 0; at < rows.size(); ++at) {
      std::string cell = column.cell(*rows[at].result);
      has_interval |= cell.ends_with(')');
      if (column.is_change && names_baseline && rows[at].is_baseline()) cell = "baseline";
      table.rows[at].push_back(cell.empty() ? kNoValueMark : cell);
    }
    table.columns.push_back({column.heading + (has_interval ? kIntervalUnit : "")});
    if (!column.explanation.empty()) explanations.push_back(column.explanation);
    names_baseline &= !column.is_change;
    any_interval |= has_interval;
  }
  if (any_interval) explanations.insert(explanations.begin(), "CI is the confidence interval");
  if (explanations.empty()) return;
  const std::string sentence = joined_with_and(explanations) + ".";
  table.notes.push_back(upper(sentence.substr(0, 1)) + sentence.substr(1));
}

std::string arm_heading(const PaperRows& paper) {
  return paper.compares_formats() ? "Format" : "Variant";
}

/// The value that all rows share, after `preposition`. It is empty if they differ or have none.
std::string shared_phrase(const PaperRows& paper, const char* preposition,
                          std::string (*value)(const PaperRow&)) {
  const std::string first = value(paper.rows.front());
  const bool is_shared =
      std::ranges::all_of(paper.rows, [&](const PaperRow& row) { return value(row) == first; });
  return is_shared && !first.empty() ? preposition + excerpt(first, 2 * kLongestArmBytes) : "";
}

std::string shared_model_phrase(const PaperRows& paper) {
  return shared_phrase(paper, " of ",
                       [](const PaperRow& row) { return row.result->conditions.model; });
}

std::string results_caption(const PaperRows& paper) {
  const bool no_energy =
      all_sessions(paper, [](const Session& each) { return !each.sensor.present(); });
  const std::string device = shared_phrase(paper, " on ", [](const PaperRow& row) {
    return metered_cards_text(row.session->sensor, "×");
  });
  const bool has_groups = paper.rows.size() > paper.sessions[0]->plan.arms.size();
  const std::string model = shared_model_phrase(paper);
  std::string caption =
      fmt::format("{}{}{}{}.", no_energy ? "Speed" : "Energy and speed",
                  model.empty() ? fmt::format(" of each model and {}", paper.arm_noun()) : model,
                  device, all_answered(paper) ? ", per answer" : "");
  if (std::ranges::all_of(paper.rows, &PaperRow::is_baseline)) return caption;
  const std::string baseline = shared_phrase(
      paper, "", [](const PaperRow& row) { return row.session->plan.baseline().label; });
  if (!has_groups) return fmt::format("{} Changes are against {}.", caption, baseline);
  return fmt::format("{} Each change is against the nearest {} row above it.", caption,
                     baseline.empty() ? "baseline" : baseline);
}

/// "The highest load within the limits was 24 requests a second for FP8 and 16 ... for BF16."
std::string capacity_note(const Session& session) {
  std::vector<std::string> parts;
  for (const Capacity& capacity : session.capacity) {
    parts.push_back(fmt::format("{} for {}{}",
                                capacity.level ? level_text(*capacity.level) : "none", capacity.arm,
                                capacity.doubt ? " (in doubt)" : ""));
  }
  return fmt::format("The highest measured load that was served {} was {}.",
                     session.plan.has_limits() ? "within the latency limits" : "without saturating",
                     joined_with_and(parts));
}

void add_general_notes(Table& table, const PaperRows& paper) {
  const auto has_one_pair = [](const PaperRow& row) {
    return !row.is_baseline() && row.result->n == 1;
  };
  if (std::ranges::any_of(paper.rows, has_one_pair))
    table.notes.emplace_back(
        "A row with n = 1 has one pair of runs, and so no confidence interval.");
  if (paper.sessions.size() > 1) return;
  const Session& session = *paper.sessions[0];
  if (!is_complete_session(session)) table.notes.emplace_back("The session did not complete.");
  if (session.synthetic()) table.notes.emplace_back("The weights were random.");
  const auto fell_short = [&](const Capacity& each) {
    return each.level != session.plan.levels().back();
  };
  if (std::ranges::any_of(session.capacity, fell_short))
    table.notes.push_back(capacity_note(session));
}

Table results_table_of_breadth(const PaperRows& paper, bool with_quality, TableBreadth breadth) {
  Table table{.caption = results_caption(paper)};
  for (const VaryingCondition& condition : paper.varying)
    table.columns.push_back({condition.heading, Align::left});
  table.columns.push_back({arm_heading(paper), Align::left});
  table.columns.push_back({"n"});
  for (const PaperRow& row : paper.rows) {
    TableRow& cells = table.rows.emplace_back(row.conditions);
    cells.insert(cells.end(), {arm_cell(*row.result), std::to_string(row.result->n)});
  }
  PaperColumns columns = own_figure_columns(paper, breadth);
  add_latency_columns(columns, paper, breadth);
  add_change_columns(columns, paper, breadth);
  if (with_quality) add_quality_columns(columns, paper, breadth);
  keep_filled_columns(columns, paper.rows);
  if (breadth != TableBreadth::full &&
      columns.size() + table.columns.size() > kMostColumnsBesidePower + 1) {
    std::erase_if(columns, [](const PaperColumn& each) { return each.heading == kPowerHeading; });
  }
  append_figures(table, columns, paper.rows);
  add_general_notes(table, paper);

  RowNotes notes = row_notes(paper);
  table.columns.push_back({"Note", Align::left});
  for (std::size_t at = 0; at < table.rows.size(); ++at) table.rows[at].push_back(notes.marks[at]);
  std::ranges::move(notes.sentences, std::back_inserter(table.notes));
  return table;
}

/// If even the brief table has to be split into panels, nothing is gained by leaving figures out.
Table results_table_for_paper(const PaperRows& paper, bool with_quality, Notation notation) {
  if (notation != Notation::latex)
    return results_table_of_breadth(paper, with_quality, TableBreadth::full);
  const auto fits_whole = [](const Table& table) {
    return fitting_layouts(table).front().panels.size() == 1;
  };
  Table usual = results_table_of_breadth(paper, with_quality, TableBreadth::usual);
  if (fits_whole(usual)) return usual;
  Table brief = results_table_of_breadth(paper, with_quality, TableBreadth::brief);
  return fits_whole(brief) ? brief : usual;
}

PaperColumns detailed_quality_columns() {
  const auto same_top = [](const Measurement& of) {
    return same_top_with_interval({.same_top_percent = of.comparison.divergence->same_top_percent});
  };
  const auto accuracy_change = [](const Measurement& of) {
    return replace_all(format_change(of.answers->accuracy_change, of.answers->accuracy_interval),
                       "%", "");
  };
  return {{"KL divergence",
           [](auto& of) { return divergence_with_interval(*of.comparison.divergence); }, true},
          {"Same top token", same_top, true},
          perplexity_change_column(true),
          correct_answers_column(),
          {"Change in points", accuracy_change, true}};
}

/// The rows of one session's first level of load, since quality is the same at every level.
std::vector<PaperRow> scored_rows(const PaperRows& paper) {
  const auto arms = std::ssize(paper.sessions[0]->plan.arms);
  return {paper.rows.begin(), paper.rows.begin() + arms};
}

void add_quality_caveats(Table& table, const std::vector<PaperRow>& rows) {
  for (const PaperRow& row : rows) {
    for (const std::string& caveat : quality_caveats(row)) {
      if (std::ranges::count(table.notes, caveat) == 0) table.notes.push_back(caveat);
    }
  }
}

Table quality_table_for_paper(const PaperRows& paper) {
  const Session& session = *paper.sessions[0];
  const std::vector<PaperRow> rows = scored_rows(paper);
  const Frontier frontier = find_frontier(session);
  Table table{.columns = table_columns({arm_heading(paper)}),
              .caption = fmt::format("Quality{} in each {}, against the baseline.",
                                     shared_model_phrase(paper), paper.arm_noun())};
  for (const PaperRow& row : rows) {
    const auto placed = std::ranges::find(frontier.arms, row.result, &TradeOff::result);
    const bool is_unbeaten = placed != frontier.arms.end() && placed->unbeaten;
    table.rows.push_back({arm_cell(*row.result) + (is_unbeaten ? kUnbeatenMark : "")});
  }
  PaperColumns columns = detailed_quality_columns();
  keep_filled_columns(columns, rows);
  append_figures(table, columns, rows);
  if (const auto& prompts = session.prompts; prompts && prompts->expected > 0) {
    table.notes.push_back(
        fmt::format("Correct answers are counted over the {} with an expected answer.",
                    format_count(static_cast<std::size_t>(prompts->expected), "prompt")));
  }
  add_quality_caveats(table, rows);
  if (const std::string sentence = frontier_sentence(session, frontier, paper.arm_noun());
      !sentence.empty())
    table.notes.push_back(fmt::format("{} {}", kUnbeatenMark, sentence));
  return table;
}

}  // namespace

std::vector<Table> paper_tables(const PaperRows& paper, Notation notation) {
  if (paper.sessions.size() > 1) return {results_table_for_paper(paper, true, notation)};
  const bool has_details = std::ranges::any_of(paper.rows, [](const PaperRow& row) {
    return row.result->comparison.divergence || row.result->answers->accuracy_change;
  });
  Table results = results_table_for_paper(paper, !has_details, notation);
  if (has_details) return {std::move(results), quality_table_for_paper(paper)};
  add_quality_caveats(results, scored_rows(paper));
  // Between two arms the table itself shows it.
  if (const Frontier frontier = find_frontier(*paper.sessions[0]); frontier.arms.size() > 2)
    results.notes.push_back(frontier_sentence(*paper.sessions[0], frontier, paper.arm_noun()));
  return {std::move(results)};
}

}  // namespace ecocompute
