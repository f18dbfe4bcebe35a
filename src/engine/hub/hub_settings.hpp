// The hub's address, token and cache, from the variables that Hugging Face's own clients read.
#pragma once

#include <optional>
#include <string>

#include "io/env.hpp"

namespace ecocompute {

struct HubSettings {
  /// Without a final slash.
  std::string endpoint;
  std::optional<std::string> token;
  /// Laid out as huggingface_hub does it, so that neither downloads what the other has.
  fs::path cache;
  bool offline = false;

  static HubSettings from(const Env& env);
};

}  // namespace ecocompute
