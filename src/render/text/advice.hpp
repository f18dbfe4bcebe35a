// The text that `advise` and `gate` print: the advice on one precision, or a ranking of several.
#pragma once

#include <string>
#include <vector>

#include "advice/advice.hpp"

namespace ecocompute {

/// The advice in brief: "NF4 saves 7.7% energy (-12 to -3.3; measured, n = 2) with transformers at
/// batch 1: REASON. Quantize."
std::string advice_sentence(const Advice& advice);

/// The full answer: its figures, the measurements that they rest on, and the verdict last.
std::string advice_text(const Advice& advice);

/// The verdict and the gate's decision on a line each, and then any command that would measure it.
std::string gate_text(const Advice& advice);

/// A table and a verdict for each engine, in the order of `ranking`, which is not empty.
std::string ranking_text(const std::vector<Advice>& ranking);

}  // namespace ecocompute
