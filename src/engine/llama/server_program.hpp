// The llama-server program, of any origin and age: which devices it sees, how to start it, and
// which build to install for a card.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/env.hpp"
#include "base/file/files.hpp"
#include "engine/engine.hpp"

namespace ecocompute {

/// A line of `llama-server --list-devices`.
struct ServerDevice {
  /// What --device takes, such as "CUDA0".
  std::string id;
  std::string name;
  double memory_bytes = 0;

  /// The backend's name, such as "cuda", "rocm" or "vulkan".
  std::string backend() const;
  /// Whether it is a Vulkan driver that computes on the CPU.
  bool is_software() const;
};

struct ServerProgram {
  fs::path path;
  /// The build number. It is set only for conda-forge's packages, whose servers report a wrong one.
  std::optional<std::string> build;
  /// Where to load the model. They share one backend; there are none for the CPU.
  std::vector<ServerDevice> devices;
  /// How it exited, with the end of its output, if it could not list its devices.
  std::optional<std::string> fault;
  std::string help;

  std::string backend() const { return devices.empty() ? "cpu" : devices.front().backend(); }
  /// A shell command that runs it with these arguments, and with no settings from elsewhere.
  std::string shell_line(const std::string& arguments, const Env& env) const;
};

/// Runs it with `environment`, and chooses among its devices those that are `cards`. Where no
/// card is known, that is its first device.
ServerProgram examine_server(const fs::path& path, const SensorInfo& cards,
                             const EnvironmentVariables& environment, double timeout_s,
                             const Env& env);

// conda-forge's builds of llama.cpp for cards: which one suits this machine, and installing it.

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
