// Prompts of any length in plain English that never repeats itself. Repeated text would flatter
// speculative decoding, and would send the tokens of a mixture of experts to too few experts.
#pragma once

#include <random>
#include <string>

namespace ecocompute {

/// Sentences of `tokens` words and punctuation marks, after a space. Each is one token in the usual
/// vocabularies. `random` only orders the words, so the count is the same in any vocabulary.
std::string plain_sentences(int tokens, std::mt19937& random);

/// Four words and a colon, never the same twice, so that no prefix cache has seen what they begin.
std::string fresh_opening();

/// A fresh opening, sentences and a request for a long answer, of `tokens` in all.
std::string fresh_prompt(int tokens);

/// `tokens` random letters, for synthetic weights, whose only tokens are bytes.
std::string fresh_letters(int tokens);

}  // namespace ecocompute
