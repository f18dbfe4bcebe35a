#include "sweep/output.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <vector>

#include "base/text.hpp"
#include "render/numbers.hpp"
#include "render/text/session.hpp"
#include "sweep/cell_table.hpp"
#include "sweep/findings.hpp"

namespace ecocompute {
namespace {

/// results.csv and --json have them all.
constexpr std::size_t kMostReasonsShown = 20;

using StateCounts = std::map<CellState, std::size_t>;

struct StateWords {
  /// It follows a count: "2 not started".
  const char* counted;
  /// It follows a cell's title: "has not started".
  const char* predicate;
};

StateWords state_words(CellState state) {
  switch (state) {
    case CellState::complete:
      return {"complete", "is complete"};
    case CellState::partial:
      return {"partly done", "is only partly done"};
    case CellState::failed:
      return {"failed", "failed"};
    case CellState::dropped:
      return {"dropped", "was dropped"};
    case CellState::queued:
      return {"queued", "is queued"};
    case CellState::awaiting_restart:
      return {"waiting for a restart", "is waiting for a restart"};
    case CellState::pending:
      break;
  }
  return {"not started", "has not started"};
}

StateCounts count_states(const Sweep& sweep) {
  StateCounts counts;
  for (const CellStatus& status : sweep.statuses()) ++counts[status.state];
  return counts;
}

/// "The plan has 3 cells (combinations of settings): 2 complete, 1 dropped." `parts` come first.
std::string cells_sentence(const Sweep& sweep, const StateCounts& counts,
                           std::vector<std::string> parts = {}) {
  for (const auto& [state, count] : counts) {
    if (count > 0) parts.push_back(fmt::format("{} {}", count, state_words(state).counted));
  }
  const std::size_t cells = sweep.statuses().size();
  return fmt::format("The plan has {} ({} of settings): {}.", format_count(cells, "cell"),
                     cells == 1 ? "one combination" : "combinations", fmt::join(parts, ", "));
}

/// Says why each cell failed or was dropped.
void add_reasons(TerminalText& text, const Sweep& sweep, std::size_t most) {
  const CellLabels labels(sweep.plan());
  std::size_t count = 0;
  text.blank_line();
  for (const CellStatus& status : sweep.statuses()) {
    const bool went_wrong = status.state == CellState::failed || status.state == CellState::partial;
    if ((!went_wrong && status.state != CellState::dropped) || ++count > most) continue;
    text.paragraph(cell_sentences(labels.title(*status.cell), status),
                   went_wrong ? Tone::caution : Tone::plain);
  }
  if (count > most)
    text.paragraph(fmt::format("results.csv has the reasons for {} more.", count - most));
  text.blank_line();
}

/// A path under the working folder is given from there, which keeps it short.
std::string path_to_show(const fs::path& path) {
  std::error_code unknown;
  const fs::path relative = path.lexically_relative(fs::current_path(unknown));
  return relative.empty() || *relative.begin() == ".." ? path.string() : relative.string();
}

void add_sweep_next_step(TerminalText& text, const Sweep& sweep) {
  const StateCounts counts = count_states(sweep);
  const auto has = [&](CellState state) { return counts.contains(state); };
  if (const auto jobs = sweep.live_jobs(); !jobs.empty()) {
    text.paragraph(
        "The jobs go on under Slurm. Run the sweep again with --slurm to wait for them, or with "
        "--merge to see what they have so far. To end them instead:");
    text.command(fmt::format("scancel {}{}", sweep.cluster_option(), fmt::join(jobs, " ")));
  } else if (has(CellState::failed) || has(CellState::partial) || has(CellState::pending)) {
    text.paragraph("Run the sweep again to measure what is missing. Finished cells are kept.");
  } else if (has(CellState::awaiting_restart)) {
    text.paragraph("Restart the machine, and then run the same command for the next session.");
  } else if (const auto& page = sweep.outcome().page) {
    text.paragraph(fmt::format("To see the charts, open {} in a browser.", path_to_show(*page)));
  } else {
    text.paragraph("Choose smaller models, or add --ignore-fit to try these anyway.");
  }
}

}  // namespace

std::string cell_sentences(const std::string& title, const CellStatus& status) {
  std::string text = fmt::format("{} {}", title, state_words(status.state).predicate);
  if (!status.reason.empty()) text += ": " + status.reason;
  if (!text.ends_with('.')) text += '.';
  if (status.state != CellState::complete || !status.session) return text;
  const Session& session = *status.session;
  for (std::size_t arm = 1; arm < session.plan.arms.size(); ++arm) {
    const std::string sentence = session.plan.under_load()
                                     ? load_sentence(session, arm)
                                     : change_sentence(session, session.results[arm]);
    if (!sentence.empty()) text += " " + sentence;
  }
  return text;
}

std::string tasks_summary(const Sweep& sweep) {
  const std::vector<Task>& tasks = sweep.tasks();
  StateCounts others = count_states(sweep);
  for (const Task& task : tasks) --others[task.status->state];
  std::string text = cells_sentence(sweep, others, {fmt::format("{} to run", tasks.size())});
  if (tasks.empty()) return text;
  const int cards = sweep.parallelism();
  const bool slurm = sweep.options().slurm;
  text +=
      fmt::format(" That should take about {}{}, not counting downloads.",
                  format_duration(expected_seconds(tasks, cards)),
                  cards > 1 ? fmt::format(" on {} cards", cards) : (slurm ? " on one card" : ""));
  if (!slurm) return text;
  const double longest_s = std::ranges::max(tasks, {}, &Task::expected_seconds).expected_seconds;
  return text + fmt::format(" The longest job takes about {}.", format_duration(longest_s));
}

std::string dry_run_text(const Sweep& sweep, const Terminal& terminal) {
  std::map<const CellStatus*, double> seconds;
  for (const Task& task : sweep.tasks()) seconds[task.status] = task.expected_seconds;
  CellTable cells{{table_columns({"cell", "action"}, {"time"})}};
  for (const CellStatus& status : sweep.statuses()) {
    const auto task = seconds.find(&status);
    const bool runs = task != seconds.end();
    const char* action = status.session ? "resume" : "run";
    cells.cells.push_back(status.cell);
    cells.table.rows.push_back({status.cell->name,
                                runs ? action : state_words(status.state).counted,
                                runs ? format_duration(task->second) : ""});
  }
  TerminalText text(terminal);
  add_cell_table(text, cells, CellLabels(sweep.plan()));
  add_reasons(text, sweep, kMostSweepCells);
  text.paragraph(tasks_summary(sweep), Tone::strong);
  if (sweep.tasks().empty()) return text.text();
  const SweepOptions& options = sweep.options();
  text.paragraph(fmt::format("Nothing has been run yet. To start, leave out --dry-run{}{}.",
                             options.gpu && !options.slurm ? " and --gpu" : "",
                             options.out.empty() ? ", and name a folder with --out" : ""));
  return text.text();
}

std::string outcome_text(const Sweep& sweep, const Terminal& terminal) {
  const Outcome& outcome = sweep.outcome();
  TerminalText text(terminal);
  add_findings(text, sweep.plan(), outcome);
  add_reasons(text, sweep, kMostReasonsShown);
  text.paragraph(fmt::format("{} Every figure is in {}.",
                             cells_sentence(sweep, count_states(sweep)),
                             path_to_show(outcome.table)));
  text.blank_line();
  text.paragraph(findings_in_brief(sweep.plan(), outcome), Tone::strong);
  add_sweep_next_step(text, sweep);
  return text.text();
}

}  // namespace ecocompute
