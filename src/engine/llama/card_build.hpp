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
  /// Alternative packages as conda names them, best first. The first that can be installed is used.
  std::vector<std::string> packages;
  /// The size of the download, with all its dependencies.
  double download_bytes = 0;

  /// Its llama-server in the cache, if that has been installed.
  std::optional<fs::path> installed_server(const Env& env) const;
  /// Installs it if need be, while other processes wait. Throws measurement_failed.
  fs::path install_server(const Env& env) const;
};

/// Chooses the build for these cards. Returns nothing if the machine has neither a CUDA driver for
/// them nor a Vulkan driver.
std::optional<CardBuild> build_for_cards(const SensorInfo& cards, const Env& env);

}  // namespace ecocompute
