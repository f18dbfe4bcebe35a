// The size at which quantizing turns from a cost into a saving, on one card and stack.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "advice/advice.hpp"

namespace ecocompute {

class EvidenceIndex;
struct Series;

inline constexpr const char* kCrossoverMethod =
    "where a straight line in size, between the log energy ratios of the two neighbouring measured "
    "sizes, passes zero for the last time";

/// Finds the crossover of one card and stack, but leaves its engine and its uncertainty unset.
/// Returns nothing if the series has no rows at this precision and batch size.
std::optional<Crossover> find_crossover(const Series& series, const std::string& precision,
                                        int batch_size);

/// The size above which all of these curves saved. There is none if any of them ends in a cost.
std::optional<double> common_threshold_b(std::span<const Crossover> curves);

/// What advice says of an unmeasured dense model of this size, on the curve's card, stack and
/// workload.
Advice predict_on_curve(const Crossover& curve, const Series& series, double params_b,
                        const EvidenceIndex& index);

/// Adds the interval and `doubtful` to a crossover that has its engine. That takes dozens of
/// predictions.
void add_uncertainty(Crossover& crossover, const Series& series, const EvidenceIndex& index);

}  // namespace ecocompute
