// One run of a server's arm: waiting for it, checking what it serves, and judging its replies.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/json.hpp"
#include "engine/engine.hpp"

namespace ecocompute {

inline constexpr const char* kResidentWarning =
    "Each server stays resident on the card while another is measured, which can affect the "
    "figures. Use --arm-start to run one server at a time.";

struct ServerRun {
  /// The plan, with the arm's own options applied.
  Plan plan;
  Arm arm;
  EnvironmentVariables environment;
  bool meters_card = false;
  /// Ollama's digest of the model, where it was seen before the session.
  std::optional<std::string> digest;
  /// The models of all the session's arms. Ollama would keep them in memory side by side.
  std::vector<std::string> models;
  /// It is false only where we know the model's file, and that has none.
  bool has_chat_template = true;
  /// Changes each request's body before it is sent; may be empty. Any one thread may call it.
  std::function<void(Json&)> adapt_request;
  Env env;
};

std::unique_ptr<Runner> start_server_run(ServerRun run);

/// Returns the key from ECOCOMPUTE_API_KEY or OPENAI_API_KEY. Throws a usage error if it has a line
/// break in it.
std::optional<std::string> server_api_key(const Env& env);

/// Throws a usage error for the name of one of Ollama's cloud models.
void require_local_model(const std::string& name);

// What the load generator needs to know in order to send requests to a server that is ready.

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

// Whether requests that were sent together were served together.

/// The times of one reply, in seconds since the batch was sent.
struct StreamTimes {
  double first_token_s = 0;
  double end_s = 0;
};

enum class Overlap { together, in_turns, unknown };

/// The most replies that were between their first token and their end at any one moment.
int most_at_once(std::span<const StreamTimes> streams);

/// Judges whether the replies were generated at the same time or one after another. `jitter_s` is
/// how far apart replies that come whole may end by chance.
Overlap judge_overlap(std::span<const StreamTimes> streams, double jitter_s);

}  // namespace ecocompute
