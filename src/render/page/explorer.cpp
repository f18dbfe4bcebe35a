#include "render/page/explorer.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>
#include <ranges>
#include <set>

#include "catalog/name_cache.hpp"
#include "catalog/precision.hpp"
#include "evidence/measurement_table.hpp"
#include "io/csv_writer.hpp"
#include "io/sharing.hpp"
#include "render/table.hpp"
#include "report/excerpt.hpp"

namespace ecocompute::page {
namespace {

/// Keeps the page under 2 MB however large the store is.
constexpr std::size_t kMostCsvBytes = 1'050'000;

class ExploredRows {
 public:
  void add(const record::Measurement& row) {
    if (row.has_flag(kSyntheticFlag) || row.has_flag(kWithheld)) return;
    if (csv_.source().size() > kMostCsvBytes) {
      ++left_out_;
      return;
    }
    const record::Conditions& of = row.conditions;
    const std::string card = excerpt(names_.card(of.gpu_model).name, 60);
    const std::string engine = excerpt(of.engine, 40);
    const std::string source = row.own() ? "yours" : excerpt(row.source.credit, 120);
    const auto joules =
        row.joules_per_token ? Json(rounded(row.joules_per_token->value(), 6)) : Json();
    csv_ += csv_line(
        {card, of.num_gpus, engine, excerpt(of.stack_id, 60), excerpt(of.precision, 40),
         excerpt(shareable_model_name(of.model)), of.batch_size, of.rate, of.prompt_tokens,
         of.tokens, of.power_limit_w, rounded(row.tokens_per_s, 2), joules,
         rounded(row.comparison.delta_percent, 2), source, excerpt(row.source.licence, 40)});
    Summary& summary = sources_[source.substr(0, source.find(" ("))];
    ++summary.rows;
    summary.with_energy += row.joules_per_token ? 1 : 0;
    summary.cards.insert(card);
    summary.engines.insert(engine);
    ++rows_;
  }

  Blocks blocks() const {
    if (rows_ == 0) return {};
    Table table{table_columns({"Source", "Engines", "Cards"}, {"Rows", "With energy"})};
    for (const auto& [source, summary] : sources_ | std::views::take(40)) {
      table.rows.push_back({source, excerpt(fmt::to_string(fmt::join(summary.engines, ", ")), 200),
                            excerpt(fmt::to_string(fmt::join(summary.cards, ", ")), 200),
                            std::to_string(summary.rows), std::to_string(summary.with_energy)});
    }
    Blocks content = html(R"(<div id="explorer"></div>)");
    content += folded("Whose measurements these are", std::move(table));
    content += folded("The rows as CSV", html(R"(<pre id="rows">{}</pre>)", csv_));
    if (left_out_ > 0)
      content += paragraph(fmt::format(
          "{} older rows of yours are left out; `ecocompute list --all` has them.", left_out_));
    return section(
        "explore", "Explore every measurement",
        fmt::format("{} rows. Their lengths, versions and hosts differ, so compare like with like.",
                    rows_),
        std::move(content));
  }

 private:
  struct Summary {
    int rows = 0;
    int with_energy = 0;
    std::set<std::string> cards;
    std::set<std::string> engines;
  };

  Markup csv_ =
      "gpu_model,num_gpus,engine,stack_id,precision,model,batch_size,rate,prompt_tokens,tokens,"
      "power_limit_w,tokens_per_s,joules_per_token,delta_percent,credit,licence\n";
  NameCache names_;
  std::map<std::string, Summary> sources_;
  int rows_ = 0;
  int left_out_ = 0;
};

}  // namespace

Blocks explorer(const Evidence& evidence) {
  ExploredRows rows;
  for (const record::Measurement& row : evidence.measurements) {
    if (is_curated(row)) rows.add(row);
  }
  if (evidence.bundled) {
    for (const record::Measurement& row : bundled_measurements()) {
      // A quantized row with this flag is also one of the comparisons that were added above.
      if (!row.has_flag(kAlsoCompared) || Precision(row.conditions.precision).is_16_bit())
        rows.add(row);
    }
  }
  // The newest come first, since only so many fit.
  for (const record::Measurement& row : evidence.measurements | std::views::reverse) {
    if (!is_curated(row)) rows.add(row);
  }
  return rows.blocks();
}

}  // namespace ecocompute::page
