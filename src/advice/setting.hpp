// What is run, on what: the common ground of a question and of an observation.
#pragma once

#include <cmath>
#include <string>
#include <string_view>

#include "evidence/cards.hpp"
#include "evidence/observation.hpp"

namespace ecocompute {

/// A model as the predictions see it, with what is unknown filled in by what is typical.
struct ModelShape {
  std::string_view key;
  double params_b = 0;
  /// What one token reads: less than `params_b` only in a mixture of experts.
  double active_b = 0;
  double layers = 0;
};

/// Its text and card belong to the question or to the evidence.
struct Setting {
  const Card* card = nullptr;
  /// Empty for a stack that nobody has measured.
  std::string_view stack_id;
  ModelShape model;
  std::string_view precision;
  int batch_size = 1;
  /// On the machine behind the user's own results.
  bool own = false;
};

/// An observation, ready for advice.
struct Row {
  const Observation* seen = nullptr;
  Setting setting;
  /// See model_base_name.
  std::string_view model_name;
  double log_ratio = 0;
  /// 1 for one run without doubts.
  double weight = 1;
};

inline double size_distance(double a, double b) { return std::abs(std::log(a / b)); }

/// 3 and 3.09 billion are one size.
inline constexpr double kSameSize = 0.04;

inline bool has_size(const Row& row, double params_b, double tolerance = kSameSize) {
  return size_distance(row.setting.model.params_b, params_b) <= tolerance ||
         size_distance(row.seen->params_b.value_or(0), params_b) <= tolerance;
}

}  // namespace ecocompute
