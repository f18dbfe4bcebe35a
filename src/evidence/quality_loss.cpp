#include "evidence/quality_loss.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/csv/csv_table.hpp"
#include "catalog/precision.hpp"
#include "embedded/quality_table.hpp"
#include "evidence/bundled_tables.hpp"

namespace ecocompute {
namespace {

constexpr const char* kPerplexityMetric = "perplexity_percent";

std::map<std::string, QualityLoss, std::less<>> read_losses() {
  struct Seen {
    std::set<double> losses;
    std::set<std::string> models;
  };
  std::map<std::pair<std::string, std::string>, Seen> all;
  const auto add = [&](std::string precision, std::string metric, double loss, std::string model) {
    Seen& seen = all[{std::move(precision), std::move(metric)}];
    seen.losses.insert(loss);
    seen.models.insert(std::move(model));
  };
  const CsvTable csv(
      embedded::quality_table(), "quality.csv",
      {{"precision"}, {"metric"}, {"loss", CsvColumn::Kind::number, true}, {"model"}});
  for (const CsvTable::Row& row : csv.rows()) {
    add(row.text("precision").value_or(""), row.text("metric").value_or(""),
        row.number("loss").value_or(0), row.text("model").value_or(""));
  }
  for (const Measurement& row : bundled_comparisons()) {
    if (row.comparison.perplexity_delta_percent && !row.has_flag(kSuspectPerplexity))
      add(row.conditions.precision, kPerplexityMetric, *row.comparison.perplexity_delta_percent,
          row.conditions.model);
  }
  std::map<std::string, QualityLoss, std::less<>> losses;
  for (const auto& [key, seen] : all) {
    QualityLoss& loss = losses[key.first];
    const auto models = static_cast<int>(seen.models.size());
    if (models >= loss.models)
      loss = {key.second, *seen.losses.begin(), *seen.losses.rbegin(), models};
  }
  return losses;
}

}  // namespace

std::optional<QualityLoss> typical_quality_loss(const Precision& precision) {
  static const auto losses = read_losses();
  const auto found = losses.find(precision.name);
  return found == losses.end() ? std::nullopt : std::optional(found->second);
}

std::string quality_loss_text(const QualityLoss& loss) {
  const bool perplexity = loss.metric == kPerplexityMetric;
  // A score falls where perplexity rises.
  const double least = perplexity ? loss.low : 0.0 - loss.low;
  const double most = perplexity ? loss.high : 0.0 - loss.high;
  return fmt::format("{}{:+.1f}{}", least == most ? "" : fmt::format("{:+.1f} to ", least), most,
                     perplexity ? "% perplexity" : " MMLU points");
}

}  // namespace ecocompute
