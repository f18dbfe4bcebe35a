#include "api/architectures.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "catalog/precision.hpp"
#include "core/text.hpp"

namespace ecocompute {
namespace {

Json curves_to_json(const std::vector<Crossover>& curves) {
  Interval sizes{HUGE_VAL, 0};
  // The size above which every stack saved; a stack that ends in a cost leaves none.
  std::optional<double> crossover;
  bool ends_in_cost = false;
  Json stacks = Json::array();
  for (const Crossover& curve : curves) {
    const Interval range{curve.points.front().params_b, curve.points.back().params_b};
    sizes = {std::min(sizes.low, range.low), std::max(sizes.high, range.high)};
    crossover = std::max(crossover, curve.threshold_b);
    ends_in_cost = ends_in_cost || curve.shape == CurveShape::always_costs ||
                   curve.shape == CurveShape::ends_in_cost;
    stacks.push_back({{"gpu", curve.gpu_model},
                      {"engine", curve.engine},
                      {"stack_id", curve.stack_id},
                      {"measured_range_b", range},
                      {"crossover_b", rounded(curve.threshold_b, 2)}});
  }
  return {{"measured_range_b", sizes},
          {"crossover_b", ends_in_cost ? std::nullopt : rounded(crossover, 2)},
          {"stacks", std::move(stacks)}};
}

Json architecture_to_json(const std::string& arch, const Advisor& advisor) {
  const Question any{.card = card_named("", arch)};
  std::map<std::string, std::vector<Crossover>> by_precision;
  for (Crossover& curve : advisor.crossovers(any))
    by_precision[curve.precision].push_back(std::move(curve));

  Json entry{{"label", upper(arch.substr(0, 1)) + arch.substr(1)}, {"precisions", Json::object()}};
  for (const auto& [precision, curves] : by_precision)
    entry["precisions"][precision] = curves_to_json(curves);
  if (by_precision.empty()) {
    const Question usual{.card = any.card, .params_b = 7, .precision = kNf4};
    set_if_known(entry, "borrows_from", nearest_architecture(advisor.advise(usual)));
  }
  return entry;
}

}  // namespace

Vocabulary vocabulary_of(const Advisor& advisor) {
  std::vector<std::string> architectures = known_architectures();
  std::erase_if(architectures,
                [](const std::string& arch) { return !is_nvidia_architecture(arch); });
  std::set<std::string> precisions{kNf4.name, kInt8.name, kNvfp4.name, kMxfp4.name};
  for (const record::Measurement& row : advisor.evidence().measurements) {
    if (!row.compares_energy()) continue;
    if (!Precision(row.conditions.precision).is_16_bit())
      precisions.insert(row.conditions.precision);
    if (!row.conditions.gpu_arch.empty() &&
        std::ranges::find(architectures, row.conditions.gpu_arch) == architectures.end()) {
      architectures.push_back(row.conditions.gpu_arch);
    }
  }
  return {std::move(architectures), {precisions.begin(), precisions.end()}};
}

std::optional<std::string> nearest_architecture(const Advice& advice) {
  if (advice.evidence.empty()) return std::nullopt;
  const std::string& asked = advice.question.card.arch;
  const bool on_asked = std::ranges::any_of(advice.evidence, [&](const record::Measurement& row) {
    return row.conditions.gpu_arch == asked;
  });
  return on_asked ? asked : advice.evidence.front().conditions.gpu_arch;
}

Json architectures_json(const Advisor& advisor, const Vocabulary& vocabulary) {
  Json all = Json::object();
  for (const std::string& arch : vocabulary.architectures)
    all[arch] = architecture_to_json(arch, advisor);
  return all;
}

}  // namespace ecocompute
