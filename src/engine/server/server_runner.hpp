// One run of a server's arm: waiting for it, checking what it serves, and judging its replies.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/json.hpp"
#include "engine/engine.hpp"

namespace ecocompute {

inline constexpr const char* kResidentWarning =
    "A server stays resident while another arm is measured, and shares the card with it. "
    "--arm-start runs one at a time.";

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

}  // namespace ecocompute
