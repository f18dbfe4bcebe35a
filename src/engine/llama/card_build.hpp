// conda-forge's builds of llama.cpp for cards: which one suits this machine, and installing it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/engine.hpp"
#include "io/env.hpp"
#include "io/files.hpp"

namespace ecocompute {

struct CardBuild {
  /// "cuda" or "vulkan".
  std::string backend;
  /// The CUDA release that the driver and the cards take; empty for Vulkan.
  std::string cuda;
  /// As conda names them, best first. The first that can be installed is taken.
  std::vector<std::string> packages;
  /// With all that it depends on.
  double download_bytes = 0;

  /// Its llama-server in the cache, if that has been installed.
  std::optional<fs::path> installed_server(const Env& env) const;
  /// Installs it if need be, while other processes wait. Throws measurement_failed.
  fs::path install_server(const Env& env) const;
};

/// Nothing if the machine has neither a CUDA driver for these cards nor a Vulkan driver.
std::optional<CardBuild> build_for_cards(const SensorInfo& cards, const Env& env);

}  // namespace ecocompute
