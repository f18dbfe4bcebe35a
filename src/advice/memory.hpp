// Whether a model's weights fit a card.
#pragma once

#include <optional>
#include <string_view>

#include "evidence/cards.hpp"

namespace ecocompute {

struct Memory {
  /// In 10^9 bytes; absent for a precision whose width we do not know.
  std::optional<double> weights_gb;
  /// On one card, with room for the runtime but none for a long context; absent if unknown.
  std::optional<bool> fits;
};

Memory memory_for(double params_b, std::string_view precision, const Card& card);

}  // namespace ecocompute
