// Python environments in the cache, made with uv and reused while their requirements stay the same.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "io/env.hpp"
#include "io/files.hpp"

namespace ecocompute {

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
