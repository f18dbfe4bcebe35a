// A model repository on the Hugging Face hub, and the settings for reaching it. The address, token
// and cache come from the variables that Hugging Face's own clients read.
#pragma once

#include <optional>
#include <string>

#include "io/env.hpp"

namespace ecocompute {

struct HubSettings {
  /// The hub's URL, without a final slash.
  std::string endpoint;
  std::optional<std::string> token;
  /// The cache's folder. It is laid out as huggingface_hub does it, so that neither program
  /// downloads what the other already has.
  fs::path cache;
  bool offline = false;

  static HubSettings from(const Env& env);
};

}  // namespace ecocompute
