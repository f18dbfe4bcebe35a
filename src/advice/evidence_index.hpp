// Observations sorted into regimes, with their cards and models looked up once.
#pragma once

#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "advice/regime.hpp"
#include "advice/roofline.hpp"
#include "evidence/models.hpp"

namespace ecocompute {

/// The facts where they agree with `params_b`, and what is typical elsewhere.
ModelShape shape_of(const ModelFacts& facts, double params_b, bool mixture_of_experts);

/// Leaves out what advice cannot use: synthetic weights, withheld results, impossible rows, rows
/// without a size or under a load, and comparisons that are not of quantizing alone against 16
/// bits.
class EvidenceIndex {
 public:
  explicit EvidenceIndex(std::vector<Observation> observations);
  EvidenceIndex(const EvidenceIndex&) = delete;
  EvidenceIndex& operator=(const EvidenceIndex&) = delete;

  const std::vector<Observation>& observations() const { return observations_; }
  const std::vector<Row>& rows() const { return rows_; }
  const std::map<RegimeKey, Regime>& regimes() const { return regimes_; }
  /// Null if it has no rows.
  const Regime* find_regime(const RegimeKey& key) const;
  /// Null if no row is on the card with this id.
  const Card* find_card(const std::string& id) const;

  Figures baseline_figures(const std::string& engine, const Setting& setting) const;
  std::optional<double> quantized_speed(const std::string& engine, const Setting& setting) const;

 private:
  struct Model {
    ModelFacts facts;
    std::string base_name;
  };
  struct EngineScales {
    Calibration baseline_energy;
    Calibration baseline_speed;
    std::map<std::string_view, Calibration> speed_by_precision;
  };

  const Card& card_of(const Observation& observation);
  const Model& model_of(const Observation& observation);
  void calibrate(const Row& row);

  std::vector<Observation> observations_;
  std::map<std::string, Card> cards_by_id_;
  std::map<std::string_view, const Card*> cards_by_name_;
  std::unordered_map<std::string_view, Model> models_;
  std::vector<Row> rows_;
  std::map<RegimeKey, Regime> regimes_;
  std::map<std::string_view, EngineScales> scales_;
};

}  // namespace ecocompute
