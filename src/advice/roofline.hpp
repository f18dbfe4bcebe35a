// Absolute energy and speed.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "advice/setting.hpp"

namespace ecocompute {

struct Figures {
  std::optional<Joules> joules_per_token;
  /// Over the whole batch.
  std::optional<double> tokens_per_s;

  std::optional<double> watts() const {
    if (!joules_per_token || !tokens_per_s) return std::nullopt;
    return joules_per_token->value() * *tokens_per_s;
  }
};

/// Release 0.1.0's rough model, which advice no longer uses; its source is in src/compat.
class Calibration {
 public:
  enum class Quantity { joules_per_token, tokens_per_s };

  Calibration(std::string_view engine, Quantity quantity);

  /// `row` must outlive this.
  void add(const Row& row, std::optional<double> measured);
  /// Nothing without a measurement, or for a card whose kind is unknown.
  std::optional<double> estimate(const Setting& setting) const;

 private:
  struct Anchor {
    const Row* row;
    double log_factor;
  };

  std::optional<double> physics(const Setting& setting) const;

  double host_seconds_per_layer_;
  Quantity quantity_;
  std::vector<Anchor> anchors_;
};

}  // namespace ecocompute
