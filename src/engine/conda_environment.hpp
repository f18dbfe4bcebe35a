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
  /// Names it in progress lines and errors.
  std::string what;
  /// Sets of packages. The first that can be installed is.
  std::vector<std::vector<std::string>> choices;
  double download_bytes = 0;
  /// For the installer.
  std::map<std::string, std::string> variables;
  /// What else the user can do if it cannot be installed, as a sentence.
  std::string alternative;

  bool is_installed() const;
  /// Says its size first, and makes other processes wait. Throws measurement_failed.
  void install(const Env& env) const;
};

}  // namespace ecocompute
