#include "sweep/results.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "analysis/session_terms.hpp"
#include "base/error.hpp"
#include "base/file/file_lock.hpp"
#include "base/file/user_file.hpp"
#include "catalog/card.hpp"
#include "catalog/engine.hpp"
#include "catalog/model.hpp"
#include "evidence/bundled_tables.hpp"
#include "evidence/evidence.hpp"
#include "evidence/result_store.hpp"
#include "evidence/store/writing.hpp"
#include "formats/import/imported_rows.hpp"
#include "formats/redaction.hpp"
#include "model/stack.hpp"
#include "render/page/page.hpp"
#include "sweep/results_csv.hpp"

namespace ecocompute {
namespace {

/// The published row is only displayed, so it may differ in card, stack, power limit, output length
/// or window.
bool measures_the_same(const Measurement& a, const Measurement& b) {
  using enum Aspect;
  return a.comparison.baseline == b.comparison.baseline &&
         in_precision_alone(b.comparison.differs_in) &&
         !contradict(a.conditions, b.conditions, {card, stack, model, power_limit, tokens, window});
}

}  // namespace

PublishedFigures::PublishedFigures(std::optional<std::string> dataset)
    : dataset_(std::move(dataset)) {
  std::set<std::string> dois;
  for (const Measurement& row : bundled_comparisons()) {
    if (!row.source.doi.empty()) dois.insert(row.source.doi);
    const std::string key = model_named(row.conditions.model).key;
    if (!key.empty() && !row.has_flag(kSuperseded)) rows_[key].push_back({&row, card_id(row)});
  }
  if (dataset_ && !dois.contains(*dataset_)) {
    throw invalid_input(
        fmt::format("dataset '{}' is not the DOI of a published dataset", *dataset_),
        fmt::format("The known datasets are {}.", fmt::join(dois, ", ")));
  }
  for (auto& [key, rows] : rows_) {
    std::ranges::stable_sort(rows, {}, [](const Row& row) { return row.measurement->timestamp; });
  }
}

const std::string& PublishedFigures::card_id(const Measurement& row) {
  const auto [entry, is_new] = card_ids_.try_emplace(row.conditions.gpu_model);
  if (is_new) entry->second = card_named(row.conditions.gpu_model, row.conditions.gpu_arch).id;
  return entry->second;
}

const Measurement* PublishedFigures::beside(const Measurement& own, int session) {
  const auto same_model = rows_.find(model_named(own.conditions.model).key);
  if (same_model == rows_.end() || own.has_flag(kSyntheticFlag)) return nullptr;
  std::vector<const Measurement*> best;
  std::tuple<bool, bool, bool, bool, int> best_rank;
  for (const auto& [row, card] : same_model->second) {
    const bool same_card = card == card_id(own);
    const bool in_dataset = row->source.doi == dataset_;
    if (!measures_the_same(*row, own) || (!same_card && !in_dataset)) continue;
    const std::tuple rank{same_card, in_dataset,
                          row->conditions.stack_id == own.conditions.stack_id,
                          !row->has_flag(kExtraRun), row->n};
    if (rank < best_rank) continue;
    if (std::exchange(best_rank, rank) < rank) best.clear();
    const bool repeats_the_first =
        best.empty() || (row->session_id != best.back()->session_id &&
                         row->conditions.gpu_model == best[0]->conditions.gpu_model &&
                         row->conditions.stack_id == best[0]->conditions.stack_id);
    if (repeats_the_first) best.push_back(row);
  }
  return best.empty() ? nullptr : best[std::min<std::size_t>(session, best.size()) - 1];
}

namespace {

/// A stack's id includes the library that quantizes. The baseline uses none, so it takes the id
/// that the precision of the next arm gives.
std::string result_stack_id(const Session& session, const Measurement& result) {
  const auto& stack = session.arm_stack(result.arm);
  if (!stack) return {};
  const std::vector<Arm>& arms = session.plan.arms;
  const std::string& precision = session.is_baseline(result) && arms.size() > 1
                                     ? arms[1].precision
                                     : result.conditions.precision;
  const std::string engine = engine_named(engine_name(session, result.arm)).name;
  return make_stack_id(engine, engine_named(engine).resolve(precision).name,
                       stack_versions(*stack));
}

void add_rows(const CellStatus& status, PublishedFigures& published, std::vector<ResultRow>& rows) {
  if (!status.session || status.session->results.empty()) {
    rows.push_back({.status = &status});
    return;
  }
  const Session& session = *status.session;
  std::vector<Measurement> comparisons = complete_measurements(session);
  // Published figures are of fixed batches, so results under load are left out.
  std::erase_if(comparisons,
                [](const Measurement& row) { return !row.compares_energy() || row.serving; });
  for (const Measurement& result : status.session->results) {
    ResultRow& row =
        rows.emplace_back(ResultRow{&status, &result, result_stack_id(*status.session, result)});
    const auto own = std::ranges::find(comparisons, result.arm, &Measurement::arm);
    if (own != comparisons.end()) row.published = published.beside(*own, status.cell->session);
  }
}

/// The table and the page are made again at every merge, but people also edit them.
void write_result(const fs::path& file, std::string text, const Env& env) {
  if (holds_users_data(file)) {
    env.note(fmt::format(
        "{} was edited, or is from an earlier release, so it has been moved to {}.",
        file.filename().string(), move_to_superseded(file.parent_path(), {file}).string()));
  }
  write_user_file(file, std::move(text));
}

std::vector<page::SavedSession> shown_sessions(const std::vector<CellStatus>& statuses,
                                               const fs::path& out) {
  std::vector<page::SavedSession> sessions;
  for (const CellStatus& status : statuses) {
    if (status.session && !status.session->runs.empty())
      sessions.push_back({out / status.cell->name, shareable_session(*status.session)});
  }
  return sessions;
}

/// They are read back from the table, so that the page names them just as `report` does.
std::vector<MissingCell> cells_beside(const std::vector<page::SavedSession>& shown,
                                      const Env& env) {
  std::vector<fs::path> folders(shown.size());
  std::ranges::transform(shown, folders.begin(), &page::SavedSession::folder);
  return sweep_coverage(folders, env).missing;
}

}  // namespace

Outcome merge_cells(const SweepPlan& plan, const std::vector<CellStatus>& statuses,
                    PublishedFigures& published, const fs::path& out, const Env& env) {
  Outcome outcome{.table = out / kResultsFileName};
  std::vector<FileRows> measurements;
  for (const CellStatus& status : statuses) {
    add_rows(status, published, outcome.rows);
    if (status.session)
      measurements.push_back(measured_rows(*status.session, out / status.cell->name));
  }
  // --merge may run while the sweep does. Without the lock it could find results.csv before its
  // checksum is written, and take it for a file that the user has edited.
  const FileLock lock = FileLock::acquire(out / ".merge.lock", env, [] {});
  write_result(outcome.table, results_csv(outcome.rows, plan.varied), env);
  if (const auto sessions = shown_sessions(statuses, out); !sessions.empty()) {
    outcome.page = out / kPageFileName;
    const page::SessionsPageOptions options{.missing = sessions.size() < statuses.size()
                                                           ? cells_beside(sessions, env)
                                                           : std::vector<MissingCell>()};
    write_result(*outcome.page, page_as_html(page::sessions_page(sessions, env, options)), env);
    // The page has already warned if the store cannot be read.
    outcome.crossovers = page::sessions_crossovers(sessions, env.silenced());
  }
  // Last, so that a store in trouble costs none of the files.
  store_files(env.store_path(), std::move(measurements));
  return outcome;
}

}  // namespace ecocompute
