// Ollama's own API and its names for models (tags). The API shows what a tag holds and whether it
// is on the card, and loads and unloads it.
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
  /// Returns the entry of `models` for this tag, or null if there is none.
  static Json entry_of(const Json& models, const std::string& tag);

  /// Returns the tensors of the tag's model, or nothing if this Ollama does not list them.
  std::optional<GgufWeights> weights_of(const std::string& tag);
  /// Returns why `entry`, from installed(), cannot be measured as `precision`: it holds another
  /// precision, or is a cloud model.
  std::optional<std::string> objection_to(const Json& entry, const std::string& precision);

  /// Loads the model that `request`, a body for kOllamaGeneratePath, names. Returns the server's
  /// error message, if any.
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
