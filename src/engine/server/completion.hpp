// One request to /v1/completions, and what its reply proves.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "core/json.hpp"

namespace ecocompute {

/// Asks, in every server's dialect at once, for exactly `tokens` greedy tokens and no prompt cache.
/// `serial` makes the prompt's beginning its own, for servers whose cache cannot be turned off.
Json completion_request(const std::string& model, int prompt_tokens, int tokens,
                        std::uint32_t serial);

struct Completion {
  /// From the last usage object: chunks are not tokens, and running totals must not be summed.
  std::optional<std::int64_t> tokens;
  std::optional<int> prompt_tokens;
  bool reused_cache = false;
  bool truncated = false;
  std::optional<std::string> error;
};

/// `body` is a stream of server-sent events, or one JSON object.
Completion parse_completion(const std::string& body);

}  // namespace ecocompute
