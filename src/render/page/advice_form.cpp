#include "render/page/advice_form.hpp"

#include <set>

#include "evidence/cards.hpp"
#include "render/page/layout.hpp"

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

Markup advice_form(const std::vector<Observation>& rows) {
  std::set<std::string> cards;
  std::set<std::string> precisions{"NF4"};
  std::set<std::string> engines;
  std::set<std::string> stacks;
  for (const Card& card : known_cards()) cards.insert(card.name);
  for (const Observation& row : rows) {
    if (row.own()) cards.insert(row.gpu_model);
    if (!is_16_bit(row.precision)) precisions.insert(row.precision);
    engines.insert(row.engine);
    stacks.insert(row.stack_id);
  }
  const Markup form = html(R"(<form action="v1/estimate">
<label>Card <input name="gpu" list="cards" placeholder="such as RTX 4090" required></label>
<label>Billions of parameters <input name="params_b" inputmode="decimal" placeholder="such as 7" required></label>
<label>Precision <select name="precision">{}</select></label>
<label>Engine <select name="engine"><option value="">the usual one</option>{}</select></label>
<label>Stack <input name="stack" list="stacks" placeholder="any"></label>
<label>Batch size <input name="batch" type="number" min="1" value="1"></label>
<button>Advise</button>
<datalist id="cards">{}</datalist><datalist id="stacks">{}</datalist>
</form><div id="advice" aria-live="polite"></div>)",
                           options_of(precisions, "NF4"), options_of(engines), options_of(cards),
                           options_of(stacks));
  return section("ask", "Should you quantize?", {}, form);
}

}  // namespace ecocompute::page
