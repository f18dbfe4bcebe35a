// A question or a measurement, in the terms of the physical model.
#pragma once

#include <optional>
#include <string_view>

#include "advice/question.hpp"
#include "advice/residuals.hpp"
#include "catalog/name_cache.hpp"
#include "catalog/precision.hpp"
#include "record/measurement.hpp"

namespace ecocompute::physics {

/// Nothing if the format's width is unknown. It points into `question`, whose model has a size.
std::optional<Setup> setup_of(const Question& question, const Precision& precision);

/// What tells a model from others of its size. One whose size rules out its key still has a name.
inline std::string_view model_label(const Model& model) {
  return model.key.empty() ? model.name : model.key;
}

/// Whose figures they are, and of what.
struct Labels {
  bool own = false;
  /// For others' figures.
  std::string_view machine;
  std::string_view stack;
  std::string_view model;
  std::string_view precision;
};

/// `card` is the real one, which the setup's may only stand for.
Case case_of(const Setup& setup, const Card& card, const Labels& labels,
             const Constants& constants);

/// What was measured, apart from its conditions.
struct Seen {
  Labels labels;
  const std::vector<std::string>& flags;
  std::optional<double> tokens_per_s;
  std::optional<Joules> joules_per_token;
  /// From the table of other authors' measurements.
  bool tabled = false;
};

/// Nothing if it tells the model nothing.
std::optional<Residual> residual_of(const record::Conditions& conditions, Seen seen,
                                    NameCache& names, const Constants& constants);

}  // namespace ecocompute::physics
