#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "core/text.hpp"
#include "io/sharing.hpp"
#include "render/evidence_text.hpp"
#include "render/numbers.hpp"
#include "render/page/advice_form.hpp"
#include "render/page/change_chart.hpp"
#include "render/page/explorer.hpp"
#include "render/page/layout.hpp"
#include "render/page/page.hpp"
#include "render/page/size_chart.hpp"
#include "render/page/sources.hpp"
#include "render/page/tradeoff_charts.hpp"
#include "render/table.hpp"

namespace ecocompute::page {
namespace {

constexpr const char* kSixteenBits = "the 16-bit baseline";

long count_savings(const MeasurementList& rows) {
  return std::ranges::count_if(rows, [](const record::Measurement* row) {
    return row->comparison.delta_percent.value() < 0;
  });
}

std::size_t count_distinct(const MeasurementList& rows, std::string record::Conditions::* field) {
  std::set<std::string_view> values;
  for (const record::Measurement* row : rows) values.insert(row->conditions.*field);
  return values.size();
}

Markup engine_tile(const std::string& engine, const MeasurementList& rows) {
  const auto [least, most] = std::ranges::minmax(
      rows, {}, [](const record::Measurement* row) { return row->comparison.delta_percent; });
  const long savings = count_savings(rows);
  Tone tone = savings == 0 ? Tone::costs : Tone::plain;
  if (savings == std::ssize(rows)) tone = Tone::saves;
  return tile(
      engine, fmt::format("{} of {}", savings, rows.size()), "saved energy", tone,
      fmt::format("From {} to {}, on {}.",
                  with_minus_signs(format_percent(least->comparison.delta_percent.value())),
                  with_minus_signs(format_percent(most->comparison.delta_percent.value())),
                  format_count(count_distinct(rows, &record::Conditions::gpu_model), "card")));
}

/// With the form, the tiles would push it off a phone's first screen.
Markup evidence_answer(const MeasurementList& rows, AdviceForm form) {
  if (rows.empty()) return answer_block("evidence", "There are no measurements to show.", {});
  std::map<std::string, MeasurementList> by_engine;
  for (const record::Measurement* row : rows) by_engine[row->conditions.engine].push_back(row);
  Markup tiles;
  for (const auto& [engine, of_engine] : by_engine) tiles += engine_tile(engine, of_engine);
  const auto own = std::ranges::count_if(rows, &record::Measurement::own);
  return answer_block(
      own == 0 ? "published evidence" : fmt::format("published evidence, and {} of your own", own),
      fmt::format("Quantizing saved energy in {} of {}.", count_savings(rows),
                  format_count(rows.size(), "measurement")),
      html(R"(<p class="lead">The engine, the card, the model's size and the software's versions )"
           R"(all move the answer. <code>ecocompute measure</code> finds yours.</p>)"
           R"(<div class="tiles{}">{}</div>)",
           form == AdviceForm::with ? " optional" : "", tiles));
}

Table evidence_table(MeasurementList rows) {
  std::ranges::stable_sort(rows, {}, [](const record::Measurement* row) {
    return std::tuple(!row->own(), std::tie(row->conditions.gpu_model, row->conditions.stack_id,
                                            row->conditions.precision, row->conditions.batch_size,
                                            row->conditions.params_b));
  });
  Table table{table_columns({"Card", "Stack", "Model", "Precision", "Conditions"},
                            {"Batch", "n", "J/token", "Energy"}, {"Source and flags"})};
  for (const record::Measurement* row : rows) {
    table.rows.push_back(
        {row->conditions.gpu_model, row->conditions.stack_id,
         shareable_model_name(row->conditions.model), row->conditions.precision,
         shareable_text(conditions_text(row->conditions)),
         std::to_string(row->conditions.batch_size), std::to_string(row->n),
         format_figure(row->joules_per_token),
         format_change(row->comparison.delta_percent, row->comparison.confidence_interval),
         dotted({source_of(*row),
                 replace_all(fmt::to_string(fmt::join(row->flags, ", ")), "_", " ")})});
  }
  return table;
}

Blocks evidence_limits(const MeasurementList& rows, const MeasurementList& all) {
  const auto singles = std::ranges::count(rows, 1, &record::Measurement::n);
  const auto doubtful = std::ranges::count_if(rows, [](const record::Measurement* row) {
    return !record::doubts_among(row->flags).empty();
  });
  std::vector<std::string> limits{
      fmt::format("{} of the {} are single runs (n = 1), and {} carry doubts about how they were "
                  "measured; the table's flags say which.",
                  singles, rows.size(), doubtful),
      "Only paired comparisons at a fixed batch are counted here, doubtful ones too.",
      "Advice also learns from the explorer's other rows, and so may differ from these counts.",
      "They are what people happened to measure, so the share that saved is no forecast.",
      "Energy is that of the metered cards or processors, not of the whole machine.",
      "Perplexity was scored on different texts; only its change within one comparison counts."};
  if (all.size() > rows.size()) {
    limits.push_back(fmt::format(
        "The table has {} that the charts leave out: synthetic weights, withheld results, no known "
        "size, or not quantizing alone against 16 bits.",
        format_count(all.size() - rows.size(), "more row")));
  }
  return section(
      "warnings", "Limits", {},
      bullets(limits) + folded("Every measurement, with its card and stack", evidence_table(all)));
}

Blocks evidence_body(const Advisor& advisor, AdviceForm form) {
  const EvidenceIndex index(advisor.evidence());
  const MeasurementList& all = index.comparisons();
  MeasurementList rows;
  NamedResults comparisons;
  NamedResults own;
  for (const Row& row : index.rows()) {
    rows.push_back(row.seen);
    comparisons.push_back(named_by_conditions(*row.seen));
    if (row.seen->own()) own.push_back(comparisons.back());
  }
  Blocks body = evidence_answer(rows, form);
  if (form == AdviceForm::with) body += advice_form(all);
  body += section("yours", "Your measurements", {},
                  interval_chart(own, Quantity::energy, kSixteenBits));
  body += explorer(advisor.evidence());
  body += section("change", "By engine and precision", {},
                  spread_chart(comparisons, Quantity::energy, kSixteenBits));
  body += sizes_of_all(index).blocks;
  body += tradeoff_section(comparisons, "16 bits");
  body += evidence_limits(rows, all);
  return std::move(body) + sources_section(all);
}

}  // namespace

Page evidence_page(const Advisor& advisor, AdviceForm form) {
  return {"Does quantizing save energy? · ecocompute", evidence_body(advisor, form),
          form == AdviceForm::with};
}

}  // namespace ecocompute::page
