// Ollama's own routes: they show what a tag holds and where it sits, and load and unload it.
#pragma once

#include <optional>
#include <string>

#include "catalog/gguf_weights.hpp"
#include "core/json.hpp"
#include "core/plan.hpp"
#include "engine/server/server_client.hpp"

namespace ecocompute {

inline constexpr const char* kOllamaGeneratePath = "/api/generate";

/// A request for Ollama's own route, which alone takes the plan's context and threads,
/// drops a model's penalties, and refuses a prompt that it would otherwise cut.
Json ollama_request(const Plan& plan, const std::string& model, std::string prompt, int tokens);

class OllamaApi {
 public:
  OllamaApi(ServerClient& client, double timeout_s, const Env& env)
      : client_(client), timeout_s_(timeout_s), env_(env) {}

  /// The entries of /api/tags and of /api/ps; null if the server does not give them.
  Json installed() { return models_at("/api/tags"); }
  Json in_memory() { return models_at("/api/ps"); }
  /// Null if `models` has no such entry.
  static Json entry_of(const Json& models, const std::string& tag);

  /// Nothing if this Ollama lists no tensors.
  std::optional<GgufWeights> weights_of(const std::string& tag);
  /// Why `entry`, of installed(), cannot be measured as `precision`: it is another, or not local.
  std::optional<std::string> objection_to(const Json& entry, const std::string& precision);

  /// `request` is one for kOllamaGeneratePath. Returns the server's complaint, if any.
  std::optional<std::string> load(Json request);
  /// Returns once its memory is free, or after saying that it is not.
  void unload(const std::string& tag);

 private:
  Json models_at(const char* path);
  ServerReply post(const char* path, const Json& body);

  ServerClient& client_;
  double timeout_s_;
  Env env_;
};

}  // namespace ecocompute
