// What a format did to the quality of other models. It says nothing certain of the next one.
#pragma once

#include <optional>
#include <string>

#include "catalog/precision.hpp"

#include "evidence/evidence.hpp"

namespace ecocompute {

/// The range of losses that were published for this precision, by the metric that was taken on the
/// most models. Returns nothing if there are none.
std::optional<QualityLoss> typical_quality_loss(const Precision& precision);

/// The loss as text, such as "+1.2 to +2.8% perplexity".
std::string quality_loss_text(const QualityLoss& loss);

}  // namespace ecocompute
