#include "engine/server/server_identity.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "catalog/engine.hpp"
#include "catalog/gguf_file.hpp"
#include "engine/foreign_json.hpp"
#include "engine/precision_check.hpp"

namespace ecocompute {
namespace {

Json get_object(ServerClient& client, const char* path, double timeout_s) {
  const ServerReply reply = client.get(path, timeout_s);
  return reply.status == 200 ? parse_foreign_object(reply.body) : Json();
}

std::optional<std::string> server_version(ServerClient& client, const ServerApi& api,
                                          double timeout_s) {
  if (api.version.route == nullptr) return std::nullopt;
  return find_string(get_object(client, api.version.route, timeout_s), api.version.key);
}

bool shows_drafting(ServerClient& client, const ServerApi& api, double timeout_s) {
  if (api.drafting.route == nullptr) return false;
  const std::string page = client.get(api.drafting.route, timeout_s).body;
  const Json settings = parse_foreign_object(page);
  return settings.is_null() ? contains("\n" + page, fmt::format("\n{}", api.drafting.key))
                            : find(settings, api.drafting.key).is_string();
}

std::string choose_model(const std::vector<std::string>& listed, const std::string& fallback) {
  if (listed.size() == 1) return listed[0];
  for (const std::string& name : {fallback, fallback + ":latest"}) {
    if (std::ranges::find(listed, name) != listed.end()) return name;
  }
  if (listed.empty()) return fallback;
  throw measurement_failed(
      fmt::format("the server has several models: {}", fmt::join(listed, ", ")),
      "Name the one to measure with --arm-model LABEL=NAME.");
}

}  // namespace

ServerIdentity identify_server(ServerClient& client, const std::optional<std::string>& named,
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
    owner = string_or_empty(entry, "owned_by");
    if (names.size() > 1 && find(entry, "id") != model) continue;
    if (const auto count = find_number(entry, "meta/n_params"); count > 0.0) {
      loaded.params_b = *count / 1e9;
    }
    loaded.weight_bytes = count_at<std::int64_t>(entry, "meta/size");
    break;
  }
  Engine engine = server_owned_by(owner);
  // Ollama gives a model's namespace as its owner, so an unknown owner may still be Ollama.
  const auto version =
      server_version(client, *(engine == kUnknownGateway ? kOllama : engine).api, timeout_s);
  if (version && engine == kUnknownGateway) engine = kOllama;
  loaded.stack = {.engine = engine.name, .engine_version = version.value_or("unknown")};
  if (shows_drafting(client, *engine.api, timeout_s)) loaded.settings[kDraftingSetting] = "on";
  return {std::move(engine), std::move(loaded)};
}

std::optional<int> served_context(ServerClient& client, const ServerApi& api,
                                  const std::string& model, double timeout_s) {
  if (api.context.route == nullptr) return std::nullopt;
  const Json page = get_object(client, api.context.route, timeout_s);
  constexpr std::string_view models = "data/";
  const std::string_view key = api.context.key;
  std::optional<int> length = count_at<int>(page, key);
  for (const Json& entry : find(page, "data")) {
    if (key.starts_with(models) && find(entry, "id") == model)
      length = count_at<int>(entry, key.substr(models.size()));
  }
  return length > api.context_reserve ? std::optional(*length - api.context_reserve) : std::nullopt;
}

std::optional<std::string> check_served_weights(ServerClient& client, const Arm& arm,
                                                double timeout_s, LoadedModel& loaded) {
  if (!loaded.params_b || !loaded.weight_bytes) {
    record_unchecked(arm, {"precision", "size", "placement"}, loaded);
    return std::nullopt;
  }
  // The server may be in a container, where the same path is another file.
  const auto file =
      read_gguf_file(string_or_empty(get_object(client, "/props", timeout_s), "model_path"));
  if (file && static_cast<double>(file->weights.count()) / 1e9 == *loaded.params_b) {
    record_weights(file->weights, loaded);
    record_unchecked(arm, {"placement"}, loaded);
    return precision_mismatch(arm.precision, file->weights);
  }
  record_unchecked(arm, {"precision beyond its width", "placement"}, loaded);
  return precision_mismatch(arm.precision,
                            static_cast<double>(*loaded.weight_bytes) * 8e-9 / *loaded.params_b);
}

}  // namespace ecocompute
