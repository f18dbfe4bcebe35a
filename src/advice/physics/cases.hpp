// A question or a measurement, in the terms of the physical model.
#pragma once

#include <optional>
#include <string_view>

#include "advice/physics/residuals.hpp"
#include "advice/question.hpp"
#include "catalog/name_cache.hpp"
#include "catalog/precision.hpp"
#include "model/measurement.hpp"

namespace ecocompute::physics {

/// The setup that runs the question's workload at `precision`, or nothing if that precision's bits
/// per weight are unknown. The result points into `question`, whose model must have a size.
std::optional<Setup> make_setup(const Question& question, const Precision& precision);

/// The text that tells a model from others of its size: its key in the catalogue, or its name if it
/// has no key.
inline std::string_view model_label(const Model& model) {
  return model.key.empty() ? model.name : model.key;
}

/// Says whose figures these are and what they are about, so that like cases can share errors.
struct Labels {
  bool own = false;
  /// Identifies the machine of somebody else's figures. All of the user's own count as one machine.
  std::string_view machine;
  std::string_view stack;
  std::string_view model;
  std::string_view precision;
};

/// Runs the cost model on `setup`, and adds what the case shares with others. `card` is the real
/// card, for which the setup may hold a typical one.
Case make_case(const Setup& setup, const Card& card, const Labels& labels,
               const Constants& constants);

/// What was measured, apart from its conditions.
struct MeasuredFigures {
  Labels labels;
  const std::vector<std::string>& flags;
  std::optional<double> tokens_per_s;
  std::optional<Joules> joules_per_token;
  /// Whether it comes from the bundled table of other authors' measurements.
  bool from_bundled_table = false;
};

/// How far a measurement lies from the cost model. Returns nothing if it has no usable figure, or
/// if its model's size or its precision is unknown.
std::optional<Residual> compute_residual(const Conditions& conditions, MeasuredFigures seen,
                                         NameCache& names, const Constants& constants);

}  // namespace ecocompute::physics
