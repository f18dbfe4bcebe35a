// What an engine's server takes in a request, and where it shows what it is. The rows are in
// engine.cpp, and docs/engines.md has the same table.
#pragma once

#include <string_view>
#include <vector>

#include "catalog/engine.hpp"

namespace ecocompute {

/// A field of a request that not every server knows.
enum class RequestExtra {
  include_usage,
  continuous_usage_stats,
  presence_penalty,
  frequency_penalty,
  repetition_penalty,
  repeat_penalty,
  ignore_eos,
  skip_special_tokens,
  cache_prompt,
  cache_salt
};

/// A route that answers GET, and a path of keys in its JSON. Null where the server has none.
struct ServerPage {
  const char* route = nullptr;
  const char* key = nullptr;
};

struct ServerApi {
  /// What /v1/models gives as `owned_by`.
  std::string_view owner;
  std::vector<RequestExtra> takes;
  ServerPage version;
  /// The context's length. A key that starts with "data/" is looked up in the model's entry.
  ServerPage context;
  /// The server stops generating this many tokens short of the context's length.
  int context_reserve = 0;
  /// Whether the server silently shortens a prompt that is too long.
  bool cuts_prompts = false;
  /// A setting, or a counter on a page of metrics, that the server has only if it uses speculative
  /// decoding. Other servers count their drafted tokens in each reply, or do not tell.
  ServerPage drafting;
};

/// The engine whose server gives this `owned_by`, or else the unknown gateway.
Engine server_owned_by(std::string_view owner);

/// A server that does not say what it is. Any engine may be behind it, so it is offered every extra
/// field.
inline const Engine kUnknownGateway = engine_named("openai-compatible");

}  // namespace ecocompute
