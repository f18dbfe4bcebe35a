#include "sweep/merge.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "advice/advisor.hpp"
#include "catalog/engine.hpp"
#include "evidence/evidence.hpp"
#include "evidence/intake.hpp"
#include "evidence/result_store.hpp"
#include "evidence/store_writing.hpp"
#include "io/file_lock.hpp"
#include "io/user_file.hpp"
#include "record/stack_id.hpp"
#include "render/page/page.hpp"
#include "report/redaction.hpp"
#include "report/session_terms.hpp"
#include "sweep/results_table.hpp"

namespace ecocompute {
namespace {

/// A stack's id includes the library that quantizes. The baseline uses none, so it takes the id
/// that the precision of the next arm gives.
std::string stack_id_of(const Session& session, const Measurement& result) {
  const auto& stack = session.stack_of(result.arm);
  if (!stack) return {};
  const std::vector<Arm>& arms = session.plan.arms;
  const std::string& precision = session.is_baseline(result) && arms.size() > 1
                                     ? arms[1].precision
                                     : result.conditions.precision;
  const std::string engine = engine_named(engine_name(session, result.arm)).name;
  return make_stack_id(engine, engine_named(engine).resolve(precision).name, versions_of(*stack));
}

/// Adds the cell's rows to `rows`, and returns its comparisons.
std::vector<record::Measurement> add_rows(const CellStatus& status, PublishedFigures& published,
                                          std::vector<ResultRow>& rows) {
  if (!status.session || status.session->results.empty()) {
    rows.push_back({.status = &status});
    return {};
  }
  const Session& session = *status.session;
  std::vector<record::Measurement> comparisons = complete_measurements(session);
  // Published figures and crossovers are of fixed batches, so results under load are left out.
  std::erase_if(comparisons,
                [](const Measurement& row) { return !row.compares_energy() || row.serving; });
  for (const Measurement& result : status.session->results) {
    ResultRow& row =
        rows.emplace_back(ResultRow{&status, &result, stack_id_of(*status.session, result)});
    const auto own = std::ranges::find(comparisons, result.arm, &record::Measurement::arm);
    if (own != comparisons.end()) row.published = published.beside(*own, status.cell->session);
  }
  return comparisons;
}

std::vector<Crossover> crossovers_of(std::vector<record::Measurement> comparisons) {
  std::set<int> batch_sizes;
  for (const record::Measurement& row : comparisons) batch_sizes.insert(row.conditions.batch_size);
  const Advisor advisor = Advisor::from({.measurements = std::move(comparisons)});
  std::vector<Crossover> crossovers;
  for (const int batch_size : batch_sizes) {
    std::ranges::move(advisor.crossovers({.batch_size = batch_size}),
                      std::back_inserter(crossovers));
  }
  return crossovers;
}

/// The table and the page are made again at every merge, but people also edit them.
void write_result(const fs::path& file, std::string text, const Env& env) {
  if (holds_users_data(file)) {
    env.note(fmt::format("{} was edited, or is from an earlier release, so it is kept in {}.",
                         file.filename().string(),
                         move_to_superseded(file.parent_path(), {file}).string()));
  }
  write_user_file(file, std::move(text));
}

std::optional<fs::path> write_page(const std::vector<CellStatus>& statuses, const fs::path& out,
                                   const Env& env) {
  std::vector<page::SavedSession> sessions;
  for (const CellStatus& status : statuses) {
    if (status.session && !status.session->runs.empty())
      sessions.push_back({out / status.cell->name, shareable_session(*status.session)});
  }
  if (sessions.empty()) return std::nullopt;
  write_result(out / kPageFileName, page_as_html(page::sessions_page(sessions, env)), env);
  return out / kPageFileName;
}

}  // namespace

Outcome merge_cells(const SweepPlan& plan, const std::vector<CellStatus>& statuses,
                    PublishedFigures& published, const fs::path& out, const Env& env) {
  Outcome outcome{.table = out / kResultsFileName};
  std::vector<record::Measurement> comparisons;
  std::vector<FileRows> measurements;
  for (const CellStatus& status : statuses) {
    std::ranges::move(add_rows(status, published, outcome.rows), std::back_inserter(comparisons));
    if (status.session)
      measurements.push_back(measured_rows(*status.session, out / status.cell->name));
  }
  // --merge may run while the sweep does. Without the lock it could find results.csv before its
  // checksum is written, and take it for a file that the user has edited.
  const FileLock lock = FileLock::acquire(out / ".merge.lock", env, [] {});
  write_result(outcome.table, results_table(outcome.rows, plan.varied), env);
  outcome.page = write_page(statuses, out, env);
  // Last, so that a store in trouble costs none of the files.
  store_files(env.store_path(), std::move(measurements));
  outcome.crossovers = crossovers_of(std::move(comparisons));
  return outcome;
}

}  // namespace ecocompute
