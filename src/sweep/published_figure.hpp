// The published row to show beside one of our own. It is shown, and never averaged in.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "record/measurement.hpp"

namespace ecocompute {

class PublishedFigures {
 public:
  /// `dataset` is the DOI that a plan repeats, if it names one. Throws invalid_input for a DOI
  /// that no bundled row has.
  explicit PublishedFigures(std::optional<std::string> dataset);

  /// The published row with the same model, precision, baseline, engine and batch size as `own`, or
  /// null. It is from the same card or, failing that, from another card in the plan's dataset.
  /// Where the publisher repeated the measurement, `session` picks the repeat.
  const record::Measurement* beside(const record::Measurement& own, int session);

 private:
  struct Row {
    const record::Measurement* measurement;
    std::string card_id;
  };

  const std::string& card_id(const record::Measurement& row);

  std::optional<std::string> dataset_;
  /// By the model's key, oldest first.
  std::map<std::string, std::vector<Row>> rows_;
  std::map<std::string, std::string> card_ids_;
};

}  // namespace ecocompute
