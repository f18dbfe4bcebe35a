// One request for a completion, and what its reply proves.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/json.hpp"

namespace ecocompute {

/// Asks, in every server's dialect at once, for exactly `tokens` greedy tokens and no prompt cache.
/// `serial` makes the prompt's beginning its own, for servers whose cache cannot be turned off.
Json completion_request(const std::string& model, int prompt_tokens, int tokens,
                        std::uint32_t serial);

/// The same request for /v1/chat/completions.
Json chat_request(Json completion);

struct Completion {
  /// From the last usage object: chunks are not tokens, and running totals must not be summed.
  std::optional<std::int64_t> tokens;
  std::optional<int> prompt_tokens;
  bool reused_cache = false;
  bool truncated = false;
  std::optional<std::string> error;
  /// Whether the server said that this was all.
  bool finished = false;
  /// Where in the body the first event with text or reasoning ends.
  std::optional<std::size_t> first_piece_end;
};

/// `body` is a stream of server-sent events, Ollama's lines of JSON, or one JSON object.
Completion parse_completion(const std::string& body);

}  // namespace ecocompute
