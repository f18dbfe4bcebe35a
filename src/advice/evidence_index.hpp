// The evidence as advice uses it: sorted into groups of like comparisons, with cards and models
// looked up once.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "advice/regime.hpp"
#include "catalog/model.hpp"
#include "evidence/evidence.hpp"

namespace ecocompute {

namespace physics {
class Predictor;
}

/// Whether it is a believable comparison of real weights that differ in precision alone.
bool speaks_of_quantizing(const record::Measurement& row);

/// Its rows and groups leave out what the ratio model cannot use: synthetic weights, withheld
/// results, impossible rows, rows without a model size or measured under load, and comparisons that
/// are not of quantizing alone against 16 bits. The evidence must outlive the index.
class EvidenceIndex {
 public:
  explicit EvidenceIndex(const Evidence& evidence);
  /// Indexes only the `chosen` rows of `evidence`.
  EvidenceIndex(const Evidence& evidence, const MeasurementList& chosen);
  EvidenceIndex(const EvidenceIndex&) = delete;
  EvidenceIndex& operator=(const EvidenceIndex&) = delete;

  /// All measurements that compare energy with a baseline, whether the ratio model can use them or
  /// not.
  const MeasurementList& comparisons() const { return comparisons_; }
  /// All measurements that have no baseline or no energy.
  const MeasurementList& unpaired() const { return unpaired_; }
  const std::vector<Row>& rows() const { return rows_; }
  /// Those of the rows that are on the card with this id, in the same order.
  const Rows& rows_on(const std::string& card_id) const;
  /// Those of the rows that have a change in perplexity, in the same order.
  const Rows& rows_with_perplexity() const { return rows_with_perplexity_; }
  const std::map<RegimeKey, Regime>& regimes() const { return regimes_; }
  /// Returns null if no row belongs to that group.
  const Regime* find_regime(const RegimeKey& key) const;
  /// Null if no row is on the card with this id.
  const Card* find_card(const std::string& id) const;

  const physics::Predictor& predictor() const { return *predictor_; }

 private:
  struct NamedModel {
    Model model;
    std::string base_name;
    /// The model at each size that a row gives it, and whether a row calls it a mixture.
    std::map<std::pair<double, bool>, Model> sized;
  };

  const Card& card_of(const record::Conditions& conditions);
  /// The row's model at the size that it goes by, and the model's base name.
  std::pair<const Model*, std::string_view> find_model(const record::Measurement& row);

  MeasurementList comparisons_;
  MeasurementList unpaired_;
  std::map<std::string, Card> cards_by_id_;
  std::unordered_map<std::string_view, const Card*> cards_by_name_;
  std::unordered_map<std::string_view, NamedModel> models_;
  std::vector<Row> rows_;
  std::unordered_map<const Card*, Rows> rows_by_card_;
  Rows rows_with_perplexity_;
  std::map<RegimeKey, Regime> regimes_;
  std::shared_ptr<const physics::Predictor> predictor_;
};

}  // namespace ecocompute
