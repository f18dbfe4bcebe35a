// What the load generator needs to know in order to send requests to a server that is ready.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/json.hpp"

namespace ecocompute {

struct ServerEndpoint {
  /// The URL of the completions route or of the chat route.
  std::string url;
  std::optional<std::string> key;
  /// The body that asks for `tokens` after `prompt`. Any one thread may call it.
  std::function<Json(std::string prompt, int tokens)> request;
  /// Call it many times a second. Throws measurement_failed if the server has ended.
  std::function<void()> watch;
  /// The most tokens of a prompt and its output, where the server tells.
  std::optional<int> context;
  /// Whether the server silently truncates a prompt that is too long.
  bool cuts_prompts = false;
  /// Whether the server cannot be told to ignore the end-of-text token.
  bool may_stop_early = false;
  /// Whether each byte of a prompt is a token, as it is with synthetic weights.
  bool reads_bytes = false;
  /// Warnings about the route or the request fields that the server would not take.
  std::vector<std::string> warnings;
};

}  // namespace ecocompute
