// The page of evidence: a question and its nearest measurements, and then parts that open on a
// click.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/privacy/sharing.hpp"
#include "base/text.hpp"
#include "render/numbers.hpp"
#include "render/page/evidence_rows.hpp"
#include "render/page/layout.hpp"
#include "render/page/page.hpp"
#include "render/page/question.hpp"
#include "render/page/result_charts.hpp"
#include "render/page/size_chart.hpp"
#include "render/page/sources.hpp"
#include "render/page/tradeoff_charts.hpp"
#include "render/quality_table.hpp"
#include "render/table.hpp"
#include "render/text/evidence.hpp"

namespace ecocompute::page {
namespace {

constexpr const char* kSixteenBits = "16 bits";

long count_savings(const MeasurementList& rows) {
  return std::ranges::count_if(
      rows, [](const Measurement* row) { return row->comparison.delta_percent.value() < 0; });
}

std::size_t count_distinct(const MeasurementList& rows, std::string Conditions::* field) {
  std::set<std::string_view> values;
  for (const Measurement* row : rows) values.insert(row->conditions.*field);
  return values.size();
}

Markup engine_tile(const std::string& engine, const MeasurementList& rows) {
  const auto [least, most] = std::ranges::minmax(
      rows, {}, [](const Measurement* row) { return row->comparison.delta_percent; });
  const long savings = count_savings(rows);
  Tone tone = savings == 0 ? Tone::costs : Tone::plain;
  if (savings == std::ssize(rows)) tone = Tone::saves;
  return tile(engine, fmt::format("{} of {}", savings, rows.size()), "saved energy", tone,
              fmt::format("The changes range from {} to {}, on {}.",
                          with_minus_signs(format_percent(least->comparison.delta_percent)),
                          with_minus_signs(format_percent(most->comparison.delta_percent)),
                          format_count(count_distinct(rows, &Conditions::gpu_model), "card")));
}

Blocks savings_by_engine(MeasurementList rows, const NamedResults& comparisons) {
  const std::size_t doubted = std::erase_if(rows, [](auto* row) { return is_in_doubt(*row); });
  std::map<std::string, MeasurementList> by_engine;
  for (const Measurement* row : rows) by_engine[row->conditions.engine].push_back(row);
  Markup tiles;
  for (const auto& [engine, of_engine] : by_engine) tiles += engine_tile(engine, of_engine);
  std::string finding =
      rows.empty() ? "There is no trusted comparison with 16 bits."
                   : fmt::format("Quantizing saved energy in {} of {}.", count_savings(rows),
                                 format_count(rows.size(), "trusted comparison"));
  if (doubted > 0) {
    finding += fmt::format(" The charts also show {} in doubt, as triangles, and count {} nowhere.",
                           format_count(doubted, "comparison"), doubted == 1 ? "it" : "them");
  }
  return section("change", "By engine and format", finding,
                 (tiles.empty() ? tiles : html(R"(<div class="tiles">{}</div>)", tiles)) +
                     spread_chart(comparisons, Quantity::energy, kSixteenBits));
}

Table evidence_table(MeasurementList rows) {
  std::ranges::stable_sort(rows, {}, [](const Measurement* row) {
    return std::tuple(!row->own(), std::tie(row->conditions.gpu_model, row->conditions.stack_id,
                                            row->conditions.precision, row->conditions.batch_size,
                                            row->conditions.params_b));
  });
  Table table{table_columns({"Card", "Stack", "Model", "Format", "Conditions"},
                            {"Batch", "n", "J/token", "Energy", "Per answer", "KL divergence"},
                            {"Source and flags"})};
  for (const Measurement* row : rows) {
    table.rows.push_back(
        {row->conditions.gpu_model, row->conditions.stack_id,
         shareable_model_name(row->conditions.model), row->conditions.precision,
         shareable_text(conditions_text(row->conditions)),
         std::to_string(row->conditions.batch_size), std::to_string(row->n),
         format_figure(row->joules_per_token),
         format_change(row->comparison.delta_percent, row->comparison.confidence_interval),
         format_change(row->answers->delta_percent, row->answers->confidence_interval),
         divergence_cell(*row->comparison.divergence),
         dotted({source_label(*row),
                 replace_all(fmt::to_string(fmt::join(row->flags, ", ")), "_", " ")})});
  }
  return table;
}

Blocks evidence_limits(const MeasurementList& rows, const MeasurementList& all) {
  if (all.empty()) return {};
  const auto singles = std::ranges::count(rows, 1, &Measurement::n);
  std::vector<std::string> limits{
      fmt::format("Of the {} comparisons, {} are single runs (n = 1).", rows.size(), singles),
      ("Only comparisons with a 16-bit baseline at a fixed batch size are counted here. "
       "`ecocompute "
       "advise` also learns from the explorer's other rows, so it may differ from these counts."),
      ("The comparisons are what people happened to measure, so the share that saved energy is no "
       "forecast for your case."),
      "The energy is that of the card or the processor, and not of the whole machine.",
      "Perplexity was scored on different texts, so only its change within one comparison counts."};
  if (all.size() > rows.size()) {
    limits.push_back(
        fmt::format("The table has {} that the charts leave out. Such a row has synthetic weights, "
                    "is withheld, "
                    "has no known model size, or does not compare a format alone with 16 bits.",
                    format_count(all.size() - rows.size(), "more row")));
  }
  return section("warnings", "Limits", {},
                 bullets(limits) + folded("Show every comparison as a table", evidence_table(all)));
}

Blocks evidence_parts(const Evidence& evidence, const EvidenceRows& embedded) {
  const EvidenceIndex index(evidence);
  MeasurementList rows;
  NamedResults comparisons;
  NamedResults own;
  for (const ComparisonRow& row : index.rows()) {
    rows.push_back(row.seen);
    comparisons.push_back(named_by_conditions(*row.seen));
    if (row.seen->own()) own.push_back(comparisons.back());
  }
  Blocks parts = closed_part(
      "own", "Your measurements",
      fmt::format("See your {} with 16 bits in one chart.", format_count(own.size(), "comparison")),
      section("yours", "Your measurements", {},
              interval_chart(own, Quantity::energy, kSixteenBits)));
  parts +=
      closed_part("explore", "Explore every measurement",
                  fmt::format("Filter, plot and download {}.", format_count(embedded.count, "row")),
                  embedded.explorer);
  parts += closed_part("overview", "Overview",
                       "See where quantizing saved energy, by engine, format and model size.",
                       savings_by_engine(rows, comparisons) + evidence_size_section(index).blocks +
                           tradeoff_section(comparisons, kSixteenBits) +
                           evidence_limits(rows, index.comparisons()));
  return std::move(parts) + closed_part("credit", "Sources",
                                        "See who made these measurements, and what to cite.",
                                        sources_section(index.comparisons()));
}

}  // namespace

Page evidence_page(const Advisor& advisor, const EvidencePageOptions& options) {
  const EvidenceRows embedded = embed_evidence(advisor.evidence());
  const CardAndModel asked = opening_question(advisor, options.local_card);
  return {"Does quantizing save energy? · ecocompute",
          question_blocks(asked, options.asks_server, embedded.left_out) + embedded.names +
              evidence_parts(advisor.evidence(), embedded),
          options.asks_server};
}

}  // namespace ecocompute::page
