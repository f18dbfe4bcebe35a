// Advice in the words of the EcoCompute estimator, which REST, MCP and the optimizer speak.
#pragma once

#include <cmath>

#include "advice/advice.hpp"

namespace ecocompute {

enum class Confidence { low, medium, high };

constexpr const char* name_of(Confidence confidence) {
  if (confidence == Confidence::high) return "high";
  return confidence == Confidence::medium ? "medium" : "low";
}

/// Confidence is high if repeated measurements settle whether it saves, and low if there is neither
/// a measurement nor a settled sign.
inline Confidence estimator_confidence(const Advice& advice) {
  const bool settled = advice.decision.recommendation != Recommendation::uncertain;
  if (advice.basis == Basis::measured && advice.n > 1 && settled) return Confidence::high;
  return settled || advice.basis == Basis::measured ? Confidence::medium : Confidence::low;
}

constexpr const char* estimator_basis(Basis basis) {
  return basis == Basis::predicted ? "estimated" : name_of(basis);
}

constexpr const char* estimator_recommendation(Recommendation recommendation) {
  return recommendation == Recommendation::uncertain ? "depends" : name_of(recommendation);
}

/// Rounds outwards to one decimal. An end is never rounded to zero, since the signs of the ends
/// give the recommendation.
inline Interval estimator_interval(const Interval& interval) {
  const auto upwards = [](double end) {
    const double up = (std::ceil((end * 10) - 1e-9) / 10) + 0.0;
    return end < 0 && up == 0 ? -0.1 : up;
  };
  return {0.0 - upwards(-interval.low), upwards(interval.high)};
}

}  // namespace ecocompute
