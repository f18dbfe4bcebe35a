// Whether a model fits its cards.
#pragma once

#include <optional>
#include <string_view>

#include "advice/question.hpp"
#include "evidence/cards.hpp"

namespace ecocompute {

struct Memory {
  /// In 10^9 bytes; absent for a precision whose width we do not know.
  std::optional<double> weights_gb;
  /// With the cache, and room for the runtime; absent if unknown.
  std::optional<bool> fits;
  double cache_gb = 0;
};

/// Of a typical dense model on one card, without a cache.
Memory memory_for(double params_b, std::string_view precision, const Card& card);

/// With the cache of the asked batch, or of one sequence in a server, which queues the rest.
Memory memory_for(const Question& question, std::string_view precision);

}  // namespace ecocompute
