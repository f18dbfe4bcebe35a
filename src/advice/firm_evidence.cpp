#include "advice/firm_evidence.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <span>

#include "catalog/precision.hpp"
#include "core/verdict.hpp"
#include "stats/paired.hpp"

namespace ecocompute {
namespace {

/// Two pairs are too few, since they may be one pair that was entered twice.
constexpr std::size_t kLeastPairsTogether = 3;

bool decides_alone(const record::Measurement& row) {
  return row.n > 1 && (!row.comparison.confidence_interval ||
                       verdict_of(row.comparison.confidence_interval) != EnergyVerdict::uncertain);
}

/// A hash that is equal for the repeats of one measurement, and far cheaper to make than the key of
/// their conditions.
std::size_t setting_hash(const Scenario& setting) {
  const std::hash<std::string_view> hash;
  const auto size = static_cast<std::size_t>(std::lround(std::log(setting.params_b()) / kSameSize));
  std::size_t mixed = (size * 1'000'003) + static_cast<std::size_t>(setting.batch_size);
  for (const std::string_view part : {std::string_view(setting.card->id), setting.stack_id,
                                      setting.precision, std::string_view(setting.model->key)})
    mixed = (mixed * 1'000'003) ^ hash(part);
  return mixed;
}

/// Rows that share one run of the baseline are one pair.
std::size_t count_pairs(const MeasurementList& repeats) {
  std::map<std::pair<std::string_view, long>, int> runs_by_baseline;
  for (const record::Measurement* row : repeats) {
    const long baseline = std::lround(1e6 * std::log(row->baseline_joules_per_token()->value()));
    runs_by_baseline[{row->session_id, baseline}] = row->n;
  }
  std::size_t pairs = 0;
  for (const auto& [baseline, runs] : runs_by_baseline) pairs += static_cast<std::size_t>(runs);
  return pairs;
}

bool decide_together(const MeasurementList& repeats) {
  if (repeats.size() < 2 || count_pairs(repeats) < kLeastPairsTogether) return false;
  std::vector<double> ratios;
  double own_reach = 0;
  for (const record::Measurement* row : repeats) {
    ratios.push_back(energy_ratio(*row));
    if (const auto& interval = row->comparison.confidence_interval)
      own_reach =
          std::hypot(own_reach, std::log((100 + interval->high) / 100 / energy_ratio(*row)));
  }
  // Rows that happen to agree are no surer than their own intervals allow.
  const RatioEstimate together = estimate_ratio(ratios);
  return (together.interval->high < 1 || together.interval->low > 1) &&
         std::abs(std::log(together.ratio)) > own_reach / static_cast<double>(repeats.size());
}

}  // namespace

std::optional<MeasurementList> firm_evidence(const EvidenceIndex& index) {
  MeasurementList firm;
  std::vector<std::pair<std::size_t, const record::Measurement*>> undecided;
  for (const Row& row : index.rows()) {
    const bool doubted = record::weight_under(row.seen->flags) < 1;
    if (is_curated(*row.seen) || (!doubted && decides_alone(*row.seen))) {
      firm.push_back(row.seen);
    } else if (!doubted) {
      undecided.emplace_back(setting_hash(row.setting), row.seen);
    }
  }
  std::ranges::sort(undecided);
  for (auto first = undecided.begin(), last = first; first != undecided.end(); first = last) {
    while (last != undecided.end() && last->first == first->first) ++last;
    if (last - first == 1) continue;
    std::map<std::string, MeasurementList> repeats;
    for (const auto& [hash, row] : std::span(first, last)) {
      using enum record::Aspect;
      repeats[pooling_key(row->conditions, {card, model})].push_back(row);
    }
    for (const auto& [key, rows] : repeats) {
      if (decide_together(rows)) firm.insert(firm.end(), rows.begin(), rows.end());
    }
  }
  bool all_firm = firm.size() == index.rows().size();
  for (const record::Measurement* row : index.comparisons()) {
    if ((!row->conditions.rate && Precision(row->comparison.baseline).is_16_bit()) ||
        !speaks_of_quantizing(*row))
      continue;
    const bool stands = record::weight_under(row->flags) >= 1 && decides_alone(*row);
    if (stands) firm.push_back(row);
    all_firm = all_firm && stands;
  }
  for (const record::Measurement* row : index.unpaired()) {
    if (is_curated(*row)) firm.push_back(row);
    all_firm = all_firm && is_curated(*row);
  }
  if (all_firm) return std::nullopt;
  // Back into the store's order, which tells the newest of undated rows.
  std::ranges::sort(firm);
  return firm;
}

}  // namespace ecocompute
