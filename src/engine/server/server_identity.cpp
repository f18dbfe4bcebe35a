#include "engine/server/server_identity.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "core/error.hpp"
#include "engine/claims.hpp"
#include "engine/foreign_json.hpp"
#include "io/gguf_file.hpp"

namespace ecocompute {
namespace {

struct ServerKind {
  const char* name;
  /// What /v1/models gives as `owned_by`.
  const char* owner;
  const char* version_path;
  const char* version_key;
};

constexpr std::array kServerKinds{
    ServerKind{"llama.cpp", "llamacpp", "/props", "build_info"},
    ServerKind{"vllm", "vllm", "/version", "version"},
    ServerKind{"sglang", "sglang", "/get_server_info", "version"},
    ServerKind{"ollama", "library", "/api/version", "version"},
};

Json get_object(ServerClient& client, const char* path, double timeout_s) {
  const ServerReply reply = client.get(path, timeout_s);
  return reply.status == 200 ? parse_foreign_object(reply.body) : Json();
}

Stack server_stack(ServerClient& client, const std::string& owner, double timeout_s) {
  auto kind = std::ranges::find(kServerKinds, owner, &ServerKind::owner);
  const bool recognized = kind != kServerKinds.end();
  // Ollama gives a model's namespace as its owner, so an unknown owner may still be Ollama.
  if (!recognized) kind = &kServerKinds.back();
  const auto version =
      find_string(get_object(client, kind->version_path, timeout_s), kind->version_key);
  return {.engine = recognized || version ? kind->name : "openai-compatible",
          .engine_version = version.value_or("unknown")};
}

std::string choose_model(const std::vector<std::string>& listed, const std::string& fallback) {
  if (listed.size() == 1) return listed[0];
  for (const std::string& name : {fallback, fallback + ":latest"}) {
    if (std::ranges::find(listed, name) != listed.end()) return name;
  }
  if (listed.empty()) return fallback;
  throw measurement_failed(
      fmt::format("the server has several models: {}", fmt::join(listed, ", ")),
      "Name this arm's with --arm-model LABEL=NAME.");
}

}  // namespace

LoadedModel identify_server(ServerClient& client, const std::optional<std::string>& named,
                            const std::string& fallback, double timeout_s) {
  const Json listing = get_object(client, "/v1/models", timeout_s);
  std::vector<std::string> names;
  for (const Json& entry : find(listing, "data")) {
    if (const auto id = find_string(entry, "id")) names.push_back(*id);
  }
  const std::string model = named ? *named : choose_model(names, fallback);

  LoadedModel loaded{.settings = {{kServedModelSetting, model}}};
  std::string owner;
  for (const Json& entry : find(listing, "data")) {
    owner = find_string(entry, "owned_by").value_or("");
    if (names.size() > 1 && find(entry, "id") != model) continue;
    if (const auto count = find_number(entry, "meta/n_params"); count > 0.0) {
      loaded.params_b = *count / 1e9;
    }
    loaded.weight_bytes = count_at<std::int64_t>(entry, "meta/size");
    break;
  }
  loaded.stack = server_stack(client, owner, timeout_s);
  return loaded;
}

std::optional<std::string> check_served_weights(ServerClient& client, const Arm& arm,
                                                double timeout_s, LoadedModel& loaded) {
  if (!loaded.params_b || !loaded.weight_bytes) {
    record_unchecked(arm, {"precision", "size", "placement"}, loaded);
    return std::nullopt;
  }
  // The server may be in a container, where the same path is another file.
  const auto file = read_gguf_file(
      find_string(get_object(client, "/props", timeout_s), "model_path").value_or(""));
  if (file && static_cast<double>(file->weights.count()) / 1e9 == *loaded.params_b) {
    record_weights(file->weights, loaded);
    record_unchecked(arm, {"placement"}, loaded);
    return contradiction(arm.precision, file->weights);
  }
  record_unchecked(arm, {"precision beyond its width", "placement"}, loaded);
  return contradiction(arm.precision,
                       static_cast<double>(*loaded.weight_bytes) * 8e-9 / *loaded.params_b);
}

}  // namespace ecocompute
