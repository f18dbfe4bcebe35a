// Commands to hand the reader: from advice to a measurement, and from a published row to advice.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "advice/advice.hpp"

namespace ecocompute {

/// A `measure` command that the asked cards can run.
struct NextStep {
  std::string command;
  /// How it differs from the question, such as "against Q8_0, since FP16 does not fit".
  std::string change;
  /// What the reader must supply or do to run it, each as a sentence.
  std::vector<std::string> needs;
  /// Whether the only change is that it has no baseline.
  bool is_alone = false;
};

/// The measurement of just this question, whose engine is settled. It keeps the model and the
/// cards, and measures the precision alone where that is its own baseline or no wider format fits.
NextStep measure_step(Question question);

/// The measurement that would settle uncertain advice, or nothing if the advice is certain.
std::optional<NextStep> next_step(const Advice& advice);
std::optional<std::string> settling_command(const Advice& advice);

std::string advise_command(const Measurement& row);

/// The bundled row without doubts that is most like this precision and size.
const Measurement& published_example(const std::string& precision, std::optional<double> params_b);

}  // namespace ecocompute
