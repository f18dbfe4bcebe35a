// Arithmetic on one position's logits.
#pragma once

#include <optional>
#include <span>

namespace llama_worker {

/// The first index of the largest logit; nothing if that is not a finite number.
std::optional<int> likeliest_token(std::span<const float> logits);

/// Minus the natural logarithm of `token`'s probability.
double surprisal(std::span<const float> logits, int token);

}  // namespace llama_worker
