// The one answer of a ranking to put first.
#pragma once

#include <algorithm>
#include <span>

#include "advice/advice.hpp"
#include "advice/kernels.hpp"
#include "advice/wall_energy.hpp"

namespace ecocompute {

/// The least energy among those that fit, keep up, keep four bits or more, and are sure to save,
/// giving up the last of those conditions first. There is at least one answer.
inline const Advice& first_choice(std::span<const Advice> ranking) {
  return *std::ranges::min_element(ranking, {}, [](const Advice& each) {
    const auto wall = wall_figures(each);
    return std::tuple(each.basis == Basis::none, each.memory.fits == false, each.saturated,
                      each.question.precision.ruins_quality(),
                      each.question.precision.bits.value_or(4) < 4, !each.allow_quant(),
                      wall ? wall->joules_per_token : each.quantized.joules_per_token);
  });
}

}  // namespace ecocompute
