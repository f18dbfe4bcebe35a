// Checks the precision that the user gave an arm. Where another program loads the model, the name
// could be wrong, so it is compared with whatever can be seen of the weights.
#pragma once

#include <optional>
#include <string>

#include "catalog/gguf_weights.hpp"
#include "catalog/precision.hpp"
#include "engine/engine.hpp"

namespace ecocompute {

/// Returns the format that the weights hold, if it is not `precision`. A name from outside GGUF,
/// such as INT8, only has to have the right number of bits.
std::optional<std::string> precision_mismatch(const Precision& precision,
                                              const GgufWeights& weights);

/// The same, where only the weights' size is known: that tells 4 bits from 16, and little more.
std::optional<std::string> precision_mismatch(const Precision& precision, double bits_per_weight);

/// Records the number of parameters and the mixture of tensor types.
void record_weights(const GgufWeights& weights, LoadedModel& loaded);

/// Records and warns that these things of the arm could not be checked.
void record_unchecked(const Arm& arm, const std::vector<std::string>& things, LoadedModel& loaded);

}  // namespace ecocompute
