// What a format did to the quality of other models. It says nothing certain of the next one.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "evidence/evidence.hpp"

namespace ecocompute {

/// By the metric that was taken on the most models. `precision` is in its canonical spelling.
std::optional<QualityLoss> typical_quality_loss(std::string_view precision);

/// "+1.2 to +2.8% perplexity".
std::string quality_loss_text(const QualityLoss& loss);

}  // namespace ecocompute
