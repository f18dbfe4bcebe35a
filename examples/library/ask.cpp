// Asks the library what NF4 does to the energy of a 7B model on an RTX 4090.
#include <iostream>

#include "advice/advisor.hpp"
#include "evidence/evidence.hpp"

int main() {
  const auto advisor = ecocompute::Advisor::from(ecocompute::gather_evidence());
  const ecocompute::Advice advice = advisor.advise(
      {.card = ecocompute::card_named("RTX 4090", "ada"), .params_b = 7, .precision = "NF4"});
  if (!advice.delta_percent) {
    std::cout << "no evidence\n";
    return 1;
  }
  std::cout << *advice.delta_percent << "% energy per token, " << name_of(advice.basis) << "\n";
}
