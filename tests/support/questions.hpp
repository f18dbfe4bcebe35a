// Questions for the advisor's tests, and an advisor that has only the bundled evidence.
#pragma once

#include "advice/advisor.hpp"

namespace ecocompute::built {

inline const Advisor& bundled_advisor() {
  static const Advisor advisor = Advisor::from(with_bundled());
  return advisor;
}

inline Question ask(const char* card, const char* model_name, const Precision& precision,
                    const Engine& engine = kLlamaCpp) {
  const Model model = model_named(model_name);
  return {.card = card_named(card, ""),
          .model = model,
          .params_b = model.params_b.value(),
          .precision = precision,
          .engine = engine};
}

}  // namespace ecocompute::built
