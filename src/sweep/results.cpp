#include "sweep/results.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "advice/advisor.hpp"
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
        fmt::format("Those are {}.", fmt::join(dois, ", ")));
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

/// Adds the cell's rows to `rows`, and returns its comparisons.
std::vector<Measurement> add_rows(const CellStatus& status, PublishedFigures& published,
                                  std::vector<ResultRow>& rows) {
  if (!status.session || status.session->results.empty()) {
    rows.push_back({.status = &status});
    return {};
  }
  const Session& session = *status.session;
  std::vector<Measurement> comparisons = complete_measurements(session);
  // Published figures and crossovers are of fixed batches, so results under load are left out.
  std::erase_if(comparisons,
                [](const Measurement& row) { return !row.compares_energy() || row.serving; });
  for (const Measurement& result : status.session->results) {
    ResultRow& row =
        rows.emplace_back(ResultRow{&status, &result, result_stack_id(*status.session, result)});
    const auto own = std::ranges::find(comparisons, result.arm, &Measurement::arm);
    if (own != comparisons.end()) row.published = published.beside(*own, status.cell->session);
  }
  return comparisons;
}

std::vector<Crossover> sweep_crossovers(std::vector<Measurement> comparisons) {
  std::set<int> batch_sizes;
  for (const Measurement& row : comparisons) batch_sizes.insert(row.conditions.batch_size);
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
  std::vector<Measurement> comparisons;
  std::vector<FileRows> measurements;
  for (const CellStatus& status : statuses) {
    std::ranges::move(add_rows(status, published, outcome.rows), std::back_inserter(comparisons));
    if (status.session)
      measurements.push_back(measured_rows(*status.session, out / status.cell->name));
  }
  // --merge may run while the sweep does. Without the lock it could find results.csv before its
  // checksum is written, and take it for a file that the user has edited.
  const FileLock lock = FileLock::acquire(out / ".merge.lock", env, [] {});
  write_result(outcome.table, results_csv(outcome.rows, plan.varied), env);
  outcome.page = write_page(statuses, out, env);
  // Last, so that a store in trouble costs none of the files.
  store_files(env.store_path(), std::move(measurements));
  outcome.crossovers = sweep_crossovers(std::move(comparisons));
  return outcome;
}

}  // namespace ecocompute
