#include "render/page/advice_form.hpp"

#include <set>

#include "catalog/card.hpp"
#include "catalog/precision.hpp"

namespace ecocompute::page {
namespace {

Markup options_of(const std::set<std::string>& values, std::string_view selected = {}) {
  Markup options;
  for (const std::string& value : values) {
    options += html(R"(<option value="{}"{}>{}</option>)", value,
                    value == selected ? " selected" : "", value);
  }
  return options;
}

}  // namespace

Blocks advice_form(const MeasurementList& rows) {
  std::set<std::string> cards;
  std::set<std::string> precisions{kNf4.name};
  std::set<std::string> engines;
  std::set<std::string> stacks;
  for (const Card& card : known_cards()) cards.insert(card.name);
  for (const record::Measurement* row : rows) {
    if (row->own()) cards.insert(row->conditions.gpu_model);
    if (!Precision(row->conditions.precision).is_16_bit())
      precisions.insert(row->conditions.precision);
    engines.insert(row->conditions.engine);
    stacks.insert(row->conditions.stack_id);
  }
  for (const Engine& engine : known_engines()) {
    if (!engine.runs_gguf() && !engine.batches_continuously()) continue;
    engines.insert(engine.name);
    for (const Precision& format : engine.usual_precisions()) precisions.insert(format.name);
  }
  precisions.insert(kFp16.name);
  const Markup form =
      html(R"(<form action="v1/estimate">
<label>Card <input name="gpu" list="cards" placeholder="RTX 4090" required></label>
<label>Size or model <input name="params_b" placeholder="7, or Qwen3-8B" required></label>
<label>Engine <select name="engine"><option value="">the usual one</option>{}</select></label>
<label>Precision <select name="precision"><option value="">the usual one</option>{}</select></label>
<label>Batch size <input name="batch" type="number" min="1" value="1"></label>
<label>Stack <input name="stack" list="stacks" placeholder="any"></label>
<details><summary>Baseline, cards, lengths and rate</summary><div>
<label>Baseline <select name="baseline">{}</select></label>
<label>Cards <input name="cards" type="number" min="1" placeholder="1"></label>
<label>Prompt tokens <input name="prompt_tokens" type="number" min="1" placeholder="32"></label>
<label>New tokens <input name="tokens" type="number" min="1" placeholder="256"></label>
<label>Requests a second <input name="rate" inputmode="decimal" placeholder="a full batch"></label>
</div></details>
<button>Advise</button><button type="button" id="rank">Rank all formats</button>
<datalist id="cards">{}</datalist><datalist id="stacks">{}</datalist>
</form><div id="advice" aria-live="polite"></div>)",
           options_of(engines), options_of(precisions), options_of(precisions, kFp16.name),
           options_of(cards), options_of(stacks));
  return section("ask", "Should you quantize?", {}, form);
}

}  // namespace ecocompute::page
