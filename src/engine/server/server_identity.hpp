// What a running server is, and which of its models an arm means.
#pragma once

#include <optional>
#include <string>

#include "catalog/engine.hpp"
#include "catalog/server_api.hpp"
#include "engine/engine.hpp"
#include "engine/server/client.hpp"

namespace ecocompute {

/// The key of `LoadedModel::settings` that holds the name which requests must use.
inline constexpr const char* kServedModelSetting = "served_model";

struct ServerIdentity {
  Engine engine;
  LoadedModel loaded;
};

/// `named` is the arm's own name for the model. Without one, `fallback` is used if the server lists
/// it, else the server's only model. Throws measurement_failed if that leaves a choice.
ServerIdentity identify_server(ServerClient& client, const std::optional<std::string>& named,
                               const std::string& fallback, double timeout_s);

/// The most tokens of a prompt and its output, where the server tells.
std::optional<int> served_context(ServerClient& client, const ServerApi& api,
                                  const std::string& model, double timeout_s);

/// Returns what the server holds, if that is not the arm's precision. Adds to `loaded` what its
/// weights show, and what could not be checked.
std::optional<std::string> check_served_weights(ServerClient& client, const Arm& arm,
                                                double timeout_s, LoadedModel& loaded);

}  // namespace ecocompute
