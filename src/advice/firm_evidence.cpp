#include "advice/firm_evidence.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <span>

#include "core/verdict.hpp"
#include "stats/paired.hpp"

namespace ecocompute {
namespace {

/// Two rows may be one pair, typed twice.
constexpr std::size_t kLeastPairsTogether = 3;

bool decides_alone(const Observation& row) {
  return row.n > 1 && (!row.confidence_interval ||
                       recommend(row.confidence_interval) != Recommendation::uncertain);
}

/// Equal for the repeats of one measurement, and far cheaper to make than their conditions' key.
std::size_t setting_hash(const Setting& setting) {
  const std::hash<std::string_view> hash;
  const auto size =
      static_cast<std::size_t>(std::lround(std::log(setting.model.params_b) / kSameSize));
  std::size_t mixed = (size * 1'000'003) + static_cast<std::size_t>(setting.batch_size);
  for (const std::string_view part :
       {std::string_view(setting.card->id), setting.stack_id, setting.precision, setting.model.key})
    mixed = (mixed * 1'000'003) ^ hash(part);
  return mixed;
}

/// Rows that share one run of the baseline are one pair.
std::size_t count_pairs(const std::vector<const Observation*>& repeats) {
  std::map<std::pair<std::string_view, long>, int> runs_by_baseline;
  for (const Observation* row : repeats) {
    const long baseline = std::lround(1e6 * std::log(row->baseline_joules_per_token().value()));
    runs_by_baseline[{row->session_id, baseline}] = row->n;
  }
  std::size_t pairs = 0;
  for (const auto& [baseline, runs] : runs_by_baseline) pairs += static_cast<std::size_t>(runs);
  return pairs;
}

bool decide_together(const std::vector<const Observation*>& repeats) {
  if (repeats.size() < 2 || count_pairs(repeats) < kLeastPairsTogether) return false;
  std::vector<double> ratios;
  double own_reach = 0;
  for (const Observation* row : repeats) {
    ratios.push_back(row->ratio());
    if (const auto& interval = row->confidence_interval)
      own_reach = std::hypot(own_reach, std::log((100 + interval->high) / 100 / row->ratio()));
  }
  // Rows that happen to agree are no surer than their own intervals allow.
  const RatioEstimate together = estimate_ratio(ratios);
  return (together.interval->high < 1 || together.interval->low > 1) &&
         std::abs(std::log(together.ratio)) > own_reach / static_cast<double>(repeats.size());
}

}  // namespace

std::optional<std::vector<Observation>> firm_evidence(const EvidenceIndex& index) {
  std::vector<const Observation*> firm;
  std::vector<std::pair<std::size_t, const Observation*>> undecided;
  for (const Row& row : index.rows()) {
    const bool doubted = weight_of(*row.seen) < 1;
    if (row.seen->curated() || (!doubted && decides_alone(*row.seen))) {
      firm.push_back(row.seen);
    } else if (!doubted) {
      undecided.emplace_back(setting_hash(row.setting), row.seen);
    }
  }
  std::ranges::sort(undecided);
  for (auto first = undecided.begin(), last = first; first != undecided.end(); first = last) {
    while (last != undecided.end() && last->first == first->first) ++last;
    if (last - first == 1) continue;
    std::map<std::string, std::vector<const Observation*>> repeats;
    for (const auto& [hash, row] : std::span(first, last)) {
      using enum record::Aspect;
      repeats[pooling_key(conditions_of(*row), {card, model})].push_back(row);
    }
    for (const auto& [key, rows] : repeats) {
      if (decide_together(rows)) firm.insert(firm.end(), rows.begin(), rows.end());
    }
  }
  bool all_firm = firm.size() == index.rows().size();
  for (const Observation& row : index.observations()) {
    if ((!row.rate && is_16_bit(row.baseline)) || !speaks_of_quantizing(row)) continue;
    const bool stands = weight_of(row) >= 1 && decides_alone(row);
    if (stands) firm.push_back(&row);
    all_firm = all_firm && stands;
  }
  if (all_firm) return std::nullopt;
  // Back into the store's order, which tells the newest of undated rows.
  std::ranges::sort(firm);
  std::vector<Observation> rows;
  rows.reserve(firm.size());
  for (const Observation* row : firm) rows.push_back(*row);
  return rows;
}

}  // namespace ecocompute
