#include "render/text/ranking.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>
#include <utility>

#include "advice/gate.hpp"
#include "advice/likeliest_engine.hpp"
#include "advice/question_command.hpp"
#include "advice/ranking.hpp"
#include "base/text.hpp"
#include "catalog/stated_format.hpp"
#include "render/line_breaks.hpp"
#include "render/numbers.hpp"
#include "render/text/advice_phrases.hpp"
#include "render/text/advice_sources.hpp"
#include "render/text/answer_parts.hpp"
#include "render/text/formats_table.hpp"

namespace ecocompute {
namespace {

/// More rows than these are not taken in at a glance.
constexpr std::size_t kMostUsualRows = 4;
/// Formats that the user measured may make the table this long.
constexpr std::size_t kMostRowsWithOwnResults = 6;

using RankedEntries = std::vector<const Advice*>;

/// From the least loss of quality to the greatest.
RankedEntries entries_by_loss(EngineGroup group) {
  std::vector<Contender> contenders;
  for (const Advice& entry : group) {
    // Typical losses put all formats on one scale, which a few measured ones would not.
    contenders.push_back({.name = entry.question.precision.name,
                          .precision = entry.question.precision,
                          .is_baseline = entry.is_baseline(),
                          .typical_loss = as_contender(entry).typical_loss});
  }
  RankedEntries entries;
  for (const std::size_t at : order_by_loss(contenders)) entries.push_back(&group[at]);
  return entries;
}

bool must_be_shown(const Advice& entry, const Advice& first) {
  const Question& question = entry.question;
  return &entry == &first || entry.is_baseline() ||
         (first.next_better && first.next_better->precision == question.precision) ||
         question.precision == question.engine.resolve(stated_format(question.model));
}

/// The priority of each of `by_loss`. After the rows that must be shown come those that the user
/// measured, and then those nearest to the first in quality. A format comes last if it is
/// hindered more than the first, or if a better one takes no more energy.
std::vector<Priority> usual_row_priorities(const RankedEntries& by_loss, const Advice& first) {
  const auto place = std::ranges::find(by_loss, &first) - by_loss.begin();
  std::vector<Priority> priorities(by_loss.size(), Priority::verbose);
  std::vector<std::tuple<bool, bool, std::ptrdiff_t, std::ptrdiff_t>> wanted;
  for (std::ptrdiff_t at = 0; at < std::ssize(by_loss); ++at) {
    const Advice& entry = *by_loss[at];
    const auto beats_it = [&](const Advice* better) {
      return better->decision.is_usable() && energy_against(entry, *better) >= 0;
    };
    if (must_be_shown(entry, first)) {
      priorities[at] = Priority::always;
    } else if (entry.is_own_measurement || entry.decision.obstacle < Obstacle::ruins_quality) {
      const bool is_beaten = entry.decision.obstacle > first.decision.obstacle ||
                             std::any_of(by_loss.begin(), by_loss.begin() + at, beats_it);
      wanted.emplace_back(!entry.is_own_measurement, is_beaten, std::abs(at - place), at);
    }
  }
  std::ranges::sort(wanted);
  auto shown = static_cast<std::size_t>(std::ranges::count(priorities, Priority::always));
  // A line that names one hidden row would be no shorter than the row.
  const std::size_t most = kMostUsualRows + (by_loss.size() == kMostUsualRows + 1 ? 1 : 0);
  for (const auto& [is_not_own, is_beaten, distance, at] : wanted) {
    if (++shown > (is_not_own ? most : kMostRowsWithOwnResults)) break;
    priorities[at] = shown <= kMostUsualRows ? Priority::high : Priority::medium;
  }
  return priorities;
}

std::string hidden_formats_sentence(const RankedEntries& hidden) {
  std::vector<std::string> names;
  for (const Advice* entry : hidden) {
    if (entry->decision.obstacle != Obstacle::ruins_quality)
      names.push_back(entry->question.precision.name);
  }
  if (const std::size_t ruinous = hidden.size() - names.size(); ruinous > 0) {
    names.push_back(fmt::format("{} that ruin{} quality", format_count(ruinous, "format"),
                                ruinous == 1 ? "s" : ""));
  }
  const std::string named = "--verbose also shows " + joined_with_and(names) + ".";
  return text_width(named) <= kScreenColumns ? named : more_in_verbose(hidden.size(), "format");
}

/// The rows of `by_loss` as a table has them: the first entry, then the other formats by their
/// quality, and last the baseline.
std::vector<std::size_t> order_of_rows(const RankedEntries& by_loss, const Advice& first) {
  std::vector<std::size_t> order(by_loss.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t at) {
    return std::pair(by_loss[at] != &first, by_loss[at]->is_baseline());
  });
  return order;
}

/// The table of some engines' entries, one engine after another.
ScreenTable engines_table(const std::vector<EngineGroup>& groups, RankedFormats formats) {
  const Advice& first = groups.front().front();
  const bool has_baseline =
      std::ranges::all_of(groups, [](EngineGroup group) { return group.front().baseline_runs(); });
  // A change against each engine's own baseline would not compare the engines.
  const bool is_against_first = !has_baseline || groups.size() > 1;
  const FormatColumns columns{
      .names = {"engine"},
      .decode_speed = !first.saturated,
      .throughput = first.saturated || (first.question.batch_size > 1 && !first.question.rate),
      .change = !is_against_first || first.pick,
      .against = is_against_first ? &first : nullptr};
  ScreenTable table = formats_table(first.question, columns);
  RankedEntries entries;
  for (const EngineGroup group : groups) {
    const RankedEntries by_loss = entries_by_loss(group);
    const std::vector<Priority> priorities = formats == RankedFormats::usual
                                                 ? usual_row_priorities(by_loss, first)
                                                 : std::vector(by_loss.size(), Priority::always);
    for (const std::size_t at : order_of_rows(by_loss, first)) {
      const Advice& entry = *by_loss[at];
      ScreenRow row =
          format_row(entry, columns, {groups.size() > 1 ? proper_name(entry.question.engine) : ""});
      const bool is_other_baseline = entry.is_baseline() && group.data() != &first;
      row.priority = is_other_baseline ? Priority::medium : priorities[at];
      // The verdict says how the pick runs if it does not fit.
      if (entry.pick && entry.memory.fits == false && !shows_change(entry))
        row.cells.back() = kPickMark;
      table.rows.push_back(std::move(row));
      entries.push_back(&entry);
    }
  }
  table.name_hidden_rows = [entries, groups](const std::vector<std::size_t>& positions) {
    RankedEntries hidden;
    for (const std::size_t at : positions) hidden.push_back(entries[at]);
    return groups.size() > 1 ? more_in_verbose(hidden.size(), "baseline")
                             : hidden_formats_sentence(hidden);
  };
  return table;
}

/// The engines that the answer's own table has.
std::vector<EngineGroup> shown_groups(const Ranking& ranking, RankedFormats formats) {
  std::vector<EngineGroup> groups = groups_by_engine(ranking);
  if (formats == RankedFormats::usual) groups.resize(1);
  return groups;
}

double largest_fit_gb(EngineGroup entries) {
  double largest = 0;
  for (const Advice& entry : entries) {
    if (entry.memory.fits == true) largest = std::max(largest, entry.memory.needs_gb());
  }
  return largest;
}

bool shows_an_offloaded_row(const ScreenTable& table) {
  return std::ranges::any_of(table.rows, [](const ScreenRow& row) {
    return row.priority != Priority::verbose && row.cells.back().ends_with(kOffloadedMark);
  });
}

void add_ranking_details(Screen& screen, const Ranking& ranking, std::size_t groups_shown) {
  const std::vector<EngineGroup> groups = groups_by_engine(ranking);
  for (const Advice& entry : groups.front()) {
    const auto& reason = entry.cannot_run ? entry.cannot_run : entry.decision.quality_fault;
    if (reason && entry.decision.obstacle != Obstacle::ruins_quality)
      screen.paragraph(fmt::format("{} is ruled out: {}.", entry.question.precision, *reason));
  }
  add_format_details(screen, groups_shown == 1 ? groups.front() : EngineGroup(ranking));
  for (const EngineGroup group : std::span(groups).subspan(groups_shown)) {
    screen.blank_line();
    screen.paragraph(fmt::format("With {}:", proper_name(group.front().question.engine)),
                     Priority::verbose, Tone::strong);
    screen.table(engines_table({group}, RankedFormats::named));
  }
  add_sources(screen, ranking.front());
}

/// To check a baseline that is the pick, one measures the format that comes nearest to beating it.
void add_step_after_ranking(Screen& screen, const Ranking& ranking) {
  const Advice& first = ranking.front();
  if (const Advice* fleet = smallest_fleet(ranking)) return add_fleet_step(screen, fleet->question);
  const EngineGroup group = groups_by_engine(ranking).front();
  const bool has_rival = first.is_baseline() && group.size() > 1 && group[1].decision.is_usable();
  if (first.pick && has_rival) {
    return add_measuring_step(screen, measure_step(group[1].question),
                              fmt::format("To measure {} against it", group[1].question.precision));
  }
  if (first.pick || (first.runs() && first.basis == Basis::none))
    return add_measuring_step(screen, first);
  Question open = first.question;
  open.engine = {};
  if (!first.cannot_run) {
    open.model = {};
    open.params_b = 0;
  }
  screen.next_step(
      first.cannot_run ? "To see what runs here" : "To see which sizes of model do fit",
      ranking_command(open));
}

}  // namespace

Table ranking_table(const Ranking& ranking, RankedFormats formats) {
  ScreenTable whole = engines_table(shown_groups(ranking, formats), formats);
  Table table{std::move(whole.columns)};
  for (ScreenRow& row : whole.rows) {
    if (row.priority != Priority::verbose) table.rows.push_back(std::move(row.cells));
  }
  if (const std::size_t hidden = whole.rows.size() - table.rows.size(); hidden > 0)
    table.notes.push_back("This leaves out " + format_count(hidden, "less useful format") + ".");
  return table;
}

std::string ranking_text(const Ranking& ranking, RankedFormats formats, const Terminal& terminal,
                         Detail detail) {
  const Advice& first = ranking.front();
  const Question& question = first.question;
  const std::vector<EngineGroup> groups = shown_groups(ranking, formats);
  Screen screen(terminal, detail);
  add_title(screen, question, groups.size() == 1 ? question.engine : Engine(),
            workload_phrase(question, first.memory.context));
  const ScreenTable table = engines_table(groups, formats);
  screen.table(table);
  if (formats == RankedFormats::usual) add_other_engines(screen, question);
  screen.blank_line();
  screen.paragraph(ranking_verdict(ranking), Priority::always, first.pick ? Tone::good : Tone::bad);
  add_figure_remarks(screen, first, largest_fit_gb(groups.front()));
  if (first.memory.offloaded_gb == 0 && shows_an_offloaded_row(table)) {
    screen.paragraph(offloaded_rows_sentence(question), Priority::high);
    screen.paragraph(offloaded_lengths_sentence(question), Priority::high);
  }
  if (shows_figures(first)) screen.paragraph(host_power_sentence(question), Priority::high);
  const bool context_matters = question.context_length || first.memory.fits == false;
  screen.paragraph(context_sentence(first), context_matters ? Priority::high : Priority::verbose);
  if (screen.is_verbose()) {
    screen.paragraph(joined_sentences(alternative_sentences(first)));
    add_ranking_details(screen, ranking, groups.size());
  } else if (first.lower_power_limit && !first.lower_power_limit->next_down.empty()) {
    screen.paragraph(power_limit_sentence(first), Priority::high);
  }
  add_credit(screen, {&first});
  screen.blank_line();
  add_step_after_ranking(screen, ranking);
  return screen.text();
}

}  // namespace ecocompute
