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
  /// Such as "3.10", which uv finds or downloads. Absent: the Python that came with ecocompute.
  std::optional<std::string> python_version;
};

/// The environment's interpreter. Installs first if need be, from the index that uv or pip is set
/// to, while other processes wait. Throws measurement_failed with the installer's last words.
fs::path python_environment(const PythonNeeds& needs, const Env& env);

}  // namespace ecocompute
