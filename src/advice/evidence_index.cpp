#include "advice/evidence_index.hpp"

#include <algorithm>
#include <unordered_set>

#include "advice/predictor.hpp"

namespace ecocompute {
namespace {

/// A name's size is rounded, or leaves out the embeddings: gemma-7b has 8.5 billion.
constexpr double kNameAgreesWithin = 0.25;
constexpr double kTypicalActiveShare = 0.12;

bool is_usable(const Observation& row) {
  return speaks_of_quantizing(row) && is_16_bit(row.baseline) && !is_16_bit(row.precision) &&
         row.precision != "FP32" && !row.rate && row.window != kLoadWindow;
}

/// Engines count 7.62 billion where the published tables go by the 7 in the name.
double nominal_size(const ModelFacts& facts, double params_b) {
  const bool counted =
      facts.counted_params_b && size_distance(*facts.counted_params_b, params_b) < 0.02;
  return counted ? facts.params_b.value_or(params_b) : params_b;
}

}  // namespace

bool speaks_of_quantizing(const Observation& row) {
  return row.params_b && !row.has_flag(kSyntheticFlag) && !row.has_flag(kWithheld) &&
         !row.has_flag(kSuperseded) && record::in_precision_alone(row.differs_in) &&
         !implausibility(row);
}

ModelShape shape_of(const ModelFacts& facts, double params_b, bool mixture_of_experts) {
  ModelShape shape{.params_b = params_b,
                   .active_b = mixture_of_experts ? params_b * kTypicalActiveShare : params_b};
  const bool agrees =
      size_distance(facts.params_b.value_or(params_b), params_b) <= kNameAgreesWithin;
  if (agrees) shape.key = facts.key;
  if (agrees && facts.active_b) shape.active_b = std::min(*facts.active_b, params_b);
  shape.layers = agrees && facts.layers ? *facts.layers : typical_layers(shape.active_b);
  return shape;
}

EvidenceIndex::EvidenceIndex(std::vector<Observation> observations)
    : EvidenceIndex(std::move(observations), {}) {}

EvidenceIndex::EvidenceIndex(std::vector<Observation> observations, Evidence rest)
    : observations_(std::move(observations)),
      predictor_(std::make_shared<const physics::Predictor>(observations_, std::move(rest))) {
  std::map<RegimeKey, Rows> sorted;
  // Working out a regime's key costs more than finding it again.
  std::map<std::tuple<const Card*, bool, Band, std::string_view, std::string_view>, Rows*> places;
  // Rows share one copy of a name, so that comparing them does not fetch each observation again.
  std::unordered_set<std::string_view> names;
  const auto shared = [&](std::string_view name) { return *names.insert(name).first; };
  rows_.reserve(observations_.size());
  for (const Observation& seen : observations_) {
    const Card& card = card_of(seen);
    if (!is_usable(seen)) continue;
    const auto& [facts, base_name] = model_of(seen);
    const bool mixture = facts.mixture_of_experts || seen.has_flag(kMixtureOfExperts);
    const Setting setting{
        .card = &card,
        .stack_id = shared(seen.stack_id),
        .model = shape_of(facts, nominal_size(facts, seen.params_b.value_or(0)), mixture),
        .precision = shared(seen.precision),
        .batch_size = seen.batch_size,
        .own = seen.own(),
        .band = band_of(seen)};
    // Half of a run's noise is shared by the whole session.
    const double weight = weight_of(seen) / (0.5 + (0.5 / seen.n));
    rows_.push_back({&seen, setting, base_name, std::log(seen.ratio()), weight});
    Rows*& place = places[{&card, mixture, setting.band, seen.precision, seen.engine}];
    if (place == nullptr)
      place = &sorted[regime_key(seen.engine, seen.precision, card, mixture, setting.band)];
    place->push_back(&rows_.back());
  }
  for (const auto& [key, rows] : sorted) regimes_.try_emplace(key, key, rows);
}

const Card& EvidenceIndex::card_of(const Observation& observation) {
  const Card*& card = cards_by_name_[observation.gpu_model];
  if (card == nullptr) {
    const Card named = card_named(observation.gpu_model, observation.gpu_arch);
    card = &cards_by_id_.try_emplace(named.id, named).first->second;
  }
  return *card;
}

const EvidenceIndex::Model& EvidenceIndex::model_of(const Observation& observation) {
  const auto [place, is_new] = models_.try_emplace(observation.model);
  if (is_new)
    place->second = {facts_from_name(observation.model), model_base_name(observation.model)};
  return place->second;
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
