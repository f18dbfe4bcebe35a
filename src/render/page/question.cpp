#include "render/page/question.hpp"

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <ranges>
#include <utility>

#include "base/privacy/sharing.hpp"
#include "catalog/engine.hpp"
#include "catalog/name_cache.hpp"
#include "render/numbers.hpp"
#include "render/page/result_charts.hpp"

namespace ecocompute::page {
namespace {

/// For evidence that has nothing to open on.
constexpr const char* kExampleCard = "RTX 4090";
constexpr double kExampleSize = 8;

bool can_be_asked_about(const Measurement& row) {
  return row.conditions.params_b && may_inform_advice(row.flags);
}

/// The model's name or, where that gives no size and so could not be asked about, its size.
std::string model_to_ask(const Measurement& row) {
  const std::string name = shareable_model_name(row.conditions.model);
  return model_named(name).params_b ? name : format_parameters(row.conditions.params_b.value());
}

/// With an empty `card_id`, any card will do.
const Measurement* newest_own_row(const Evidence& evidence, const std::string& card_id,
                                  NameCache& names) {
  for (const Measurement& row : evidence.measurements | std::views::reverse) {
    if (!row.own() || !can_be_asked_about(row)) continue;
    // A session without a sensor names no card.
    const std::string& card = row.conditions.gpu_model;
    if (card != "unknown" && (card_id.empty() || names.card(card).id == card_id)) return &row;
  }
  return nullptr;
}

/// The trusted published comparison on one card that has the most runs behind it.
const Measurement* best_compared_row(const Evidence& evidence, const std::string& card_id,
                                     NameCache& names) {
  const Measurement* best = nullptr;
  for (const Measurement& row : evidence.measurements) {
    const Conditions& of = row.conditions;
    if (row.own() || !row.compares_energy() || !can_be_asked_about(row) || is_in_doubt(row) ||
        of.num_gpus > 1 || (!card_id.empty() && names.card(of.gpu_model).id != card_id))
      continue;
    // Of equals, the size nearest to that which most people run is the most useful example.
    const auto merit = [](const Measurement& each) {
      return std::pair(each.n, -std::abs(std::log(*each.conditions.params_b / kExampleSize)));
    };
    if (best == nullptr || merit(row) > merit(*best)) best = &row;
  }
  return best;
}

struct QuestionField {
  /// The parameter of REST, which is also the flag of `advise` with `_` for `-`.
  const char* name;
  const char* label;
  const char* placeholder;
};

constexpr auto kFurtherFields =
    std::to_array<QuestionField>({{"engine", "Engine", "the likeliest"},
                                  {"precision", "Formats", "all the usual ones"},
                                  {"context_length", "Context length", "4096"},
                                  {"batch_size", "Batch size", "1"},
                                  {"memory_gb", "VRAM in GB", "as the card has"},
                                  {"cards", "Number of cards", "1"},
                                  {"prompt_tokens", "Prompt tokens", "32"},
                                  {"tokens", "Output tokens", "256"},
                                  {"rate", "Requests per second", "a full batch"},
                                  {"baseline", "Baseline format", "FP16"},
                                  {"stack", "Software versions", "any"}});

Markup further_fields() {
  Markup fields;
  for (const auto& [name, label, placeholder] : kFurtherFields) {
    fields += html(R"(<label>{} <input name="{}" list="{}-list" placeholder="{}"></label>)", label,
                   name, name, placeholder);
  }
  Markup engines;
  for (const Engine& engine : known_engines()) {
    if (!engine.usual_precisions().empty()) engines += html(R"(<option value="{}">)", engine.name);
  }
  return html(R"(<details><summary>Engine, formats and workload</summary><div>{}</div>)"
              R"(<datalist id="engine-list">{}</datalist></details>)",
              fields, engines);
}

}  // namespace

CardAndModel opening_question(const Advisor& advisor, const std::string& local_card) {
  const Evidence& evidence = advisor.evidence();
  NameCache names;
  const auto card = local_card.empty() ? std::nullopt : advisor.find_card(local_card);
  const std::string card_id = card ? card->id : "";
  const Measurement* row = newest_own_row(evidence, card_id, names);
  if (row == nullptr && card) row = newest_own_row(evidence, "", names);
  if (row == nullptr) row = best_compared_row(evidence, card_id, names);
  if (row == nullptr && card) row = best_compared_row(evidence, "", names);
  if (row == nullptr) return {card ? card->name : kExampleCard, format_parameters(kExampleSize)};
  return {card ? card->name : names.card(row->conditions.gpu_model).name, model_to_ask(*row)};
}

Blocks question_blocks(const CardAndModel& asked, bool asks_server, std::size_t left_out) {
  const Markup form =
      html(R"(<p class="lead">It depends on the card, the model and the engine. Name yours.</p>
<form id="question">
<label>Card <input name="gpu" list="gpu-list" value="{}" autocomplete="off" required></label>
<label>Model, or its size <input name="model" list="model-list" value="{}" autocomplete="off" required></label>
<button>Show</button>{}
<datalist id="gpu-list"></datalist><datalist id="model-list"></datalist></form>
<noscript><p class="caveat">This page needs JavaScript to find the nearest measurements. The overview
below does not.</p></noscript>)",
           asked.card, asked.model, asks_server ? further_fields() : Markup());
  Blocks blocks = answer_block("evidence", "Does quantizing save energy?", form);
  if (asks_server)
    blocks +=
        section("ask", "What to use", {}, html(R"(<div id="advice" aria-live="polite"></div>)"));
  Blocks nearest = html(R"(<p id="coverage" role="status"></p><div id="nearest-rows"></div>)");
  if (left_out > 0) {
    nearest += paragraph(fmt::format(
        "This page has no room for {} of your older rows. `ecocompute advise` uses them all, and "
        "`ecocompute list --all` shows them.",
        left_out));
  }
  blocks += section("nearest", "What was measured", {}, std::move(nearest));
  const char* lead =
      asks_server ? "This command gives the same answer in a terminal."
                  : "This page only shows measurements. For a recommendation, with predicted "
                    "energy, speed and quality for each format, run this command.";
  return std::move(blocks) + section("next", asks_server ? "In a terminal" : "Get a recommendation",
                                     lead, html(R"(<pre id="command"></pre>)"));
}

}  // namespace ecocompute::page
