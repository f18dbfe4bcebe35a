// Installs what an engine needs into the cache, from conda-forge or PyPI, and runs the other slow
// programs that come before any metering, such as a converter.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/env.hpp"
#include "base/file/files.hpp"
#include "base/process/child_process.hpp"

namespace ecocompute {

/// Runs it to its end, showing `activity` and the time so far. Returns nothing on success, else how
/// it ended, with its last words: "exited with status 1; its last words: ...".
std::optional<std::string> run_setup_step(const Command& command, const std::string& activity,
                                          const Env& env);

// Programs from conda-forge, installed into the cache on first need.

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

// Python environments in the cache, made with uv and reused while their requirements stay the same.

struct PythonNeeds {
  /// Names the folder, and the environment in progress lines.
  std::string name;
  /// As pip takes them: "transformers==4.57.6".
  std::vector<std::string> requirements;
  /// A version such as "3.10", which uv finds or downloads. If it is absent, the Python that came
  /// with ecocompute is used.
  std::optional<std::string> python_version;
};

/// Returns the environment's interpreter. If need be it installs the environment first, from the
/// index that uv or pip is set to, while other processes wait. Throws measurement_failed with the
/// end of the installer's output.
fs::path python_environment(const PythonNeeds& needs, const Env& env);

}  // namespace ecocompute
