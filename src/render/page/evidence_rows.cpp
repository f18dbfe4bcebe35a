#include "render/page/evidence_rows.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>
#include <ranges>
#include <set>
#include <unordered_set>

#include "advice/comparisons/row.hpp"
#include "base/csv/csv_writer.hpp"
#include "base/excerpt.hpp"
#include "base/privacy/sharing.hpp"
#include "base/text.hpp"
#include "catalog/model_table.hpp"
#include "catalog/name_cache.hpp"
#include "catalog/precision.hpp"
#include "evidence/bundled_tables.hpp"

namespace ecocompute::page {
namespace {

/// Bounds the size of the page, however large the store is.
constexpr std::size_t kMostCsvBytes = 1'300'000;

bool is_shown_as_evidence(const Measurement& row) {
  return !row.has_flag(kSyntheticFlag) && !row.has_flag(kWithheld);
}

/// The sentence of the row's gravest doubt, or nothing.
std::string gravest_doubt(const Measurement& row) {
  const std::vector<std::string> doubts = doubts_among(row.flags);
  if (!doubts.empty()) return std::string(find_flag(doubts.front())->sentence);
  return !is_curated(row) && why_impossible(row) ? "Its figures are impossible." : "";
}

/// Why the row's change is not simply that of its format, or nothing.
std::string remark_on_change(const Measurement& row) {
  if (!in_precision_alone(row.comparison.differs_in))
    return "It differs from its baseline in more than its format.";
  return row.is_of_own_prompts() ? "It answered a file of prompts." : "";
}

/// Shorter names that the command line also takes for the card: "4090", "A100 40GB", "4090 Mobile".
std::string short_names(const Card& card) {
  const std::vector<std::string> words = split(card.name, ' ');
  std::set<std::string> names;
  for (auto first = words.begin(); first != words.end(); ++first) {
    for (auto last = first + 1; last <= words.end(); ++last) {
      const std::string part = fmt::to_string(fmt::join(first, last, " "));
      names.insert({part, replace_all(part, "Laptop", "Mobile")});
      if (last - first > 2) names.insert(*first + " " + *(last - 1));
    }
  }
  std::erase_if(names, [&](const std::string& name) {
    const auto read = name == card.name ? std::nullopt : find_card(name);
    return !read || read->id != card.id;
  });
  return fmt::to_string(fmt::join(names, ";"));
}

class RowEmbedder {
 public:
  bool is_full() const { return rows_.source().size() + models_.source().size() > kMostCsvBytes; }

  void add(const Measurement& row) {
    const Conditions& of = row.conditions;
    const Comparison& change = row.comparison;
    const std::string card = excerpt(names_.card(of.gpu_model).name, 60);
    const std::string model = excerpt(shareable_model_name(of.model));
    const std::string engine = excerpt(of.engine, 40);
    const std::string source = row.own() ? "yours" : excerpt(row.source.credit, 120);
    const auto joules =
        row.joules_per_token ? Json(rounded(row.joules_per_token->value(), 6)) : Json();
    const auto& interval = change.confidence_interval;
    rows_ += csv_line({card,
                       of.num_gpus,
                       engine,
                       excerpt(of.stack_id, 60),
                       excerpt(of.precision, 40),
                       model,
                       of.batch_size,
                       of.rate,
                       of.prompt_tokens,
                       of.tokens,
                       of.power_limit_w,
                       rounded(row.tokens_per_s, 2),
                       joules,
                       rounded(change.delta_percent, 2),
                       source,
                       excerpt(row.source.licence, 40),
                       rounded(of.params_b, 3),
                       row.n,
                       excerpt(change.baseline, 40),
                       interval ? Json(rounded(interval->low, 2)) : Json(),
                       interval ? Json(rounded(interval->high, 2)) : Json(),
                       gravest_doubt(row),
                       remark_on_change(row)});
    add_model(model, &row);
    Summary& summary = sources_[source.substr(0, source.find(" ("))];
    ++summary.rows;
    summary.with_energy += row.joules_per_token ? 1 : 0;
    summary.cards.insert(card);
    summary.engines.insert(engine);
    ++count_;
  }

  EvidenceRows finish(std::size_t left_out) {
    for (const std::string& name : listed_model_names()) add_model(name, nullptr);
    Markup cards = "name,arch,chip,bandwidth_gb_s,short_names\n";
    for (const Card& card : known_cards())
      cards += csv_line({card.name, card.arch, card.chip, card.bandwidth_gb_s, short_names(card)});
    return {
        explorer(),
        html(R"(<pre id="cards" hidden>{}</pre><pre id="models" hidden>{}</pre>)", cards, models_),
        count_, left_out};
  }

 private:
  struct Summary {
    int rows = 0;
    int with_energy = 0;
    std::set<std::string> cards;
    std::set<std::string> engines;
  };

  /// `row` is the first measurement of the model, or null for one that only the catalogue has.
  void add_model(const std::string& name, const Measurement* row) {
    if (name.empty() || !models_added_.insert(name).second) return;
    const Model model = model_named(name);
    std::optional<double> size = model.params_b;
    if (!size && row != nullptr) size = row->conditions.params_b;
    const bool mixture =
        model.mixture_of_experts || (row != nullptr && row->has_flag(kMixtureOfExperts));
    // The field for the model suggests the catalogue's own names, and the user's.
    std::string suggested;
    if (row != nullptr && row->own()) suggested = name;
    if (row == nullptr && name == model.key)
      suggested = model.hub_id.empty() ? name : model.hub_id.substr(model.hub_id.find('/') + 1);
    models_ += csv_line({name, excerpt(model.key), rounded(size, 3), mixture ? 1 : 0, suggested});
  }

  Blocks explorer() const {
    if (count_ == 0) return {};
    Table table{table_columns({"Source", "Engines", "Cards"}, {"Rows", "With energy"})};
    for (const auto& [source, summary] : sources_ | std::views::take(40)) {
      table.rows.push_back({source, excerpt(fmt::to_string(fmt::join(summary.engines, ", ")), 200),
                            excerpt(fmt::to_string(fmt::join(summary.cards, ", ")), 200),
                            std::to_string(summary.rows), std::to_string(summary.with_energy)});
    }
    return paragraph(
               "The rows differ in their prompts, software versions and machines, so compare only "
               "rows that are alike.") +
           Blocks(html(R"(<div id="explorer"></div>)")) +
           folded("Show whose measurements these are", std::move(table)) +
           folded("Show the rows as CSV", html(R"(<pre id="rows" tabindex="0">{}</pre>)", rows_));
  }

  Markup rows_ =
      "gpu_model,num_gpus,engine,stack_id,precision,model,batch_size,rate,prompt_tokens,tokens,"
      "power_limit_w,tokens_per_s,joules_per_token,delta_percent,credit,licence,params_b,n,"
      "baseline,delta_low,delta_high,doubt,remark\n";
  Markup models_ = "name,key,params_b,mixture,suggested\n";
  std::unordered_set<std::string> models_added_;
  NameCache names_;
  std::map<std::string, Summary> sources_;
  std::size_t count_ = 0;
};

/// The newest row of each card and model, then that of each engine and format, and then the rest.
MeasurementList stored_rows_by_need(const Evidence& evidence) {
  const std::hash<std::string_view> hash;
  const auto mix = [&](std::size_t seed, std::string_view a, std::string_view b) {
    return (((seed * 1'000'003) ^ hash(a)) * 1'000'003) ^ hash(b);
  };
  std::unordered_set<std::size_t> seen;
  std::array<MeasurementList, 3> by_need;
  for (const Measurement& row : evidence.measurements | std::views::reverse) {
    if (is_curated(row) || !is_shown_as_evidence(row)) continue;
    const Conditions& of = row.conditions;
    const std::size_t subject = mix(row.compares_energy() ? 1 : 0, of.gpu_model, of.model);
    const bool is_new_format = seen.insert(mix(subject, of.engine, of.precision)).second;
    by_need.at(seen.insert(subject).second ? 0 : (is_new_format ? 1 : 2)).push_back(&row);
  }
  MeasurementList rows;
  for (const MeasurementList& part : by_need) rows.insert(rows.end(), part.begin(), part.end());
  return rows;
}

}  // namespace

EvidenceRows embed_evidence(const Evidence& evidence) {
  RowEmbedder embedder;
  std::size_t left_out = 0;
  const auto add = [&](const Measurement& row) {
    if (!is_shown_as_evidence(row)) return;
    if (embedder.is_full()) {
      ++left_out;
    } else {
      embedder.add(row);
    }
  };
  for (const Measurement& row : evidence.measurements) {
    if (is_curated(row)) add(row);
  }
  if (evidence.bundled) {
    for (const Measurement& row : bundled_measurements()) {
      // A quantized row with this flag is also one of the comparisons that were added above.
      if (!row.has_flag(kAlsoCompared) || Precision(row.conditions.precision).is_16_bit()) add(row);
    }
  }
  for (const Measurement* row : stored_rows_by_need(evidence)) add(*row);
  return embedder.finish(left_out);
}

}  // namespace ecocompute::page
