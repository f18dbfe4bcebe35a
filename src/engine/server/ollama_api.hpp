// Ollama's own API and its names for models (tags). The API shows what a tag holds and whether it
// is on the card, and loads and unloads it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/env.hpp"
#include "base/json.hpp"
#include "catalog/gguf_weights.hpp"
#include "engine/server/client.hpp"
#include "model/plan.hpp"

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
  static Json find_entry(const Json& models, const std::string& tag);

  /// Returns the tensors of the tag's model, or nothing if this Ollama does not list them.
  std::optional<GgufWeights> fetch_weights(const std::string& tag);
  /// Returns why `entry`, from installed(), cannot be measured as `precision`: it holds another
  /// precision, or is a cloud model.
  std::optional<std::string> why_not_measurable(const Json& entry, const std::string& precision);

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

// Ollama's names: where it listens, and which installed tag is a model at a precision.

/// Returns Ollama's URL from OLLAMA_HOST, which is read as Ollama reads it.
std::string ollama_url(const Env& env);

/// Whether `model` is a tag such as "qwen2.5:3b", and not a hub id, a path or synthetic:SHAPE.
bool looks_like_ollama_tag(const std::string& model);

/// Whether the tag runs in Ollama's cloud, as "gpt-oss:120b-cloud" and "glm-4.6:cloud" do.
bool names_cloud_model(const std::string& tag);

/// Whether two spellings are one tag: letter case and ":latest" aside.
bool same_ollama_tag(const std::string& one, const std::string& other);

/// The name in `installed`, the entries of /api/tags, that is `model` at `precision`. Throws a
/// usage error if several are.
std::optional<std::string> find_ollama_tag(const Json& installed, const std::string& model,
                                           const std::string& precision);

/// What `ollama pull` most likely calls `model` at `precision`.
std::string tag_to_pull(const Json& installed, const std::string& model,
                        const std::string& precision);

/// "qwen2.5:3b (Q4_K_M)" for each installed tag of the model's name.
std::vector<std::string> list_installed_tags(const Json& installed, const std::string& model);

}  // namespace ecocompute
