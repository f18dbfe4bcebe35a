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
  /// With the arm's options.
  Plan plan;
  Arm arm;
  EnvironmentVariables environment;
  bool meters_card = false;
  /// Ollama's digest of the model, where it was seen before the session.
  std::optional<std::string> digest;
  /// Of all the session's arms. Ollama would keep them in memory side by side.
  std::vector<std::string> models;
  /// Changes each request's body before it is sent; may be empty. Any one thread may call it.
  std::function<void(Json&)> adapt_request;
  Env env;
};

std::unique_ptr<Runner> start_server_run(ServerRun run);

/// Throws a usage error for one that has a line break in it.
std::optional<std::string> server_api_key(const Env& env);

/// Throws a usage error for the name of one of Ollama's cloud models.
void require_local_model(const std::string& name);

}  // namespace ecocompute
