// Programs from conda-forge, installed into the cache on first need.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "io/env.hpp"
#include "io/files.hpp"

namespace ecocompute {

struct CondaEnvironment {
  fs::path folder;
  /// The environment's name in progress lines and errors.
  std::string what;
  /// Alternative sets of packages, best first. The first set that can be installed is used.
  std::vector<std::vector<std::string>> choices;
  double download_bytes = 0;
  /// Environment variables for the installer.
  std::map<std::string, std::string> variables;
  /// What else the user can do if it cannot be installed, as a sentence.
  std::string alternative;

  bool is_installed() const;
  /// Installs it unless it is there. It tells the user the download's size first, and other
  /// processes wait for it. Throws measurement_failed.
  void install(const Env& env) const;
};

}  // namespace ecocompute
