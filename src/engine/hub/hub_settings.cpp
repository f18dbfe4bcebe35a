#include "engine/hub/hub_settings.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "core/text.hpp"
#include "io/secrets.hpp"
#include "io/text_file.hpp"

namespace ecocompute {
namespace {

std::optional<fs::path> hub_home(const Env& env) {
  if (auto home = env.path_variable("HF_HOME")) return home;
  if (const auto cache = env.path_variable("XDG_CACHE_HOME")) return *cache / "huggingface";
  if (const auto home = env.variable("HOME")) return fs::path(*home) / ".cache/huggingface";
  return std::nullopt;
}

fs::path hub_cache(const Env& env) {
  for (const char* name : {"HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"}) {
    if (const auto cache = env.path_variable(name)) return fs::absolute(*cache);
  }
  const auto home = hub_home(env);
  const bool moved = env.variable("ECOCOMPUTE_HOME") && !env.variable("HF_HOME");
  return fs::absolute((home && !moved ? *home : env.cache_folder()) / "hub");
}

std::optional<std::string> hub_token(const Env& env) {
  auto token = env.variable("HF_TOKEN");
  std::optional<fs::path> saved = env.path_variable("HF_TOKEN_PATH");
  if (const auto home = hub_home(env); home && !saved) saved = *home / "token";
  std::error_code not_there;
  if (!token && saved && fs::is_regular_file(*saved, not_there)) token = read_text(*saved);
  std::string trimmed(trim(token.value_or("")));
  if (trimmed.empty()) return std::nullopt;
  if (std::ranges::any_of(trimmed, [](unsigned char c) { return c <= ' ' || c > '~'; })) {
    throw invalid_input("the hub token has spaces or control characters in it",
                        "Set HF_TOKEN to the token alone.");
  }
  return accept_secret(trimmed, "the hub token");
}

}  // namespace

HubSettings HubSettings::from(const Env& env) {
  std::string endpoint = env.variable("HF_ENDPOINT").value_or("https://huggingface.co");
  endpoint.erase(endpoint.find_last_not_of('/') + 1);
  const std::string offline = lower(env.variable("HF_HUB_OFFLINE").value_or(""));
  return {.endpoint = endpoint,
          .token = hub_token(env),
          .cache = hub_cache(env),
          .offline = offline == "1" || offline == "true" || offline == "yes" || offline == "on"};
}

}  // namespace ecocompute
