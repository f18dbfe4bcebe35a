#include "render/text/evidence.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <vector>

#include "catalog/precision.hpp"

namespace ecocompute {

std::string source_label(const Measurement& row) {
  if (row.own())
    return row.source.origin == Origin::measured ? "your own measurement" : "imported by you";
  if (!row.source.doi.empty()) return "doi:" + row.source.doi;
  return row.source.credit.empty() ? "no DOI" : row.source.credit + ", no DOI";
}

std::string remarks_on(const Measurement& row) {
  const Comparison& comparison = row.comparison;
  std::vector<std::string> remarks;
  if (const auto doubts = doubts_among(row.flags); !doubts.empty())
    remarks.push_back(fmt::format("doubtful: {}", fmt::join(doubts, ", ")));
  if (why_impossible(row)) remarks.emplace_back("impossible, so unused");
  if (row.has_flag(kSaturatedFlag)) remarks.emplace_back("saturated");
  if (row.has_flag(kSyntheticFlag)) remarks.emplace_back("synthetic weights");
  if (!comparison.baseline.empty() && !Precision(comparison.baseline).is_16_bit())
    remarks.push_back("against " + comparison.baseline);
  if (!in_precision_alone(comparison.differs_in))
    remarks.push_back(fmt::format("differs in {}", fmt::join(comparison.differs_in, ", ")));
  return fmt::to_string(fmt::join(remarks, "; "));
}

}  // namespace ecocompute
