// The text that `advise` and `gate` print about one format.
#pragma once

#include <optional>
#include <string>

#include "advice/advice.hpp"
#include "render/text/screen.hpp"

namespace ecocompute {

/// What the format does to energy, and what to do: "NF4 saves 7.7% energy per token against FP16
/// with transformers. Quantize." It gives no figure for, or against, what cannot run.
std::string advice_verdict(const Advice& advice);

/// The verdict for a reader who has no table: with how sure it is, its reason and its workload.
std::string advice_sentence(const Advice& advice);

/// Where the baseline cannot run, it compares with `pick`.
std::string advice_text(const Advice& advice, const std::optional<Advice>& pick = std::nullopt,
                        const Terminal& terminal = {}, Detail detail = Detail::plain);

/// Its first line begins with the value of `eco_gate`.
std::string gate_text(const Advice& advice, const Terminal& terminal = {},
                      Detail detail = Detail::plain);

}  // namespace ecocompute
