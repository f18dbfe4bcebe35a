#include "render/listing_text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <utility>

#include "catalog/precision.hpp"
#include "render/numbers.hpp"
#include "report/excerpt.hpp"

namespace ecocompute {
namespace {

constexpr std::size_t kRowsInATable = 1000;

}  // namespace

std::string remarks_on(const record::Measurement& row) {
  const record::Comparison& comparison = row.comparison;
  std::vector<std::string> remarks;
  if (const auto doubts = record::doubts_among(row.flags); !doubts.empty())
    remarks.push_back(fmt::format("doubtful: {}", fmt::join(doubts, ", ")));
  if (record::why_impossible(row)) remarks.emplace_back("impossible, so unused");
  if (row.has_flag(kSaturatedFlag)) remarks.emplace_back("saturated");
  if (row.has_flag(kSyntheticFlag)) remarks.emplace_back("synthetic weights");
  if (!comparison.baseline.empty() && !Precision(comparison.baseline).is_16_bit())
    remarks.push_back("against " + comparison.baseline);
  if (!record::in_precision_alone(comparison.differs_in))
    remarks.push_back(fmt::format("differs in {}", fmt::join(comparison.differs_in, ", ")));
  return fmt::to_string(fmt::join(remarks, "; "));
}

std::string ListingText::add(const record::Measurement& row) {
  const record::Conditions& of = row.conditions;

  ++(row.own() ? own_ : published_);
  TableRow& cells = cells_.emplace_back(TableRow{
      of.gpu_model, of.stack_id, of.model, of.precision, conditions_text(of), row.session_id,
      name_of(row.source.origin), of.params_b ? fmt::format("{:.3g}B", *of.params_b) : "",
      std::to_string(of.batch_size), std::to_string(row.n), format_figure(row.tokens_per_s),
      format_figure(row.joules_per_token), format_percent(row.comparison.delta_percent),
      remarks_on(row)});
  // One long name would widen every line.
  for (std::string& cell : cells) cell = excerpt(cell, 120);
  return cells_.size() == kRowsInATable ? take_table() : "";
}

std::string ListingText::finish() {
  if (own_ + published_ == 0) return "No observations.\n";
  return take_table() + fmt::format("{} published, {} yours.\n", published_, own_);
}

std::string ListingText::take_table() {
  if (cells_.empty()) return "";
  return table_as_text(
             {table_columns(
                  {"card", "stack", "model", "precision", "conditions", "session", "origin"},
                  {"size", "batch", "n", "tokens/s", "J/token", "energy"}, {"remarks"}),
              std::exchange(cells_, {})}) +
         "\n";
}

}  // namespace ecocompute
