#include "advice/evidence_index.hpp"

#include <algorithm>
#include <unordered_set>

#include "advice/predictor.hpp"
#include "catalog/engine.hpp"
#include "core/load.hpp"

namespace ecocompute {
namespace {

bool is_usable(const record::Measurement& row) {
  return speaks_of_quantizing(row) && Precision(row.comparison.baseline).is_16_bit() &&
         !Precision(row.conditions.precision).is_unquantized() && !row.conditions.rate &&
         row.conditions.window != kLoadWindow;
}

/// The size that a model goes by. Engines count 7.62 billion parameters where the published tables
/// use the 7 in the model's name.
double nominal_size(const Model& model, double params_b) {
  const bool counted = model.counted && size_distance(model.total_b, params_b) < 0.02;
  return counted ? model.params_b.value_or(params_b) : params_b;
}

MeasurementList all_rows(const Evidence& evidence) {
  MeasurementList rows;
  rows.reserve(evidence.measurements.size());
  for (const record::Measurement& row : evidence.measurements) rows.push_back(&row);
  return rows;
}

}  // namespace

bool speaks_of_quantizing(const record::Measurement& row) {
  return row.conditions.params_b && record::may_inform_advice(row.flags) &&
         record::in_precision_alone(row.comparison.differs_in) && !record::why_impossible(row);
}

EvidenceIndex::EvidenceIndex(const Evidence& evidence)
    : EvidenceIndex(evidence, all_rows(evidence)) {}

EvidenceIndex::EvidenceIndex(const Evidence& evidence, const MeasurementList& chosen)
    : predictor_(std::make_shared<const physics::Predictor>(evidence, chosen)) {
  std::map<RegimeKey, Rows> sorted;
  // Working out a group's key costs more than finding the group again.
  std::map<std::tuple<const Card*, bool, Band, std::string_view, std::string_view>, Rows*> places;
  // Rows share one copy of a name, so that comparing them does not fetch each measurement again.
  std::unordered_set<std::string_view> names;
  const auto shared = [&](std::string_view name) { return *names.insert(name).first; };
  rows_.reserve(chosen.size());
  for (const record::Measurement* seen : chosen) {
    (seen->compares_energy() ? comparisons_ : unpaired_).push_back(seen);
    if (!seen->compares_energy()) continue;
    const record::Conditions& of = seen->conditions;
    const Card& card = card_of(of);
    if (!is_usable(*seen)) continue;
    const auto [model, base_name] = find_model(*seen);
    const bool mixture = model->mixture_of_experts;
    const Scenario setting{.card = &card,
                           .stack_id = shared(of.stack_id),
                           .model = model,
                           .precision = shared(of.precision),
                           .batch_size = of.batch_size,
                           .own = seen->own(),
                           .band = band_of(of)};
    // Half of a run's noise is shared by the whole session.
    const double weight = record::weight_under(seen->flags) / (0.5 + (0.5 / seen->n));
    rows_.push_back({seen, setting, base_name, std::log(energy_ratio(*seen)), weight});
    rows_by_card_[&card].push_back(&rows_.back());
    if (seen->comparison.perplexity_delta_percent) rows_with_perplexity_.push_back(&rows_.back());
    Rows*& place = places[{&card, mixture, setting.band, of.precision, of.engine}];
    if (place == nullptr)
      place =
          &sorted[regime_key(engine_named(of.engine), of.precision, card, mixture, setting.band)];
    place->push_back(&rows_.back());
  }
  for (const auto& [key, rows] : sorted) regimes_.try_emplace(key, key, rows);
}

const Card& EvidenceIndex::card_of(const record::Conditions& conditions) {
  const Card*& card = cards_by_name_[conditions.gpu_model];
  if (card == nullptr) {
    const Card named = card_named(conditions.gpu_model, conditions.gpu_arch);
    card = &cards_by_id_.try_emplace(named.id, named).first->second;
  }
  return *card;
}

std::pair<const Model*, std::string_view> EvidenceIndex::find_model(
    const record::Measurement& row) {
  const std::string& name = row.conditions.model;
  const auto [place, is_new] = models_.try_emplace(name);
  NamedModel& named = place->second;
  if (is_new) named = {model_named(name), model_base_name(name)};
  const double size = nominal_size(named.model, row.conditions.params_b.value());
  const bool mixture = row.has_flag(kMixtureOfExperts);
  const auto [sized, is_new_size] = named.sized.try_emplace({size, mixture});
  if (is_new_size) {
    sized->second = named.model.at_size(size);
    if (mixture) sized->second = sized->second.as_mixture();
  }
  return {&sized->second, named.base_name};
}

const Rows& EvidenceIndex::rows_on(const std::string& card_id) const {
  static const Rows none;
  const auto found = rows_by_card_.find(find_card(card_id));
  return found == rows_by_card_.end() ? none : found->second;
}

const Regime* EvidenceIndex::find_regime(const RegimeKey& key) const {
  const auto found = regimes_.find(key);
  return found == regimes_.end() ? nullptr : &found->second;
}

const Card* EvidenceIndex::find_card(const std::string& id) const {
  const auto found = cards_by_id_.find(id);
  return found == cards_by_id_.end() ? nullptr : &found->second;
}

}  // namespace ecocompute
