#include "sweep/published_figure.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "catalog/card.hpp"
#include "catalog/model.hpp"
#include "core/error.hpp"
#include "evidence/published.hpp"

namespace ecocompute {
namespace {

/// The published row is only displayed, so it may differ in card, stack, power limit, output length
/// or window.
bool measures_the_same(const record::Measurement& a, const record::Measurement& b) {
  using enum record::Aspect;
  return a.comparison.baseline == b.comparison.baseline &&
         record::in_precision_alone(b.comparison.differs_in) &&
         !contradict(a.conditions, b.conditions, {card, stack, model, power_limit, tokens, window});
}

}  // namespace

PublishedFigures::PublishedFigures(std::optional<std::string> dataset)
    : dataset_(std::move(dataset)) {
  std::set<std::string> dois;
  for (const record::Measurement& row : bundled_comparisons()) {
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

const std::string& PublishedFigures::card_id(const record::Measurement& row) {
  const auto [entry, is_new] = card_ids_.try_emplace(row.conditions.gpu_model);
  if (is_new) entry->second = card_named(row.conditions.gpu_model, row.conditions.gpu_arch).id;
  return entry->second;
}

const record::Measurement* PublishedFigures::beside(const record::Measurement& own, int session) {
  const auto same_model = rows_.find(model_named(own.conditions.model).key);
  if (same_model == rows_.end() || own.has_flag(kSyntheticFlag)) return nullptr;
  std::vector<const record::Measurement*> best;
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

}  // namespace ecocompute
