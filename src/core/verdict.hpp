// From an interval to a decision: one rule for measurements and for advice.
#pragma once

#include <optional>

#include "core/units.hpp"

namespace ecocompute {

enum class Recommendation { quantize, do_not_quantize, uncertain };

/// `delta_percent` is the interval of the energy change; with none the answer is uncertain.
constexpr Recommendation recommend(const std::optional<Interval>& delta_percent) {
  if (delta_percent && delta_percent->high < 0) return Recommendation::quantize;
  if (delta_percent && delta_percent->low > 0) return Recommendation::do_not_quantize;
  return Recommendation::uncertain;
}

/// Quality that was not measured fails any limit.
constexpr bool within_quality_limit(std::optional<double> perplexity_delta_percent,
                                    std::optional<double> limit_percent) {
  return !limit_percent ||
         (perplexity_delta_percent && *perplexity_delta_percent <= *limit_percent);
}

constexpr const char* name_of(Recommendation recommendation) {
  if (recommendation == Recommendation::quantize) return "quantize";
  return recommendation == Recommendation::do_not_quantize ? "do_not_quantize" : "uncertain";
}

constexpr const char* eco_gate_name(bool allowed) { return allowed ? "allow_quant" : "lock_fp16"; }

}  // namespace ecocompute
